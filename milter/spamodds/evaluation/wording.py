"""A report in words, for the terminal and for the page."""

import textwrap
from collections.abc import Iterator

from spamodds.evaluation.report import EvaluationReport, Figures, Scored, Word
from spamodds.evaluation.thresholds import CONFIDENCE, Advice
from spamodds.evaluation.verdict import next_steps, percent, verdict
from spamodds.settings.policy import Thresholds

WIDTH = 100


def opening(report: EvaluationReport) -> list[str]:
    learned, tested = report.learned, report.tested
    return [
        f"Mail: {report.source}",
        f"Split: {report.split}",
        f"Filter: estimator {report.estimator}, tokenizer {report.tokenizer}",
        f"Learned {learned.spam:,} spam and {learned.ham:,} ham; "
        f"tested {tested.spam:,} spam and {tested.ham:,} ham.",
        *report.notes,
    ]


def figure_rows(found: Figures) -> list[tuple[str, str, str]]:
    """Each figure's name, value and meaning."""
    ranking, sure = found.ranking_error_percent, found.at_thousand_to_one
    bound = f"at most {percent(found.false_positive_bound)} with {CONFIDENCE:.0%} confidence"
    rows = [
        ("Precision", percent(found.precision), "of the mail called spam is spam"),
        ("Recall", percent(found.recall), "of the spam is caught"),
        ("Accuracy", percent(found.accuracy), "of the verdicts are right"),
        ("False positives", percent(found.false_positive_rate), f"of the ham; {bound}"),
        (
            "(1-ROCA)%",
            "n/a" if ranking is None else f"{ranking:.4f}",
            "the chance, in %, that a ham outscores a spam",
        ),
        ("Fewest errors", f"{found.fewest_errors:,}", "at the best threshold for this test mail"),
        ("Ham at 1000:1", f"{sure.ham:,}", f"among the {sure.spam + sure.ham:,} messages scored 6.9 or more"),
    ]
    return [(name, value, "" if value == "n/a" else meaning) for name, value, meaning in rows]


def advice_sentence(advice: Advice) -> str:
    budget, bound, sure = (
        percent(advice.budget),
        percent(advice.false_positive_bound),
        f"{advice.confidence:.0%}",
    )
    if advice.threshold is None:
        return (
            f"{advice.action}: too little ham to support a budget of {budget}. "
            f"That takes {advice.ham_needed:,} tested ham at {sure} confidence; "
            f"these {advice.ham_tested:,} support {bound} at best."
        )
    return (
        f"{advice.action}: {advice.threshold} for a budget of {budget}. "
        f"It catches {percent(advice.spam_caught)} of the spam and flags {advice.false_positives} of "
        f"{advice.ham_tested:,} ham: at most {bound} with {sure} confidence."
    )


def figure_lines(found: Figures) -> Iterator[str]:
    counts = found.confusion
    yield f"{f'At log-odds {found.threshold:g}':<18}{'called spam':>12}{'called ham':>12}"
    yield f"{'  spam':<18}{counts.true_positives:>12,}{counts.false_negatives:>12,}"
    yield f"{'  ham':<18}{counts.false_positives:>12,}{counts.true_negatives:>12,}"
    yield ""
    yield from (f"{name:<16}{value:>8}  {meaning}".rstrip() for name, value, meaning in figure_rows(found))


def as_text(report: EvaluationReport, thresholds: Thresholds) -> Iterator[str]:
    for title, paragraphs in (("Verdict", verdict(report)), ("Advice", next_steps(report, thresholds))):
        if lines := [
            textwrap.fill(
                each,
                WIDTH,
                initial_indent="- ",
                subsequent_indent="  ",
                break_long_words=False,
                break_on_hyphens=False,
            )
            for each in paragraphs
        ]:
            yield from (title, *lines, "")
    yield from opening(report)
    if priors := report.log_priors:
        yield "Log priors: " + ", ".join(f"{label} {value:.4f}" for label, value in priors.items())
    if report.figures:
        yield from ("", *figure_lines(report.figures))
    sections = {
        "Thresholds": map(advice_sentence, report.thresholds),
        "Spammiest ham (check these labels)": map(message_line, report.spammiest_ham),
        "Hammiest spam (check these labels)": map(message_line, report.hammiest_spam),
        "Spammiest words": word_list(report.spammiest_words),
        "Hammiest words": word_list(report.hammiest_words),
        "Words": map(word_line, report.words),
        "Every tested message": map(listed_line, report.messages),
    }
    for title, section in sections.items():
        if lines := [f"  {line}" for line in section]:
            yield from ("", title, *lines)


def message_line(message: Scored) -> str:
    return "  ".join(
        filter(None, [f"{message.log_odds:7.2f}", message.name, message.sender, message.subject])
    )


def listed_line(message: Scored) -> str:
    scores = [f"as {label} {score:.2f}" for label, score in (message.class_scores or {}).items()]
    return "\t".join([message.label, f"{message.log_odds:.2f}", message.name, *scores])


def word_list(words: list[Word]) -> list[str]:
    return [" ".join(word.word[:40] or '""' for word in words)] if words else []


def word_line(word: Word) -> str:
    return f"{word.word}: {word.spam:,} in spam, {word.ham:,} in ham, P(spam | word) = {word.posterior:.2f}"

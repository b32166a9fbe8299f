"""What a report means for the site, and what to do next, in plain sentences."""

import time
from collections.abc import Iterator

from spamodds.evaluation.deliveries import FEWEST_REPORTED, FEWEST_RESCUED, Deliveries, Range
from spamodds.evaluation.refusal import ENOUGH_HAM, LOWEST_THRESHOLD, Refusal
from spamodds.evaluation.report import EvaluationReport, Figures
from spamodds.evaluation.thresholds import CONFIDENCE
from spamodds.settings.policy import Thresholds

# Beyond these shares, and on more than a few messages, a result calls for action.
MANY_FALSE_POSITIVES, LOW_RECALL, FEW_MISTAKES = 0.005, 0.9, 2
# A test with less of a class than this gives only a rough idea.
SMALL_TEST = 200


def percent(share: float | None) -> str:
    if share is None:
        return "n/a"
    return f"{100 * share:.2g}%" if 0 < share < 0.001 else f"{100 * share:.2f}".rstrip("0").rstrip(".") + "%"


def span(shares: Range) -> str:
    low, high = (percent(round(share, 4 if share < 0.01 else 3)) for share in (shares.low, shares.high))
    return f"between {low} and {high}"


def verdict(report: EvaluationReport) -> Iterator[str]:
    """Real deliveries come first, as they show today's filter on today's mail."""
    if report.deliveries:
        yield from on_deliveries(report.deliveries)
    if not report.figures:
        yield (
            "No test is possible: nearly all of the ledger's mail was learned because the filter got it "
            "wrong, or because the filter agreed with it. Neither kind shows how often it is right."
        )
    elif not report.test_is_fair:
        yield "The tested mail is not a fair sample. Use the figures only to compare options."
    elif report.test_is_old:
        yield (
            "The test below does not show how it does today. The only fair sample is old mail, and new mail "
            "is harder."
        )
    else:
        yield on_test(report, report.figures)


def on_deliveries(found: Deliveries) -> Iterator[str]:
    counts = (
        f"Since {time.strftime('%Y-%m-%d', time.localtime(found.since))} it has flagged {found.flagged:,} of "
        f"{found.flagged + found.passed:,} messages. Corrections show {found.missed_spam:,} missed spam and "
        f"{found.false_positives:,} false positives."
    )
    if found.left_to_other_filter:
        counts += f" The other filter flagged {found.left_to_other_filter:,} more, which count as missed."
    results = [f"catches {span(found.recall)} of the spam"] if found.recall else []
    if found.false_positive_rate:
        results.append(f"flags {span(found.false_positive_rate)} of the good mail")
    if not results:
        yield f"{counts} That is too few to judge by: either it makes few mistakes, or nobody corrects them."
        return
    yield f"On your real mail, the filter {', and '.join(results)}."
    yield (
        f"{counts} The better figures hold if users correct every mistake. The worse ones hold if they "
        f"report 1 in {1 / FEWEST_REPORTED:.0f} missed spam "
        f"and rescue 1 in {1 / FEWEST_RESCUED:.0f} false positives."
    )


def on_test(report: EvaluationReport, found: Figures) -> str:
    tested, results = report.tested, []
    if tested.spam:
        results.append(f"caught {percent(found.recall)} of {tested.spam:,} spam")
    if tested.ham:
        lost = f"{found.confusion.false_positives:,} of {tested.ham:,} good messages"
        results.append(f"flagged {lost} ({percent(found.false_positive_rate)})")
    sentence = f"In a test on mail that it had not learned, the filter {' and '.join(results)}."
    if min(tested.spam, tested.ham) < SMALL_TEST:
        sentence += " The test is small, so it gives only a rough idea."
    return sentence


def next_steps(report: EvaluationReport, thresholds: Thresholds) -> Iterator[str]:
    """Only for the site's own filter, since the thresholds would not fit another's scores."""
    if not report.refusal:
        return
    yield from on_tagging(report, thresholds.tag)
    yield on_refusing(report.refusal, thresholds.reject)
    if report.deliveries and not report.deliveries.recall:
        yield "Check with `spamodds history` that users' moves into and out of Junk are learned."
    if not report.figures or report.test_is_old:
        yield (
            "For exact figures, sort a few hundred recent messages yourself into FOLDER/ham and FOLDER/spam, "
            "without leaving any out, and run `spamodds evaluate --test FOLDER`."
        )


def on_tagging(report: EvaluationReport, tag: float) -> Iterator[str]:
    """A result counts as a problem only if the better end of its range is one."""
    real, test = report.deliveries, report.figures
    is_telling = report.test_is_fair and not report.test_is_old and report.tested.spam and report.tested.ham
    if real and real.recall and real.false_positive_rate:
        caught, lost, mistakes = real.recall.high, real.false_positive_rate.low, real.false_positives
        if lost <= MANY_FALSE_POSITIVES < real.false_positive_rate.high:
            yield (
                "Good mail may lie unnoticed in Junk. Ask a few users to look through that folder and "
                "rescue what they find, and label what `spamodds review` offers."
            )
    elif test and is_telling and test.threshold == tag:
        caught, lost = test.recall or 0, test.false_positive_rate or 0
        mistakes = test.confusion.false_positives
    else:
        return
    if lost > MANY_FALSE_POSITIVES and mistakes > FEW_MISTAKES:
        yield (
            "Too much good mail is flagged. Correct any wrong labels, and teach it more good mail, as "
            f"`spamodds sweep` does. If that does not help, raise `thresholds.tag` above {tag:g}."
        )
    elif caught < LOW_RECALL:
        yield (
            "Much spam is missed. Teach it more recent mail, as a nightly `spamodds sweep` does, "
            f"before you lower `thresholds.tag` from {tag:g}."
        )
    else:
        yield f"The evidence so far gives no reason to move `thresholds.tag` from {tag:g}."


def on_refusing(found: Refusal, current: float | None) -> str:
    highest = ""
    if found.highest_ham is not None:
        highest = f" Good mail has scored up to {found.highest_ham:z.1f}."
        if found.highest_ham >= LOWEST_THRESHOLD:
            highest += f" Check that {found.highest_ham_name} is really good mail."
    if found.threshold is None or not found.false_positive_bound:
        return (
            f"It is too early to advise on refusing mail. That takes {ENOUGH_HAM:,} good messages that were "
            f"tested or checked by users, and there are {found.ham_seen:,}.{highest}"
        )
    if not found.is_worthwhile:
        start = "Leave `thresholds.reject` off" if current is None else "Turn `thresholds.reject` off"
        if current is not None and current >= found.threshold:
            start = "Refusing gains little"
        return f"{start}: a safe value, {found.threshold:g}, would refuse almost no spam.{highest}"
    if current is None:
        start = f"To refuse spam, set `thresholds.reject` to {found.threshold:g}."
    elif current < found.threshold:
        start = f"Raise `thresholds.reject` from {current:g} to {found.threshold:g}."
    elif current == found.threshold:
        start = f"Keep `thresholds.reject` at {current:g}."
    else:
        start = f"Keep `thresholds.reject` at {current:g}, or lower it as far as {found.threshold:g}."
    return (
        f"{start} That value refuses about {found.spam_refused:.0%} of the spam.{highest} So far, "
        f"{found.ham_seen:,} good messages prove that it refuses fewer than 1 in "
        f"{int(1 / found.false_positive_bound):,} of them ({CONFIDENCE:.0%} confidence); the true rate is "
        "usually far lower. While refused mail is kept, `spamodds kept` can release a mistake."
    )

"""One evaluation, from mail to its report."""

from collections.abc import Iterable, Sequence

import msgspec

from spamodds.evaluation import report as reports
from spamodds.evaluation.cases import Case, load_cases, without_duplicates
from spamodds.evaluation.design import Design
from spamodds.evaluation.estimators import Method
from spamodds.evaluation.report import Classes, EvaluationReport
from spamodds.evaluation.thresholds import advise
from spamodds.evaluation.tokenizers import Analyzer
from spamodds.evaluation.trials import Trial, learning_curve
from spamodds.label import Label
from spamodds.printable import printable
from spamodds.sources import Item


class Questions(msgspec.Struct):
    threshold: float
    # The share of ham that may be lost, by action.
    budgets: dict[str, float] = {}
    top: int = 10
    words: Sequence[str] = ()
    every_message: bool = False


class Experiment:
    def __init__(self, analyzer: Analyzer, method: Method, keep_duplicates: bool = False) -> None:
        self.analyzer, self.method, self.keep_duplicates = analyzer, method, keep_duplicates
        self.vocabulary: set[str] = set()
        self.duplicates = 0

    def load(self, items: Iterable[Item], known: Iterable[Case] = ()) -> list[Case]:
        """The messages as cases, without those that are `known` or repeated."""
        cases = load_cases(items, self.analyzer, self.vocabulary)
        kept = cases if self.keep_duplicates else without_duplicates(cases, known)
        self.duplicates += len(cases) - len(kept)
        return kept

    def report(
        self, design: Design, trial: Trial, asked: Questions, source: str, skipped: int
    ) -> EvaluationReport:
        model, is_spam = trial.model, trial.is_spam
        spammiest_words, hammiest_words = reports.extreme_words(model, self.vocabulary, asked.top)
        notes = design.notes(trial.learned, self.method)
        if self.duplicates:
            notes.append(
                f"Duplicates removed, so that no message is both learned and tested: {self.duplicates:,}."
            )
        one_model = design.split not in ("folds", "replay")
        return EvaluationReport(
            source=printable(source),
            split=design.describe(),
            estimator=self.method.estimator,
            tokenizer=self.analyzer.options.tokenizer,
            notes=notes,
            duplicates_left_out=self.duplicates,
            skipped=skipped,
            learned=Classes.of(trial.learned),
            tested=Classes.of(trial.tested),
            figures=reports.measure(trial, asked.threshold),
            thresholds=advise(asked.budgets, trial.scores, is_spam),
            spammiest_ham=reports.least_typical(trial, Label.HAM, asked.top),
            hammiest_spam=reports.least_typical(trial, Label.SPAM, asked.top),
            spammiest_words=spammiest_words,
            hammiest_words=hammiest_words,
            words=[reports.look_up(model, word) for text in asked.words for word in self.spellings(text)],
            log_priors=reports.log_priors(model),
            messages=reports.every_message(trial, self.method, one_model=one_model)
            if asked.every_message
            else [],
        )

    def spellings(self, text: str) -> list[str]:
        return [word for word in self.analyzer.words(text) if word] or [text]

    def page(self, design: Design, trial: Trial, report: EvaluationReport) -> str:
        from spamodds.evaluation.page import CLOUD_WORDS, as_html

        clouds = reports.extreme_words(trial.model, self.vocabulary, CLOUD_WORDS)
        return as_html(report, trial, learning_curve(design.one_round(), self.method), clouds)

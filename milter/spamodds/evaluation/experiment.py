"""One evaluation, from mail to its report."""

from collections.abc import Iterable, Sequence

import msgspec

from spamodds.decisions.records import Records
from spamodds.errors import DataError
from spamodds.evaluation import report as reports
from spamodds.evaluation.cases import Case, Labelled, Origin, load_cases, without_duplicates
from spamodds.evaluation.deliveries import History, look_back
from spamodds.evaluation.design import Design
from spamodds.evaluation.estimators import Method
from spamodds.evaluation.ledger_mail import read_ledger, revise_origins
from spamodds.evaluation.refusal import advise_on_refusal
from spamodds.evaluation.report import Classes, EvaluationReport
from spamodds.evaluation.thresholds import advise
from spamodds.evaluation.tokenizers import Analyzer
from spamodds.evaluation.trials import Trial, learning_curve
from spamodds.label import Label
from spamodds.printable import printable
from spamodds.settings.schema import Settings


class Questions(msgspec.Struct):
    threshold: float
    # The share of ham that may be lost, by action.
    budgets: dict[str, float] = {}
    top: int = 10
    words: Sequence[str] = ()
    every_message: bool = False


class Experiment:
    def __init__(
        self, settings: Settings, analyzer: Analyzer, method: Method, keep_duplicates: bool = False
    ) -> None:
        self.settings = settings
        self.analyzer, self.method, self.keep_duplicates = analyzer, method, keep_duplicates
        self.vocabulary: set[str] = set()
        self.duplicates = 0
        self.history: History | None = None

    @property
    def is_sites_filter(self) -> bool:
        as_configured = self.method.settings == self.settings.model and self.analyzer.is_default
        return as_configured and self.method.estimator == "calibrated"

    def load_ledger(self, held_out: Sequence[Case] = ()) -> list[Case]:
        """Test mail is taken out of the ledger's. Otherwise only its hardest part would be left."""
        cases = self.load(read_ledger(self.settings), known=held_out)
        revise_origins(cases)
        if cases and self.is_sites_filter and not held_out:
            self.history = look_back(Records(self.settings).newest_first(), cases)
        return cases

    def load_test(self, items: Iterable[Labelled], learned: Iterable[Case]) -> list[Case]:
        duplicates = self.duplicates
        if test := self.load(items, known=learned):
            return test
        if self.duplicates == duplicates:
            raise DataError("--test names no labelled mail")
        raise DataError("no test mail is left, because all of it is also in the training mail")

    def load(self, items: Iterable[Labelled], known: Iterable[Case] = ()) -> list[Case]:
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
        is_fair = all(case.lesson.origin is Origin.SAMPLE for case in trial.tested)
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
            test_is_fair=is_fair,
            test_is_old=design.is_old(trial.tested),
            figures=reports.measure(trial, asked.threshold) if trial.tested else None,
            deliveries=self.history.deliveries if self.history else None,
            thresholds=advise(asked.budgets, trial.scores, is_spam) if is_fair else [],
            refusal=advise_on_refusal(trial, self.history, test_is_fair=is_fair)
            if self.is_sites_filter
            else None,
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
        return as_html(
            report, self.settings.thresholds, trial, learning_curve(design.one_round(), self.method), clouds
        )

"""What an evaluation found. As JSON, this is the output of `evaluate --json`."""

from collections.abc import Iterable, Sequence

import msgspec
import numpy as np

from spamodds.evaluation import figures
from spamodds.evaluation.cases import Case
from spamodds.evaluation.deliveries import Deliveries
from spamodds.evaluation.estimators import Classifier, Method, Multinomial
from spamodds.evaluation.refusal import Refusal
from spamodds.evaluation.thresholds import Advice, upper_bound
from spamodds.evaluation.tokenizers import word_key
from spamodds.evaluation.trials import Trial
from spamodds.label import Label
from spamodds.printable import printable

THOUSAND_TO_ONE = 6.9


class Classes(msgspec.Struct):
    spam: int
    ham: int

    @classmethod
    def of(cls, cases: Sequence[Case]) -> "Classes":
        spam = sum(case.label == Label.SPAM for case in cases)
        return cls(spam, len(cases) - spam)


class Confusion(msgspec.Struct):
    true_positives: int
    false_negatives: int
    false_positives: int
    true_negatives: int


class Figures(msgspec.Struct):
    """A figure is None where the test lacks the class that it needs."""

    threshold: float
    confusion: Confusion
    accuracy: float
    precision: float | None
    recall: float | None
    false_positive_rate: float | None
    false_positive_bound: float | None
    ranking_error_percent: float | None
    fewest_errors: int
    at_thousand_to_one: Classes


class Scored(msgspec.Struct, omit_defaults=True):
    log_odds: float
    label: Label
    name: str
    subject: str
    sender: str
    class_scores: dict[Label, float] | None = None


class Word(msgspec.Struct):
    word: str
    spam: int
    ham: int
    weight: float
    posterior: float


class EvaluationReport(msgspec.Struct, kw_only=True):
    source: str
    split: str
    estimator: str
    tokenizer: str
    notes: list[str]
    duplicates_left_out: int
    skipped: int
    learned: Classes
    tested: Classes
    # False if the test includes corrections or the filter's own verdicts.
    test_is_fair: bool
    # The filter has learned much since the tested mail came, which flatters it.
    test_is_old: bool
    # None if nothing could be tested.
    figures: Figures | None
    # None unless the ledger is evaluated with the site's own filter, and decisions are recorded.
    deliveries: Deliveries | None
    thresholds: list[Advice]
    # None for another filter than the site's own.
    refusal: Refusal | None
    spammiest_ham: list[Scored]
    hammiest_spam: list[Scored]
    spammiest_words: list[Word]
    hammiest_words: list[Word]
    words: list[Word]
    log_priors: dict[Label, float] | None
    messages: list[Scored]


def share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def measure(trial: Trial, threshold: float) -> Figures:
    scores, is_spam = trial.scores, trial.is_spam
    spam, ham = scores[is_spam], scores[~is_spam]
    caught, lost = int((spam >= threshold).sum()), int((ham >= threshold).sum())
    return Figures(
        threshold,
        Confusion(caught, len(spam) - caught, lost, len(ham) - lost),
        accuracy=(caught + len(ham) - lost) / len(scores),
        precision=share(caught, caught + lost),
        recall=share(caught, len(spam)),
        false_positive_rate=share(lost, len(ham)),
        false_positive_bound=upper_bound(lost, len(ham)) if len(ham) else None,
        ranking_error_percent=figures.ranking_error_percent(scores, is_spam)
        if len(spam) and len(ham)
        else None,
        fewest_errors=figures.fewest_errors(scores, is_spam),
        at_thousand_to_one=Classes(*(int((group >= THOUSAND_TO_ONE).sum()) for group in (spam, ham))),
    )


def scored(trial: Trial, at: int) -> Scored:
    case = trial.tested[at]
    return Scored(float(trial.scores[at]), case.label, case.name, case.subject, case.sender)


def least_typical(trial: Trial, label: Label, count: int) -> list[Scored]:
    order = np.argsort(trial.scores if label == Label.SPAM else -trial.scores, kind="stable")
    return [scored(trial, at) for at in order[trial.is_spam[order] == (label == Label.SPAM)][:count]]


def every_message(trial: Trial, method: Method, *, one_model: bool) -> list[Scored]:
    listed = [scored(trial, at) for at in range(len(trial.tested))]
    if one_model and isinstance(trial.model, Multinomial):
        for entry, case in zip(listed, trial.tested, strict=True):
            entry.class_scores = by_label(trial.model.class_scores(method.evidence(case)))
    return listed


def log_priors(model: Classifier) -> dict[Label, float] | None:
    return by_label(model.log_priors) if isinstance(model, Multinomial) else None


def by_label(pair: Iterable[float]) -> dict[Label, float]:
    return dict(zip((Label.SPAM, Label.HAM), map(float, pair), strict=True))


def look_up(model: Classifier, word: str) -> Word:
    spam, ham, weight = model.token(word_key(word))
    return Word(printable(word), spam, ham, weight, float(figures.probability(model.prior + weight)))


def extreme_words(model: Classifier, vocabulary: Iterable[str], count: int) -> tuple[list[Word], list[Word]]:
    """The spammiest and the hammiest."""
    weighed = sorted((model.token(word_key(word)).weight, word) for word in vocabulary)
    spammy = [look_up(model, word) for weight, word in weighed[::-1][:count] if weight > 0]
    return spammy, [look_up(model, word) for weight, word in weighed[:count] if weight < 0]

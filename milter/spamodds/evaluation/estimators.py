"""The estimators that can be evaluated: the product's two, and two more from the textbook."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Protocol

import msgspec
import numpy as np
from numpy.typing import NDArray

from spamodds.evaluation.cases import Case
from spamodds.evaluation.learner import Learner
from spamodds.filter.views import weigh_with_views
from spamodds.label import Label
from spamodds.model.counts import Counts
from spamodds.model.estimator import Estimator, TokenCounts
from spamodds.model.learned import Learned
from spamodds.settings.scoring import ModelSettings


class Classifier(Protocol):
    prior: float

    def log_odds(self, keys: bytes) -> float: ...

    def token(self, key: int) -> TokenCounts: ...


class Method(msgspec.Struct):
    estimator: str
    settings: ModelSettings
    # Whether a word that a message repeats counts each time towards its score.
    repeats: bool = False

    def __post_init__(self) -> None:
        formula = "calibrated" if self.estimator == "calibrated" else "bernoulli"
        self.settings = msgspec.structs.replace(self.settings, estimator=formula)

    def train(self, cases: Sequence[Case]) -> Classifier:
        if self.estimator == "multinomial":
            return Multinomial(cases, self.settings)
        learner = Learner(self.settings, cases)
        if self.estimator == "calibrated":
            learner.refit()
        return self.model(learner.estimator())

    def model(self, estimator: Estimator) -> Classifier:
        if self.estimator == "calibrated":
            return EstimatorClassifier(estimator, self.settings.prior_log_odds or 0.0)
        kind = Presence if self.estimator == "presence" else EstimatorClassifier
        return kind(estimator, estimator.weigh(b"").fields["prior"])

    def score(self, model: Classifier, case: Case) -> float:
        if self.estimator not in ("calibrated", "bernoulli"):
            return model.log_odds(self.evidence(case))
        tokens, user = case.tokens, case.lesson.user
        assert isinstance(model, EstimatorClassifier)
        weigh = partial(model.estimator.weigh, recipients=[user] if user else [])
        found = weigh_with_views(weigh, tokens.with_views) if tokens.with_views else weigh(tokens.keys)
        return found.log_odds

    def evidence(self, case: Case) -> bytes:
        return case.tokens.occurrences if self.repeats else case.keys


class EstimatorClassifier:
    def __init__(self, estimator: Estimator, prior: float) -> None:
        self.estimator = estimator
        self.prior = prior

    def log_odds(self, keys: bytes) -> float:
        return self.estimator.log_odds(keys)

    def token(self, key: int) -> TokenCounts:
        return self.estimator.token(key)


class Presence(EstimatorClassifier):
    """Bernoulli without its terms for absent tokens."""

    def log_odds(self, keys: bytes) -> float:
        evidence = self.estimator.weigh(keys)
        return evidence.log_odds - evidence.fields["absent"]


class Multinomial:
    """Counts occurrences rather than messages. Its pairs are (spam, ham)."""

    def __init__(self, cases: Sequence[Case], settings: ModelSettings) -> None:
        counts, totals = Counts(), dict.fromkeys((Label.SPAM, Label.HAM), 0)
        for case in cases:
            occurrences = case.tokens.occurrences
            counts.add(occurrences, case.label)
            totals[case.label] += len(occurrences) // 8
        self.learned = Learned(counts)
        self.settings = settings
        self.log_totals = np.log(np.array([*totals.values()]) + settings.smoothing * max(1, counts.tokens))
        given = settings.prior_log_odds
        self.prior = math.log(counts.spam / counts.ham) if given is None else given
        self.log_priors = -np.logaddexp(0, [-self.prior, self.prior])

    def class_scores(self, keys: bytes) -> tuple[float, float]:
        """The log probability of the message together with each class."""
        spam, ham = self.log_priors + self.log_likelihoods(keys)
        return float(spam), float(ham)

    def log_likelihoods(self, keys: bytes) -> NDArray[np.float64]:
        counts = np.frombuffer(self.learned.totals(keys), np.int32).reshape(-1, 2)
        known = counts[counts.sum(axis=1) >= self.settings.min_token_count]
        return np.asarray((np.log(known + self.settings.smoothing) - self.log_totals).sum(axis=0))

    def log_odds(self, keys: bytes) -> float:
        spam, ham = self.class_scores(keys)
        return spam - ham

    def token(self, key: int) -> TokenCounts:
        spam, ham = self.log_likelihoods(np.uint64(key).tobytes())
        return TokenCounts(*self.learned.get(key), float(spam - ham))

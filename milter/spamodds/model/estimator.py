"""From a message's keys to its log-odds of being spam."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from spamodds.label import Label
from spamodds.model.calibrated import Calibrated
from spamodds.model.calibration import SAMPLE_PER_CLASS, Calibration, calibrate
from spamodds.model.counts import Counts
from spamodds.model.learned import Learned
from spamodds.settings.scoring import ModelSettings


class Evidence(NamedTuple):
    log_odds: float
    # What each field adds, and the prior; they sum to the log-odds.
    fields: dict[str, float]


class TokenCounts(NamedTuple):
    spam: int
    ham: int
    # The token's own log-odds, before its field is weighed.
    weight: float


class Example(NamedTuple):
    identity: bytes
    keys: bytes
    label: Label


class Formula(Protocol):
    def contributions(self, keys: bytes) -> dict[str, float]: ...

    def token_weight(self, spam: int, ham: int) -> float: ...


class Estimator:
    def __init__(self, learned: Learned, calibration: Calibration, settings: ModelSettings) -> None:
        self._learned = learned
        self.spam, self.ham = learned.spam, learned.ham
        self.trained = min(self.spam, self.ham) >= settings.min_messages_per_class
        self._formula: Formula
        if settings.estimator == "bernoulli":
            # It alone needs NumPy to score, which takes longer to import than all the rest.
            from spamodds.model.textbook import Bernoulli

            self._formula = Bernoulli(learned, settings)
        else:
            self._formula = Calibrated(learned, calibration, settings)

    def weigh(self, keys: bytes) -> Evidence:
        fields = self._formula.contributions(keys)
        return Evidence(sum(fields.values()), fields)

    def log_odds(self, keys: bytes) -> float:
        return self.weigh(keys).log_odds

    def token(self, key: int) -> TokenCounts:
        spam, ham = self._learned.get(key)
        return TokenCounts(spam, ham, self._formula.token_weight(spam, ham))


def train(examples: Sequence[Example], settings: ModelSettings) -> Estimator:
    """The estimator that learning these messages would give, in memory."""
    counts = Counts()
    for example in examples:
        counts.add(example.keys, example.label)
    if counts.tokens > settings.max_tokens:
        counts = counts.compacted(settings.max_tokens)
    learned = Learned(counts)
    calibration = calibrate(learned, calibration_sample(examples), settings.min_token_count)
    return Estimator(learned, calibration, settings)


def calibration_sample(examples: Sequence[Example]) -> list[tuple[bytes, Label]]:
    """Chosen by identity, so that the same messages give the same sample in whatever order they came."""
    ordered = sorted(examples, key=lambda example: example.identity)
    classes = [[(each.keys, label) for each in ordered if each.label == label] for label in Label]
    return [pair for members in classes for pair in members[:SAMPLE_PER_CLASS]]

"""From a message's keys to its log-odds of being spam."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol

from spamodds.field import FIELD_MASK, FINGERPRINT_SHIFT, Field, Fingerprint
from spamodds.label import Label
from spamodds.model.calibrated import Calibrated
from spamodds.model.calibration import MIN_SAMPLE, SAMPLE_PER_CLASS, Calibration
from spamodds.model.copies import Copies
from spamodds.model.learned import Learned, OneSpamFewer
from spamodds.model.priors import AliasLookup, Priors, Shift, UserMail
from spamodds.settings.scoring import ModelSettings
from spamodds.strength import Strength, Trust


class Evidence(NamedTuple):
    log_odds: float
    # What each field adds, and the prior; they sum to the log-odds.
    fields: dict[str, float]


class TokenCounts(NamedTuple):
    spam: int
    ham: int
    # The token's own log-odds, before its field is weighed.
    weight: float


class Candidate(Protocol):
    """A learned message. Its keys are read only if it is chosen for the sample."""

    @property
    def identity(self) -> bytes: ...

    @property
    def keys(self) -> bytes: ...

    @property
    def label(self) -> Label: ...

    @property
    def strength(self) -> Strength: ...


class Formula(Protocol):
    def contributions(self, keys: bytes, shift: Shift) -> dict[str, float]: ...

    def token_weight(self, spam: int, ham: int) -> float: ...


class Estimator:
    def __init__(
        self,
        learned: Learned,
        calibration: Calibration,
        settings: ModelSettings,
        users: Mapping[str, UserMail] | None = None,
        mailboxes_of: AliasLookup | None = None,
    ) -> None:
        self._learned = learned
        self._basis = calibration, settings, users, mailboxes_of
        self._priors = Priors(users or {}, mailboxes_of, estimate_share=settings.prior_log_odds is None)
        self.spam, self.ham = learned.spam, learned.ham
        self.trained = min(self.spam, self.ham) >= settings.min_messages_per_class
        self._formula: Formula
        if settings.estimator == "bernoulli":
            # It alone needs NumPy to score, which takes longer to import than all the rest.
            from spamodds.model.textbook import Bernoulli

            self._formula = Bernoulli(learned, settings)
        else:
            self._formula = Calibrated(learned, calibration, settings)

    @cached_property
    def with_one_spam_fewer(self) -> "Estimator":
        """Scores a message as if the learned spam that is most like it had not been learned."""
        return Estimator(OneSpamFewer(*self._learned.layers), *self._basis)

    def weigh(self, keys: bytes, recipients: Iterable[str] = ()) -> Evidence:
        fields = self._formula.contributions(keys, self._priors.shift(recipients))
        return Evidence(sum(fields.values()), fields)

    def log_odds(self, keys: bytes, recipients: Iterable[str] = ()) -> float:
        return self.weigh(keys, recipients).log_odds

    def weigh_for_learning(self, keys: bytes, recipients: Iterable[str] = ()) -> Evidence:
        """Without the copy rule, through which one wrong lesson would go on confirming itself."""
        log_odds, fields = self.weigh(keys, recipients)
        return Evidence(log_odds - fields.pop("copy", 0.0), fields)

    def is_copy_of_spam(self, keys: bytes) -> bool:
        return Copies(keys, self._learned.totals(keys)).lean > 0

    def token(self, key: int) -> TokenCounts:
        spam, ham = self._learned.get(key)
        return TokenCounts(spam, ham, self._formula.token_weight(spam, ham))


def counted_keys(keys: bytes, trust: Trust) -> bytes:
    """Those of a message's keys that a lesson adds to the counts."""
    if trust == Trust.FULL:
        return keys
    fingerprints = (key for key in array("Q", keys) if key & FIELD_MASK == Field.COPY)
    strict = (key for key in fingerprints if key >> FINGERPRINT_SHIFT & 3 != Fingerprint.LOOSE)
    return array("Q", strict if trust == Trust.COPIES else ()).tobytes()


def calibration_sample(examples: Sequence[Candidate]) -> list[tuple[bytes, Label]]:
    """Chosen by identity, so that the same messages give the same sample in whatever order they came."""
    ordered = sorted(examples, key=lambda example: (example.strength == Strength.MOVED, example.identity))
    sample: list[tuple[bytes, Label]] = []
    for label in Label:
        members = [each for each in ordered if each.label == label]
        typical = sum(each.strength != Strength.MOVED for each in members)
        sample += [(each.keys, label) for each in members[: min(SAMPLE_PER_CLASS, max(MIN_SAMPLE, typical))]]
    return sample

# cython: infer_types=True
"""The default estimator: each field's measures, weighed as the calibration says, and then corrected.

The corrections are for padding, for caution and for copies. docs/model.md explains each.
"""

from math import copysign, tanh

from spamodds.field import FIELD_NAMES, Field
from spamodds.model.calibration import DAMPED_FROM, UNSEEN, Calibration
from spamodds.model.copies import Copies
from spamodds.model.evidence import Features, TokenWeights
from spamodds.model.fitted import TYPICAL_SHARE
from spamodds.model.learned import Learned
from spamodds.model.padding import log_odds_if_padded
from spamodds.model.priors import Shift
from spamodds.model.support import Support
from spamodds.settings.scoring import ModelSettings

# With fewer of its words known than this, as in a new language, a message is unfamiliar more than spammy.
FAMILIAR_SHARE = 0.3
# With fewer known tokens than this there is little to go on but the bias.
ENOUGH_TOKENS = 30
# Such a message may still come up to this, just short of being tagged.
UNFAMILIAR_AT_MOST = 2.0
# A message in a language or a format that the site's ham does not use needs this much more to pass that.
UNFAMILIAR_MARGIN = 2.0
# The margin falls away between these shares of words that are typical of spam, as in learned foreign spam.
# A message that repeats learned spam has none.
MARGIN_TYPICAL = (0.0, 0.2)

# About one label in fifty is wrong, so one label justifies no more than this. It gets a message tagged but
# not refused. Padding, a copy of a spam, and a score that lacks support all stop here.
WEAK_AT_MOST = 3.9
# A copy of a ham scores at most this.
HAM_COPY = -2.0

# A score may pass WEAK_AT_MOST by this many times as much as it would with one spam fewer for every token.
DISCOUNTED_SLOPE = 2.0
# A message repeats one learned spam if fewer of its pairs than the first share are new to spam, and more
# than the second were in exactly one.
REPEAT_NEW, REPEAT_ONCE = 0.35, 0.15
# The shares of `Support` at which trust in a high score begins, and at which it is full.
LANGUAGE_SHARES = (0.25, 0.45)
FORMAT_SHARES = (0.4, 0.7)


class Calibrated:
    def __init__(
        self,
        learned: Learned,
        calibration: Calibration,
        settings: ModelSettings,
        typical_share: float = TYPICAL_SHARE,
    ) -> None:
        self._learned, self._calibration, self._typical_share = learned, calibration, typical_share
        self._token_weights = TokenWeights(learned.spam, learned.ham, settings.min_token_count)
        self._prior = settings.prior_log_odds or 0.0

    def contributions(self, keys: bytes, shift: Shift) -> dict[str, float]:
        totals = self._learned.totals(keys)
        features, copies = Features(self._token_weights, keys, totals), Copies(keys, totals)
        fields = dict(zip(FIELD_NAMES, self._shares(features)))  # noqa: B905
        raw = self._calibration.bias + sum(fields.values())
        padded = min(WEAK_AT_MOST, log_odds_if_padded(features, fields, raw)) if raw < WEAK_AT_MOST else raw
        fields["padding"] = max(0.0, padded - raw)
        raw += fields["padding"]
        # The limits on unfamiliar and unsupported mail hold whatever is expected, so the shift comes first.
        raw += shift.prior + shift.recipient
        if raw > 0:
            support = Support(keys, totals, self._learned.spam, self._learned.ham, 0)
            score = self._tempered(raw, features, _margin(support))
            if score > DAMPED_FROM:
                score = self._justified(score, keys, totals, copies, support, shift.prior + shift.recipient)
        else:
            score = self._tempered(raw, features)
        if copies.lean > 0:
            fields["copy"] = copies.lean * max(0.0, WEAK_AT_MOST - score)
        elif copies.lean < 0:
            fields["copy"] = min(0.0, HAM_COPY - score)
        fields["prior"] = self._calibration.bias + self._prior + shift.prior
        fields["recipient"] = shift.recipient
        fields["caution"] = score - raw
        return fields

    def token_weight(self, spam: int, ham: int) -> float:
        return self._token_weights.weight(spam, ham)

    def _shares(self, features: Features) -> list[float]:
        """Each field's share of the score."""
        shares = features.weighed(self._calibration.weights)
        for field in UNSEEN:
            if shares[field] < 0:
                shares[field] = 0.0
        return shares

    def _tempered(self, raw: float, features: Features, margin: float = 0.0) -> float:
        """Shrink a positive score if little of the message is known, and damp long odds."""
        if raw > 0:
            known = min(1, features.known_share(Field.WORD) / FAMILIAR_SHARE, features.known / ENOUGH_TOKENS)
            raw = max(raw * known - margin, UNFAMILIAR_AT_MOST * tanh(raw / UNFAMILIAR_AT_MOST))
        if abs(raw) > DAMPED_FROM:
            return copysign(DAMPED_FROM * (abs(raw) / DAMPED_FROM) ** self._calibration.damping, raw)
        return raw

    def _discounted(
        self, keys: bytes, totals: bytearray, discount: int, shift: float, margin: float = 0.0
    ) -> float:
        """The score if each token had been in `discount` fewer spam."""
        features = Features(self._token_weights, keys, totals, discount)
        return self._tempered(self._calibration.bias + sum(self._shares(features)) + shift, features, margin)

    def _justified(
        self, score: float, keys: bytes, totals: bytearray, copies: Copies, support: Support, shift: float
    ) -> float:
        """As much of a high score as several learned spam support, and unfamiliarity does not explain."""
        learned, discount = self._learned, 0
        least = _squeezed(score)
        if copies.similar_spam == 1 or (
            support.pairs_in_no_spam < REPEAT_NEW and support.pairs_in_one_spam > REPEAT_ONCE
        ):
            # That one spam may be a wrong label, so judge as if it had not been learned.
            discount, support = 1, Support(keys, totals, learned.spam, learned.ham, 1)
            score = min(score, self._discounted(keys, totals, 1, shift, _margin(support)))
        # Half the trust needs no word that is typical of spam.
        trust = _familiarity(support) * _ramp(support.typical, -self._typical_share, self._typical_share)
        if score <= DAMPED_FROM or not trust:
            return least
        allowed = DISCOUNTED_SLOPE * (self._discounted(keys, totals, discount + 1, shift) - WEAK_AT_MOST)
        weak = _squeezed(score)
        return max(least, weak + trust * min(score - weak, allowed))


def _familiarity(support: Support) -> float:
    return _ramp(support.language, *LANGUAGE_SHARES) * _ramp(support.format, *FORMAT_SHARES)


def _margin(support: Support) -> float:
    if support.pairs_in_no_spam < REPEAT_NEW:
        return 0.0
    return UNFAMILIAR_MARGIN * (1 - _familiarity(support)) * (1 - _ramp(support.typical, *MARGIN_TYPICAL))


def _squeezed(score: float) -> float:
    """Bring a score above DAMPED_FROM under WEAK_AT_MOST. Unlike a cap, this keeps the order of scores."""
    excess, room = score - DAMPED_FROM, WEAK_AT_MOST - DAMPED_FROM
    return DAMPED_FROM + room * excess / (room + excess)


def _ramp(value: float, start: float, full: float) -> float:
    return min(1.0, max(0.0, (value - start) / (full - start)))

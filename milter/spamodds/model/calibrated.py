# cython: infer_types=True
"""The default estimator: each field's measures, weighed as the calibration says."""

from math import copysign, tanh

from spamodds.field import FIELD_NAMES, Field
from spamodds.model.calibration import DAMPED_FROM, UNSEEN, Calibration
from spamodds.model.evidence import Features, TokenWeights
from spamodds.model.learned import Learned
from spamodds.model.padding import log_odds_if_padded
from spamodds.settings.scoring import ModelSettings

UNSEEN_NAMES = tuple(map(str, UNSEEN))

# With fewer of its words known than this, as in a new language, a message is strange more than spammy.
FAMILIAR_SHARE = 0.3
# With fewer known tokens than this there is little to go on but the bias.
ENOUGH_TOKENS = 30
# Such a message may still come up to this, just short of being tagged.
STRANGE_AT_MOST = 2.0

# Padding can get a message tagged, but cannot by itself get it refused.
PADDED_AT_MOST = 3.9

# A copy of a learned message scores at least, or at most, this. About one label in fifty is wrong,
# so one label justifies no more, and cannot by itself get mail refused.
SPAM_COPY = 3.9
HAM_COPY = -2.0
# One matching fingerprint may be chance.
COPY_STRENGTH = (0.0, 0.0, 0.5)


class Calibrated:
    def __init__(self, learned: Learned, calibration: Calibration, settings: ModelSettings) -> None:
        self._learned, self._calibration = learned, calibration
        self._scales = TokenWeights(learned.spam, learned.ham, settings.min_token_count)
        self._prior = settings.prior_log_odds or 0.0

    def contributions(self, keys: bytes) -> dict[str, float]:
        calibration = self._calibration
        tally = Features(self._scales, keys, self._learned.totals(keys))
        fields = dict(zip(FIELD_NAMES, tally.weighed(calibration.weights)))  # noqa: B905
        for name in UNSEEN_NAMES:
            if fields[name] < 0:
                fields[name] = 0.0
        raw = calibration.bias + sum(fields.values())
        padded = min(PADDED_AT_MOST, log_odds_if_padded(tally, fields, raw)) if raw < PADDED_AT_MOST else raw
        fields["padding"] = max(0.0, padded - raw)
        raw = tempered = raw + fields["padding"]
        if raw > 0:
            familiar = min(1, tally.known_share(Field.WORD) / FAMILIAR_SHARE, tally.known / ENOUGH_TOKENS)
            tempered = max(raw * familiar, STRANGE_AT_MOST * tanh(raw / STRANGE_AT_MOST))
        if abs(tempered) > DAMPED_FROM:
            tempered = copysign(DAMPED_FROM * (abs(tempered) / DAMPED_FROM) ** calibration.damping, raw)
        if tally.ham_copies:
            fields["copy"] = _strength(tally.ham_copies) * min(0.0, HAM_COPY - tempered)
        if tally.spam_copies > tally.ham_copies:
            fields["copy"] = _strength(tally.spam_copies - tally.ham_copies) * max(0.0, SPAM_COPY - tempered)
        fields["prior"] = calibration.bias + self._prior
        fields["caution"] = tempered - raw
        return fields

    def token_weight(self, spam: int, ham: int) -> float:
        return self._scales.weight(spam, ham)


def _strength(matches: int) -> float:
    return COPY_STRENGTH[matches] if matches < len(COPY_STRENGTH) else 1.0

# cython: infer_types=True
"""The default estimator: each field's measures, weighed as the calibration says."""

from math import copysign, tanh

from spamodds.field import FIELD_NAMES, Field
from spamodds.model.calibration import DAMPED_FROM, UNSEEN, Calibration
from spamodds.model.evidence import Features, TokenWeights
from spamodds.model.learned import Learned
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
        padded = min(PADDED_AT_MOST, _as_padded(tally, fields, raw)) if raw < PADDED_AT_MOST else raw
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


def _as_padded(tally: Features, fields: dict[str, float], whole: float) -> float:
    """The log-odds that this is a spam with innocent text added: a spammy stretch, and ham around it.

    The weights were fitted on padded copies of spam, and the constant keeps unpadded mail from paying.
    """
    spam_words, ham_words, unknown_words, _ = tally.stretch(Field.WORD)
    spam_pairs, _, _, ham_pairs_outside = tally.stretch(Field.PAIR)
    stretch = 2.1 * spam_words - 2.35 * ham_words + 1.3 * unknown_words + spam_pairs
    unpadded = 1.7 * fields["subject"] + 1.85 * (fields["header"] + fields["received"])
    return stretch + 2.5 * ham_pairs_outside + unpadded + 0.28 * whole - 18.25


def _strength(matches: int) -> float:
    return COPY_STRENGTH[matches] if matches < len(COPY_STRENGTH) else 1.0

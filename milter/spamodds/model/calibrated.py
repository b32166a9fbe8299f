"""The default estimator."""

import math

from spamodds.field import Field
from spamodds.model.calibration import Calibration
from spamodds.model.evidence import features
from spamodds.model.learned import Learned
from spamodds.settings.scoring import ModelSettings

NAMES = [str(field) for field in Field]


class Calibrated:
    def __init__(self, learned: Learned, calibration: Calibration, settings: ModelSettings) -> None:
        self._learned, self._calibration, self._settings = learned, calibration, settings

    def contributions(self, keys: bytes) -> dict[str, float]:
        learned, w = self._learned, self._calibration.weights
        x = features(
            keys,
            learned.totals(keys),
            max(1, learned.spam),
            max(1, learned.ham),
            0,
            0,
            self._settings.min_token_count,
        )
        fields = {
            name: x[2 * at] * w[2 * at] + x[2 * at + 1] * w[2 * at + 1] for at, name in enumerate(NAMES)
        }
        for name in ("hidden", "alternative"):
            fields[name] = max(0.0, fields[name])
        return {"prior": self._calibration.bias + (self._settings.prior_log_odds or 0.0), **fields}

    def token_weight(self, spam: int, ham: int) -> float:
        n = spam + ham
        if not n:
            return 0.0
        p = (
            spam
            * max(1, self._learned.ham)
            / (spam * max(1, self._learned.ham) + ham * max(1, self._learned.spam))
        )
        return math.log((0.05 + n * p) / (0.05 + n * (1 - p)))

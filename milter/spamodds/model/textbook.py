"""The textbook Bernoulli formula, absent tokens included."""

import numpy as np
from numpy.typing import NDArray

from spamodds.field import FIELD_MASK, Field
from spamodds.model.counts import Counts
from spamodds.model.learned import Learned
from spamodds.model.priors import Shift
from spamodds.settings.scoring import ModelSettings

CHUNK_SLOTS = 1 << 18


class Bernoulli:
    """Every known token counts as absent, once for the model; a message then corrects that for its own."""

    def __init__(self, learned: Learned, settings: ModelSettings) -> None:
        self._learned = learned
        self._k = k = settings.smoothing
        self._least = settings.min_token_count
        prior = settings.prior_log_odds
        self._prior = float(np.log((learned.spam + k) / (learned.ham + k))) if prior is None else prior
        self._all_absent = sum(
            self._absent_sum(layer, learned.layers[:at]) for at, layer in enumerate(learned.layers)
        )

    def contributions(self, keys: bytes, shift: Shift) -> dict[str, float]:
        """The textbook has its own prior, and ignores the shift."""
        present, absent = self._terms(self._counts(keys))
        fields = (np.frombuffer(keys, np.uint64) & np.uint64(FIELD_MASK)).astype(np.intp)
        sums = np.bincount(fields, present, len(Field))
        return {
            "prior": self._prior,
            "absent": self._all_absent - float(absent.sum()),
            **{str(field): float(sums[field]) for field in Field},
        }

    def token_weight(self, spam: int, ham: int) -> float:
        return float(self._terms(np.array([[spam, ham]]))[0][0])

    def _counts(self, keys: bytes) -> NDArray[np.int32]:
        return np.frombuffer(self._learned.totals(keys), np.int32).reshape(-1, 2).clip(0)

    def _terms(self, counts: NDArray[np.int32]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each token's term when present and when absent; both are 0 for an unknown token."""
        sizes = np.array([self._learned.spam, self._learned.ham])
        rates = (np.minimum(counts, sizes) + self._k) / (sizes + 2 * self._k)
        known = counts.sum(axis=1) >= self._least
        return np.log(rates) @ (1, -1) * known, np.log1p(-rates) @ (1, -1) * known

    def _absent_sum(self, table: Counts, counted: tuple[Counts, ...]) -> float:
        """The absent terms of a layer's tokens, but for those that an earlier layer has."""
        total = 0.0
        slots = np.frombuffer(table.slots, np.uint64)[::2]
        for start in range(0, len(slots), CHUNK_SLOTS):
            chunk = slots[start : start + CHUNK_SLOTS]
            keys = chunk[chunk != 0]
            for earlier in counted:
                keys = keys[[key not in earlier for key in keys.tolist()]] if len(keys) else keys
            total += float(self._terms(self._counts(keys.tobytes()))[1].sum())
        return total

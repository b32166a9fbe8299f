"""Fit the weights that turn each field's evidence into honest log-odds."""

from collections.abc import Sequence

import msgspec

from spamodds.label import Label
from spamodds.model.counts import Counts
from spamodds.model.evidence import features

SAMPLE_PER_CLASS = 1500


class Calibration(msgspec.Struct, frozen=True):
    bias: float = 0.0
    weights: tuple[float, ...] = (0.1, 1.0) * 12


def calibrate(base: Counts, delta: Counts, sample: Sequence[tuple[bytes, Label]]) -> Calibration:
    import numpy as np

    spam, ham = base.spam + delta.spam, base.ham + delta.ham
    if min(spam, ham) < 2 or len({label for _, label in sample}) < 2:
        return Calibration()
    rows = []
    for keys, label in sample:
        totals = bytearray(len(keys))
        base.gather(keys, totals)
        delta.gather(keys, totals)
        own = label == Label.SPAM
        rows.append([1.0, *features(keys, totals, spam - own, ham - (not own), own, not own, 1)])
    x, y = np.array(rows), np.array([label == Label.SPAM for _, label in sample])
    share = np.where(y, 0.5 / y.mean(), 0.5 / (1 - y.mean()))
    w = np.zeros(x.shape[1])
    for _ in range(20):
        p = 0.5 + 0.5 * np.tanh(x @ w / 2)
        w -= np.linalg.solve((x.T * (share * p * (1 - p))) @ x + np.eye(len(w)), x.T @ (share * (p - y)) + w)
    return Calibration(float(w[0]), tuple(w[1:].tolist()))

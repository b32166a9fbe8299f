"""The figures that filters are compared by. Each takes scores, and which of them belong to spam."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Scores = NDArray[np.float64]
Mask = NDArray[np.bool_]

# Log-odds of 3, 10, 100, 1000 and 10,000 to 1.
BAND_EDGES = (-9.2, -6.9, -4.6, -2.2, -1.1, 0, 1.1, 2.2, 4.6, 6.9, 9.2)


class ScoreCounts(NamedTuple):
    """How much spam and ham has each distinct score, lowest first."""

    scores: Scores
    spam: NDArray[np.intp]
    ham: NDArray[np.intp]


def count_by_score(scores: ArrayLike, is_spam: ArrayLike) -> ScoreCounts:
    spam = np.asarray(is_spam, dtype=bool)
    values, ranks = np.unique(np.asarray(scores, dtype=float), return_inverse=True)
    return ScoreCounts(values, *(np.bincount(ranks[mask], minlength=len(values)) for mask in (spam, ~spam)))


def ranking_error_percent(scores: ArrayLike, is_spam: ArrayLike) -> float:
    """(1-ROCA)%: the chance that a random ham outscores a random spam, a tie counting half."""
    _, spam, ham = count_by_score(scores, is_spam)
    inversions = float(ham @ (np.cumsum(spam) - spam / 2))
    return 100 * inversions / (int(spam.sum()) * int(ham.sum()))


def fewest_errors(scores: ArrayLike, is_spam: ArrayLike) -> int:
    """False positives plus misses, at the best threshold in hindsight."""
    _, spam, ham = count_by_score(scores, is_spam)
    return int(ham.sum() + np.cumsum(spam - ham).min(initial=0))


def probability(log_odds: ArrayLike) -> Scores:
    return np.asarray(np.exp(-np.logaddexp(0, -np.asarray(log_odds, dtype=float))))


class Band(NamedTuple):
    """The messages with similar scores: their median score, and the odds that they really had."""

    score: float
    spam: int
    ham: int
    # As if spam and ham were equally common. Half a message is added to each, so that it is never infinite.
    log_odds: float
    # Half the width of its 95% confidence interval.
    margin: float


def calibration_bands(scores: Scores, is_spam: Mask) -> list[Band]:
    numbers, bands = np.digitize(scores, BAND_EDGES), []
    balance = math.log(is_spam.sum() / (~is_spam).sum())
    for number in np.unique(numbers):
        inside = numbers == number
        spam, ham = int((inside & is_spam).sum()), int((inside & ~is_spam).sum())
        log_odds = math.log((spam + 0.5) / (ham + 0.5)) - balance
        margin = 1.96 * math.sqrt(1 / (spam + 0.5) + 1 / (ham + 0.5))
        bands.append(Band(float(np.median(scores[inside])), spam, ham, log_odds, margin))
    return bands

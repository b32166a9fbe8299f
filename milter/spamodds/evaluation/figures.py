"""The figures that filters are compared by. Each takes scores, and which of them belong to spam."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Scores = NDArray[np.float64]
Mask = NDArray[np.bool_]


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

"""Which messages are worth an administrator's label. `python -m bench.review` measures the rule."""

import math
from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import TypeVar

from spamodds.label import Label

# Delivered mail that scores further than this from the tag threshold is never kept for review.
BORDERLINE = 3.0

T = TypeVar("T")


def doubt(log_odds: float | None, tag: float) -> float:
    """The distance from the tag threshold. The message with the smallest is the most doubtful."""
    return math.inf if log_odds is None else abs(log_odds - tag)


def objection(label: Label, log_odds: float | None, tag: float) -> float:
    """How far a score lies on the other side of the tag threshold than a label. Negative if they agree."""
    if log_odds is None:
        return 0.0
    return tag - log_odds if label == Label.SPAM else log_odds - tag


def in_turns(doubtful: Sequence[T], disputed: Sequence[T], count: int) -> list[T]:
    """The best of each ranking, alternately."""
    return [each for each in chain(*zip_longest(doubtful, disputed)) if each is not None][:count]

"""Ways to divide messages into those to learn and those to test."""

import math
import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spamodds.evaluation.cases import Case
from spamodds.label import Label


class Round(NamedTuple):
    train: list[Case]
    test: list[Case]


def by_class(cases: Sequence[Case]) -> list[list[Case]]:
    return [[case for case in cases if case.label == label] for label in Label]


def in_time_order(cases: Sequence[Case]) -> list[Case]:
    """Undated mail comes first, in the order given."""
    return sorted(cases, key=lambda case: -math.inf if case.time is None else case.time)


def shuffled(cases: Sequence[Case], seed: int) -> list[Case]:
    """An order that depends on the seed alone, not on the order given."""
    return random.Random(seed).sample(sorted(cases, key=lambda case: case.identity), len(cases))


def last_of_each_class(cases: Sequence[Case], share: float) -> Round:
    """Each class is cut on its own, as Junk folders are emptied and so span less time than the rest."""
    split = Round([], [])
    for group in by_class(cases):
        cut = len(group) - max(1, round(share * len(group)))
        split.train.extend(group[:cut])
        split.test.extend(group[cut:])
    return split


def first(cases: Sequence[Case], share: float) -> Round:
    cut = max(1, round(share * len(cases)))
    return Round(list(cases[cut:]), list(cases[:cut]))


def folds(cases: Sequence[Case], count: int) -> Iterator[Round]:
    dealt = [case for group in by_class(cases) for case in group]
    for fold in range(count):
        yield Round([case for at, case in enumerate(dealt) if at % count != fold], dealt[fold::count])


def overlap_in_time(cases: Sequence[Case]) -> bool:
    """Whether both classes are present in each half, as they would be in real traffic."""
    early = by_class(cases[: len(cases) // 2])
    return all(
        0.1 <= len(part) / len(group) <= 0.9 for part, group in zip(early, by_class(cases), strict=True)
    )


def interleaved(cases: Sequence[Case]) -> list[Case]:
    """Each class in its own order, spread evenly through the other."""
    placed = [((at + 0.5) / len(group), case) for group in by_class(cases) for at, case in enumerate(group)]
    return [case for _, case in sorted(placed, key=lambda pair: pair[0])]

"""Counters in memory that all the daemon's processes share.

Each process writes a row of its own, so there are no locks. A row outlives its
process and passes to a later one, so the totals never fall.
"""

import itertools
import mmap
from bisect import bisect_left

from spamodds.policy.decision import Action, Decision, Rule

ROWS = 2048
SCORE_BOUNDS = (-13.8, -6.9, -4.6, -2.2, 0.0, 2.2, 4.6, 6.9, 13.8)
SECONDS_BOUNDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0)

_columns = itertools.count()
HEARTBEAT, REPLACED, LIMITED, UNRECORDED, SCORE_SUM, SECONDS_SUM = itertools.islice(_columns, 6)
OUTGOING_SPAM, BURSTS = itertools.islice(_columns, 2)
NOT_KEPT = next(_columns)
# For a worker that accepts connections, one more than it has open. Otherwise 0.
LOAD = next(_columns)
DECIDED = {(action, rule): next(_columns) for action in Action for rule in Rule}
SCORE_BUCKETS = list(itertools.islice(_columns, len(SCORE_BOUNDS) + 1))
SECONDS_BUCKETS = list(itertools.islice(_columns, len(SECONDS_BOUNDS) + 1))
WIDTH = next(_columns)


class CounterRow:
    def __init__(self, cells: "memoryview[float]") -> None:
        self.cells = cells

    def add(self, column: int) -> None:
        self.cells[column] += 1

    def count(self, decision: Decision, seconds: float) -> None:
        cells = self.cells
        cells[DECIDED[decision.action, decision.rule]] += 1
        cells[SECONDS_BUCKETS[bisect_left(SECONDS_BOUNDS, seconds)]] += 1
        cells[SECONDS_SUM] += seconds
        if decision.log_odds is not None and decision.rule is not Rule.OUTGOING:
            cells[SCORE_BUCKETS[bisect_left(SCORE_BOUNDS, decision.log_odds)]] += 1
            cells[SCORE_SUM] += decision.log_odds


class Counters:
    def __init__(self) -> None:
        self._cells = memoryview(mmap.mmap(-1, ROWS * WIDTH * 8)).cast("d")

    def row(self, index: int) -> CounterRow:
        return CounterRow(self._cells[index * WIDTH : (index + 1) * WIDTH])

    def column(self, column: int) -> "memoryview[float]":
        return self._cells[column::WIDTH]

    def total(self, column: int) -> float:
        return sum(self.column(column))

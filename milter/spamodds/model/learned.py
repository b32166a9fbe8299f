"""All that was learned: a large base table, and the changes since it was written."""

from spamodds.model.counts import Counts


class Learned:
    def __init__(self, base: Counts, delta: Counts) -> None:
        self.base, self.delta = base, delta
        self.spam, self.ham = base.spam + delta.spam, base.ham + delta.ham

    def totals(self, keys: bytes) -> bytearray:
        """For each key, its spam and its ham count as 32-bit integers."""
        totals = bytearray(len(keys))
        self.base.gather(keys, totals)
        self.delta.gather(keys, totals)
        return totals

    def get(self, key: int) -> tuple[int, int]:
        (spam, ham), (more_spam, more_ham) = self.base.get(key), self.delta.get(key)
        return max(0, spam + more_spam), max(0, ham + more_ham)

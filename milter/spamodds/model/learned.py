"""All that was learned, as the sum of layers of counts."""

from spamodds.model.counts import Counts


class Learned:
    """A published model has two layers: a large base, and the changes since it was written."""

    def __init__(self, *layers: Counts) -> None:
        self.layers = layers
        self.spam, self.ham = sum(layer.spam for layer in layers), sum(layer.ham for layer in layers)

    def totals(self, keys: bytes) -> bytearray:
        """For each key, its spam and its ham count as 32-bit integers."""
        totals = bytearray(len(keys))
        for layer in self.layers:
            layer.gather(keys, totals)
        return totals

    def get(self, key: int) -> tuple[int, int]:
        counts = [layer.get(key) for layer in self.layers]
        return max(0, sum(spam for spam, _ in counts)), max(0, sum(ham for _, ham in counts))


class OneSpamFewer(Learned):
    """Its `totals` are as if every token had been in one spam fewer."""

    def totals(self, keys: bytes) -> bytearray:
        # Scoring does without NumPy, which takes longer to import than all the rest.
        import numpy as np

        totals = super().totals(keys)
        spam = np.frombuffer(totals, np.int32)[::2]
        spam -= spam > 0
        return totals

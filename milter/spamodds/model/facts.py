"""What scoring knows about users and senders: a table from keyed hashes to numbers.

Keys and values are 64-bit integers. The keys come first, in order, so a mapped file is searched in place.
"""

from array import array
from bisect import bisect_left
from collections.abc import Sequence

FACT_BYTES = 16


class Facts:
    def __init__(self, data: bytes | memoryview = b"") -> None:
        self.data = memoryview(data)
        self._keys = self.data[: len(self) * 8].cast("q")
        self._values = self.data[len(self) * 8 :].cast("q")

    def __len__(self) -> int:
        return len(self.data) // FACT_BYTES

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> "Facts":
        """From keys and values, in the order of the keys."""
        keys, values = array("q", (row[0] for row in rows)), array("q", (row[1] for row in rows))
        return cls(keys.tobytes() + values.tobytes())

    def get(self, key: int) -> int | None:
        at = bisect_left(self._keys, key)
        return self._values[at] if at < len(self._keys) and self._keys[at] == key else None

    def updated(self, *newer: "Facts", keep_zeros: bool = True) -> "Facts":
        """With the newer tables' values. A delta keeps its zeros, which hide the values in the base."""
        tables = [table for table in (*reversed(newer), self) if table]
        if not tables or (len(tables) == 1 and (keep_zeros or tables[0] is self)):
            return tables[0] if tables else self
        # Scoring does without NumPy, which takes longer to import than all the rest.
        import numpy as np

        keys, first = np.unique(np.concatenate([table._keys for table in tables]), return_index=True)
        values = np.concatenate([table._values for table in tables])[first]
        kept = (values != 0) | keep_zeros
        return Facts(keys[kept].tobytes() + values[kept].tobytes())

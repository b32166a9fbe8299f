# cython: infer_types=True, wraparound=False
"""What scoring knows about users and senders: a table from keyed hashes to numbers.

Keys and values are positive 64-bit integers. The keys come first, sorted, so a file is searched in place.
"""

from __future__ import annotations

from array import array
from collections.abc import Sequence

import cython
from cython.cimports.cpython.buffer import PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer

FACT_BYTES = 16


@cython.final
@cython.cclass
class Facts:
    data = cython.declare(memoryview, visibility="readonly")
    _numbers: cython.p_ulonglong
    _size: cython.Py_ssize_t

    def __init__(self, data: bytes | memoryview = b"") -> None:
        view = cython.declare(cython.Py_buffer)
        self.data = memoryview(data)
        PyObject_GetBuffer(self.data, cython.address(view), PyBUF_SIMPLE)
        self._numbers, self._size = cython.cast(cython.p_ulonglong, view.buf), view.len // FACT_BYTES
        # The memoryview that we keep holds the memory in place.
        PyBuffer_Release(cython.address(view))

    def __len__(self) -> int:
        return self._size

    @staticmethod
    def of(rows: Sequence[Sequence[int]]) -> Facts:
        """From keys and values, in the order of the keys."""
        return Facts(array("q", [row[column] for column in (0, 1) for row in rows]).tobytes())

    def get(self, key: cython.ulonglong) -> int | None:
        low: cython.Py_ssize_t = 0
        high: cython.Py_ssize_t = self._size
        while low < high:
            middle: cython.Py_ssize_t = (low + high) >> 1
            if self._numbers[middle] < key:
                low = middle + 1
            else:
                high = middle
        if low == self._size or self._numbers[low] != key:
            return None
        value: cython.ulonglong = self._numbers[self._size + low]
        return value

    def updated(self, *newer: Facts, keep_zeros: bool = True) -> Facts:
        """With the newer tables' values. A delta keeps its zeros, which hide the values in the base."""
        tables = [table for table in (*reversed(newer), self) if table]
        if not tables or (len(tables) == 1 and (keep_zeros or tables[0] is self)):
            return tables[0] if tables else self
        # Scoring does without NumPy, which takes longer to import than all the rest.
        import numpy as np

        joined = np.concatenate(
            [np.frombuffer(table.data, np.int64).reshape(2, -1) for table in tables], axis=1
        )
        keys, first = np.unique(joined[0], return_index=True)
        values = joined[1][first]
        kept = (values != 0) | keep_zeros
        return Facts(keys[kept].tobytes() + values[kept].tobytes())

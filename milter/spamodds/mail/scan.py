# cython: infer_types=True, wraparound=False
"""Search bytes in place, without the objects that slicing them would make."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import cython
from cython.cimports.libc.string import memchr
from cython.cimports.spamodds.mail.ascii import lower


def find(
    data: bytes, byte: cython.int, start: cython.Py_ssize_t, end: cython.Py_ssize_t
) -> cython.Py_ssize_t:
    """Where the byte first stands from `start` on, or else `end`."""
    origin = cython.cast(cython.p_char, data)
    if not 0 <= start < end <= len(data):
        return end
    found = cython.cast(cython.p_char, memchr(origin + start, byte, end - start))
    return found - origin if found else end


@cython.cfunc
@cython.exceptval(-1)
def _slot(data: bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
    return (lower(data[start]) * 37 + lower(data[end - 1]) * 101 + (end - start) * 211) & 1023


class Names:
    """A few lower-case names, to be recognised in any case."""

    if TYPE_CHECKING:
        # Declared in scan.pxd.
        _slots: list[int]

    def __init__(self, names: Iterable[bytes]) -> None:
        self.names = tuple(names)
        assert len(self.names) < 256, "a slot holds a name's number in one byte"
        for number, name in enumerate(self.names, 1):
            slot = _slot(name, 0, len(name))
            while self._slots[slot]:
                slot = (slot + 1) & 1023
            self._slots[slot] = number

    def index(self, data: bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        """Which of the names the bytes spell, or -1."""
        slot: cython.int = _slot(data, start, end) if start < end else 0
        while self._slots[slot]:
            name: bytes = self.names[self._slots[slot] - 1]
            if len(name) == end - start:
                at: cython.Py_ssize_t = 0
                while at < len(name) and lower(data[start + at]) == name[at]:
                    at += 1
                if at == len(name):
                    return self._slots[slot] - 1
            slot = (slot + 1) & 1023
        return -1

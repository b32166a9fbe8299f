# cython: infer_types=True, wraparound=False
"""Search bytes in place, without the objects that slicing them would make."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import cython
from cython.cimports.libc.string import memchr, memcmp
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


def search(data: bytes, word: bytes, start: cython.Py_ssize_t = 0) -> cython.Py_ssize_t:
    """As `data.find(word, start)`, but several times faster for a short word in a long text."""
    text, wanted = cython.cast(cython.p_uchar, data), cython.cast(cython.p_uchar, word)
    size = len(word)
    end: cython.Py_ssize_t = len(data) - size + 1
    block: cython.Py_ssize_t
    at: cython.Py_ssize_t
    for block in range(max(0, start), end, 64):
        if size and block + 64 <= end and not _may_start_in(text + block, wanted, size):
            continue
        for at in range(block, min(block + 64, end)):
            if not size or (text[at] == wanted[0] and not memcmp(text + at, wanted, size)):
                return at
    return -1


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _may_start_in(text: cython.p_uchar, word: cython.p_uchar, size: cython.Py_ssize_t) -> cython.uchar:
    """Try three of its bytes at 64 places. The compiler turns this loop into vector instructions."""
    middle: cython.Py_ssize_t = size >> 1
    last: cython.Py_ssize_t = size - 1
    found: cython.uchar = 0
    at: cython.Py_ssize_t
    for at in range(64):
        found |= (text[at] == word[0]) & (text[at + middle] == word[middle]) & (text[at + last] == word[last])
    return found


@cython.cfunc
@cython.exceptval(-1)
def _slot(data: bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
    return (lower(data[start]) * 37 + lower(data[end - 1]) * 101 + (end - start) * 211) & 1023


class Names:
    """A few lower-case names, to be recognised in any case."""

    if TYPE_CHECKING:
        # Declared in scan.pxd.
        _slots: list[int]
        _texts: list[cython.p_uchar]
        _sizes: list[int]

    def __init__(self, names: Iterable[bytes]) -> None:
        self.names = tuple(names)
        assert len(self.names) < 256, "a slot holds a name's number in one byte"
        name: bytes
        for number, name in enumerate(self.names, 1):
            slot = _slot(name, 0, len(name))
            while self._slots[slot]:
                slot = (slot + 1) & 1023
            self._slots[slot] = number
            self._texts[number - 1], self._sizes[number - 1] = cython.cast(cython.p_uchar, name), len(name)

    def index(self, data: bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        """Which of the names the bytes spell, or -1."""
        slot: cython.int = _slot(data, start, end) if start < end else 0
        while self._slots[slot]:
            number: cython.int = self._slots[slot] - 1
            if self._sizes[number] == end - start:
                name, text = self._texts[number], cython.cast(cython.p_uchar, data) + start
                differs: cython.uchar = 0
                for at in range(end - start):
                    differs |= lower(text[at]) ^ name[at]
                if not differs:
                    return number
            slot = (slot + 1) & 1023
        return -1

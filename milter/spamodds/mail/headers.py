# cython: infer_types=True, wraparound=False
"""Split a header block into its headers, a chunk at a time."""

import cython
from cython.cimports.cpython.unicode import PyUnicode_DATA
from cython.cimports.libc.string import memcmp
from cython.cimports.spamodds.mail.ascii import lower
from cython.cimports.spamodds.mail.scan import find

from spamodds.mail import limits

# A lower-case name, and the raw value without white space around it.
Header = tuple[str, bytes]

MAX_HEADERS = cython.declare(cython.Py_ssize_t, limits.MAX_HEADERS)
MAX_HEADER_BYTES = cython.declare(cython.Py_ssize_t, limits.MAX_HEADER_BYTES)
MAX_ALL_HEADER_BYTES = cython.declare(cython.Py_ssize_t, limits.MAX_ALL_HEADER_BYTES)
MAX_HEADERS_SEARCHED = cython.declare(cython.Py_ssize_t, limits.MAX_HEADERS_SEARCHED)
ESSENTIAL = frozenset({"content-type", "content-transfer-encoding", "content-disposition", "subject", "from"})
# Most names recur, and one that was used before has its hash ready.
RECENT_NAMES = cython.declare(list, [""] * 256)


def first(headers: list[Header], name: str) -> bytes:
    known_as: str
    for known_as, value in headers:
        if known_as == name:
            return value
    return b""


@cython.cfunc
@cython.exceptval(-2)
def _colon(data: bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Where the name ends on a header line (RFC 5322 2.2, 4.5), or -1 on any other line."""
    at = start
    while at < end and ord(" ") < data[at] <= ord("~") and data[at] != ord(":"):
        at += 1
    if at == start or at - start > 998:
        return -1
    while at < end and (data[at] == ord(" ") or data[at] == ord("\t")):
        at += 1
    if at == end or data[at] != ord(":"):
        return -1
    # A body that lacks its blank line may open with a URL.
    return -1 if at + 2 < end and data[at + 1] == ord("/") and data[at + 2] == ord("/") else at


@cython.cfunc
@cython.exceptval(-1)
def _header_end(data: bytes, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Where the next line starts that does not continue this one."""
    at = find(data, ord("\n"), at, end) + 1
    while at < end and (data[at] == ord(" ") or data[at] == ord("\t")):
        at = find(data, ord("\n"), at, end) + 1
    return min(at, end)


@cython.cfunc
def _name(data: bytes, start: cython.Py_ssize_t, colon: cython.Py_ssize_t) -> str:
    letters = cython.declare("char[1000]")
    size: cython.Py_ssize_t = 0
    slot: cython.uint = 0
    while start + size < colon and size < 1000 and data[start + size] > ord(" "):
        byte: cython.uchar = data[start + size]
        letters[size] = lower(byte)
        slot = slot * 31 + letters[size]
        size += 1
    name: str = RECENT_NAMES[slot & 255]
    if len(name) != size or memcmp(PyUnicode_DATA(name), letters, size):
        name = RECENT_NAMES[slot & 255] = letters[:size].decode("ascii")
    return name


@cython.cfunc
def _trimmed(data: bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> bytes:
    while start < end and data[start] <= ord(" "):
        start += 1
    while start < end and data[end - 1] <= ord(" "):
        end -= 1
    return data[start:end]


@cython.cclass
class HeaderSplitter:
    """Collects the headers of a message's parts, under one budget for them all."""

    overflowed = cython.declare(cython.bint, visibility="readonly")
    _headers: list[Header]
    _continuable: cython.bint
    _searched: cython.Py_ssize_t
    _room: cython.Py_ssize_t

    def __init__(self) -> None:
        self._headers = []
        self._room = MAX_ALL_HEADER_BYTES

    def read(self, data: bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> int:
        """Take header lines from `start` on, and return where the first other line starts."""
        stop: cython.Py_ssize_t
        while start < end and self._searched < MAX_HEADERS_SEARCHED:
            if (self._headers or self._searched) and (data[start] == ord(" ") or data[start] == ord("\t")):
                stop = _header_end(data, start, end)
                self._continue(_trimmed(data, start, min(stop, start + MAX_HEADER_BYTES)))
            else:
                colon = _colon(data, start, end)
                if colon < 0 or (data[start] == ord("-") and data[start + 1] == ord("-")):
                    break
                stop = _header_end(data, colon, end)
                self.overflowed |= stop - colon > MAX_HEADER_BYTES
                self._add(
                    _name(data, start, colon), _trimmed(data, colon + 1, min(stop, colon + MAX_HEADER_BYTES))
                )
            start = stop
        return start

    def take(self) -> list[Header]:
        """The headers read since the last call."""
        headers, self._headers, self._continuable = self._headers, [], False
        return headers

    @cython.cfunc
    def _add(self, name: str, value: bytes) -> None:
        self._continuable = len(self._headers) < MAX_HEADERS and self._room > 0
        if not self._continuable:
            self.overflowed = True
            self._searched += 1
            if name not in ESSENTIAL or self._room < -MAX_ALL_HEADER_BYTES or first(self._headers, name):
                return
            self._continuable = True
        self._room -= len(name) + len(value) + 64
        self._headers.append((name, value))

    @cython.cfunc
    def _continue(self, more: bytes) -> None:
        if self._continuable and self._room > -MAX_ALL_HEADER_BYTES:
            name, value = self._headers.pop()
            longer = (value + b"\n " + more).lstrip()
            self.overflowed |= len(longer) > MAX_HEADER_BYTES
            self._headers.append((name, longer[:MAX_HEADER_BYTES]))
            self._room -= len(self._headers[len(self._headers) - 1][1]) - len(value)

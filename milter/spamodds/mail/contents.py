# cython: infer_types=True
"""Keep what is needed of a part's contents as they stream past.

What is kept depends neither on line ends nor on how the stream was cut into chunks.
"""

import cython
import xxhash
from cython.cimports.libc.string import memcpy
from cython.cimports.spamodds.mail.scan import find

from spamodds.mail.limits import MIB, TAIL_BYTES

# What transport and storage may change: white space, and NUL, which IMAP servers send as 0x80.
UNSTABLE = b" \t\r\n\0\x80"
IS_STABLE = cython.declare(bytes, bytes(byte not in UNSTABLE for byte in range(256)))


def stable_bytes(data: bytes) -> bytes:
    """As `translate` would give it, but without a branch at the end of every word."""
    byte: cython.uchar
    size: cython.Py_ssize_t = 0
    buffer = bytearray(len(data) + 1)
    output, is_stable = cython.cast(cython.p_char, buffer), cython.cast(cython.p_uchar, IS_STABLE)
    for byte in data:
        output[size] = byte
        size += is_stable[byte]
    return bytes(output[:size])


def with_line_feeds(data: bytes) -> bytes:
    """As `replace` would give it, but a line at a time: mail on the wire has CRLF throughout."""
    end = len(data)
    at = find(data, ord("\r"), 0, end)
    if at == end:
        return data
    buffer = bytearray(end)
    source, output = cython.cast(cython.p_char, data), cython.cast(cython.p_char, buffer)
    done: cython.Py_ssize_t = 0
    size: cython.Py_ssize_t = 0
    while done < end:
        if at == end or (at + 1 < end and source[at + 1] == ord("\n")):
            memcpy(output + size, source + done, at - done)
            size, done = size + at - done, at + 1
        at = find(data, ord("\r"), at + 1, end)
    return bytes(output[:size])


@cython.cclass
class Text:
    """The start of a text part and, if that is not all of it, its end."""

    _room: cython.Py_ssize_t
    _tail_size: cython.Py_ssize_t
    _head: list[bytes]
    _tail: bytes

    def __init__(self, room: int) -> None:
        self._room, self._tail_size = room, min(room, TAIL_BYTES)
        self._head, self._tail = [], b""

    def write(self, data: bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> None:
        while start < end and self._room > 0:
            stop = min(end, start + self._room)
            if stop < end and data[stop - 1 : stop + 1] == b"\r\n":
                stop += 1
            piece = with_line_feeds(data[start:stop])
            self._head.append(piece)
            self._room -= len(piece)
            start = stop
        if start < end:
            # Enough to be left with a whole tail once the carriage returns are gone.
            spare = 3 * self._tail_size
            self._tail = (self._tail + data[max(start, end - spare) : end])[-spare:]

    def size(self) -> int:
        """Of the start."""
        return sum(map(len, self._head))

    def finish(self) -> tuple[bytes, bytes]:
        """The start and, after a gap, the end; the second is empty if the first is everything."""
        head = b"".join(self._head)
        if not self._tail:
            return head.rstrip(b"\n"), b""
        tail = with_line_feeds(self._tail).rstrip(b"\n")
        if len(tail) <= self._tail_size:
            return (head + tail).rstrip(b"\n"), b""
        tail = tail[-self._tail_size :]
        # From a line start, where base64 is in step.
        return head, tail[tail.find(b"\n") + 1 :]


class Digest:
    """A fingerprint of an attachment. The contents also go to `copy`."""

    def __init__(self, room: int, copy: Text | None) -> None:
        self.room, self.copy = room, copy
        self._hash = xxhash.xxh3_128()
        # Blank lines use up no room, so they need a bound of their own.
        self._unread = 3 * room

    def write(self, data: bytes, start: int, end: int) -> None:
        if self.copy:
            self.copy.write(data, start, end)
        while start < end and self.room > 0 and self._unread > 0:
            stop = min(end, start + MIB)
            piece = stable_bytes(data[start:stop])[: self.room]
            self._hash.update(piece)
            self.room -= len(piece)
            self._unread -= stop - start
            start = stop

    def finish(self) -> bytes:
        return self._hash.digest()

# cython: infer_types=True, wraparound=False
"""Case folding in a wide sense: text gets lower case, single spaces, and no disguises."""

import cython
from cython.cimports.cpython.bytes import PyBytes_FromStringAndSize
from cython.cimports.libc.string import memcpy
from cython.cimports.spamodds.mail.ascii import is_single_spaced, lower, spaced

from spamodds.tokens.disguises import with_letters_joined
from spamodds.tokens.letters import fold_letters

# Calls cost more than characters, so words beyond ASCII that stand this close are folded together.
GAP = cython.declare(cython.Py_ssize_t, 24)
LAST_ASCII = cython.declare(cython.int, 0x7F)
# Lower case, a space for any white space, and 0 for the controls that show nothing.
FOLDED = cython.declare(
    bytes, bytes(ord(" ") * (byte in b"\t\n\v\f\r") for byte in range(32)) + bytes(range(32, 256)).lower()
)


def fold(text: bytes, disguises: set[str]) -> bytes:
    """UTF-8 in and out. Adds the name of each disguise that it removes."""
    return _fold_ascii(text if text.isascii() else _fold_beyond_ascii(text, disguises))


def fold_prose(text: bytes, disguises: set[str]) -> bytes:
    """As `fold`, but also joins spaced letters, which in an address or a header would be wrong."""
    text = text if text.isascii() else _fold_beyond_ascii(text, disguises)
    return _fold_ascii(with_letters_joined(text, disguises))


@cython.cfunc
def _fold_beyond_ascii(text: bytes, disguises: set[str]) -> bytes:
    pieces = []
    at: cython.Py_ssize_t = 0
    done: cython.Py_ssize_t = 0
    end = len(text)
    while at < end:
        if text[at] <= LAST_ASCII:
            at += 1
            continue
        start = last = at
        while start > done and text[start - 1] > ord(" "):
            start -= 1
        while at < end and (at - last < GAP or text[at] > ord(" ")):
            if text[at] > LAST_ASCII:
                last = at
            at += 1
        at = last
        while at < end and text[at] > ord(" "):
            at += 1
        pieces.append(text[done:start])
        pieces.append(fold_letters(text[start:at], disguises))
        done = at
    pieces.append(text[done:])
    return b"".join(pieces)


@cython.cfunc
def _fold_ascii(text: bytes) -> bytes:
    last: cython.uchar = ord(" ")
    size: cython.Py_ssize_t = 0
    start: cython.Py_ssize_t
    at: cython.Py_ssize_t
    end = len(text)
    # Never more than one byte out for each byte in.
    buffer = PyBytes_FromStringAndSize(cython.NULL, end + 1)
    data, output = cython.cast(cython.p_uchar, text), cython.cast(cython.p_uchar, buffer)
    table = cython.cast(cython.p_uchar, FOLDED)
    block = cython.declare("unsigned char[16]")
    for start in range(0, end, 16):
        if is_single_spaced(data + start, end - start, last):
            for at in range(16):
                block[at] = lower(spaced(data[start + at]))
            memcpy(output + size, block, 16)
            size, last = size + 16, block[15]
            continue
        for at in range(start, min(start + 16, end)):
            folded: cython.uchar = table[data[at]]
            output[size] = folded
            size += (folded != 0) & ((folded != ord(" ")) | (last != ord(" ")))
            last = folded or last
    return bytes(output[: size - (size > 0 and last == ord(" "))])

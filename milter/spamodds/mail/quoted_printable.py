# cython: infer_types=True, wraparound=False
"""Decode quoted-printable (RFC 2045 6.7), which most HTML mail comes in.

`binascii.a2b_qp` takes twice as long, and misses a soft line break that was padded with white space.
"""

import cython
from cython.cimports.cpython.bytes import PyBytes_FromStringAndSize
from cython.cimports.libc.string import memcpy
from cython.cimports.spamodds.mail.scan import find

# 16 for what is no hexadecimal digit.
DIGITS = cython.declare(
    bytes, bytes(b"0123456789abcdef".find(byte) % 17 for byte in bytes(range(256)).lower())
)


def decode_quoted_printable(data: bytes) -> bytes:
    end = len(data)
    buffer = PyBytes_FromStringAndSize(cython.NULL, end)
    source, output = cython.cast(cython.p_uchar, data), cython.cast(cython.p_uchar, buffer)
    size: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t = 0
    while at < end:
        sign = find(data, ord("="), at, end)
        memcpy(output + size, source + at, sign - at)
        size += sign - at
        at = after_padding = sign + 1
        if at >= end:
            break
        # Python ends its bytes with a zero, which is neither padding nor a digit.
        while source[after_padding] in b" \t":
            after_padding += 1
        high, low = DIGITS[source[at]], DIGITS[source[at + 1]]
        if high < 16 and low < 16:
            output[size] = high << 4 | low
            size, at = size + 1, at + 2
        elif source[after_padding] == ord("\n") or source[at] == ord("\r"):
            at = find(data, ord("\n"), after_padding, end) + 1
        else:
            # A stray sign stands for itself, and so does a doubled one.
            output[size] = ord("=")
            size, at = size + 1, at + (source[at] == ord("="))
    return bytes(output[:size])

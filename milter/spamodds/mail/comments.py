# cython: infer_types=True
"""Take the comments out of a structured header (RFC 5322 3.2.2)."""

import cython

QUOTED = rb'"(?:[^"\\]++|\\.)*+"'


def without_comments(value: bytes) -> bytes:
    """The value with a space for each comment. Nothing, if a comment or a quoted string is left open."""
    pieces = []
    start: cython.Py_ssize_t = 0
    at: cython.Py_ssize_t = 0
    depth: cython.int = 0
    quoted: cython.bint = False
    while at < len(value):
        byte: cython.uchar = value[at]
        if byte == ord("\\") and (quoted or depth):
            at += 1
        elif byte == ord('"') and not depth:
            quoted = not quoted
        elif byte == ord("(") and not quoted:
            if not depth:
                pieces.append(value[start:at])
            depth += 1
        elif byte == ord(")") and depth:
            depth -= 1
            start = at + 1
        at += 1
    return b"" if depth or quoted else b" ".join([*pieces, value[start:]])

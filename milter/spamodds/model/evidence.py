# cython: infer_types=True, wraparound=False, cdivision=True
"""Sum a message's evidence, field by field."""

import cython
from cython.cimports.libc.math import fabs, log, sqrt

FIELDS = cython.declare(cython.int, 16)


def features(
    keys: bytes,
    totals: bytearray,
    spam: cython.double,
    ham: cython.double,
    own_spam: cython.int,
    own_ham: cython.int,
    least: cython.int,
) -> list[float]:
    numbers = cython.cast(cython.p_ulonglong, cython.cast(cython.p_char, keys))
    sums = cython.cast(cython.p_int, cython.cast(cython.p_char, totals))
    acc = cython.declare(cython.double[48], [0] * 48)
    for at in range(len(keys) // 8):
        s: cython.double = max(0, sums[2 * at] - own_spam)
        h: cython.double = max(0, sums[2 * at + 1] - own_ham)
        n = s + h
        if n >= least:
            p = s * ham / (s * ham + h * spam)
            r = log((0.05 + n * p) / (0.05 + n * (1 - p)))
            f: cython.int = numbers[at] & 15
            acc[3 * f] += r
            acc[3 * f + 1] += r * r
            acc[3 * f + 2] += fabs(r)
    out = []
    for f in range(12):
        out.append(acc[3 * f] / sqrt(acc[3 * f + 1] + 1))
        out.append(acc[3 * f] / (acc[3 * f + 2] + 1))
    return out

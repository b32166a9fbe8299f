# cython: infer_types=True, wraparound=False, cdivision=True
"""Sum a message's tokens into a few measures for each field.

A token that s of S spam and h of H ham messages had weighs r = ln((s/k + 0.1) / (h*k + 0.1)), with
k = sqrt(S/H). A field's spam mass is the sum of (r/2)^2 over its spammy tokens, and its ham mass likewise.
"""

import cython
from cython.cimports.libc.math import fabs, log, log1p, sqrt
from cython.cimports.libc.stdlib import free, malloc

from spamodds.field import Field

SMOOTHING = cython.declare(cython.double, 0.1)
# A mass counts in proportion up to about this size, and then ever less, so that padding buys little.
KNEE = cython.declare(cython.double, 3.0)
FIELDS = cython.declare(cython.int, len(Field))
HIDDEN = cython.declare(cython.uint, Field.HIDDEN)

# In the search for a stretch, what an unknown token counts for, and how much more a hammy one counts against.
STRETCH_UNKNOWN = cython.declare(cython.double, 0.15)
STRETCH_HAM = cython.declare(cython.double, 1.5)

# A field's measures, in the order in which they are listed and weighed.
MEASURES = ("spam mass", "ham mass", "unknown tokens")


@cython.final
@cython.cclass
class TokenWeights:
    """Gives tokens their weights, for one pair of class sizes."""

    _min_count: cython.int
    # For each count, half its logarithm as a spam and as a ham count.
    _terms: cython.p_float
    _max_count: cython.int

    def __init__(self, spam: cython.int, ham: cython.int, min_token_count: cython.int = 1) -> None:
        balance = sqrt(max(1, spam) / cython.cast(cython.double, max(1, ham)))
        self._min_count, self._max_count = min_token_count, max(0, spam, ham)
        self._terms = cython.cast(cython.p_float, malloc(8 * (self._max_count + 1)))
        if not self._terms:
            raise MemoryError
        for count in range(self._max_count + 1):
            self._terms[2 * count] = log(count / balance + SMOOTHING) / 2
            self._terms[2 * count + 1] = log(count * balance + SMOOTHING) / 2

    def __dealloc__(self) -> None:
        free(self._terms)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _half_weight(self, spam: cython.int, ham: cython.int) -> cython.double:
        spam, ham = min(max(0, spam), self._max_count), min(max(0, ham), self._max_count)
        half: cython.double = self._terms[2 * spam] - self._terms[2 * ham + 1]
        return half

    def weight(self, spam: cython.int, ham: cython.int) -> float:
        return 2 * self._half_weight(spam, ham) if spam + ham >= self._min_count else 0.0


@cython.final
@cython.cclass
class Features:
    """One message's measures. `less_spam` and `less_ham` are taken off every count, to leave messages out."""

    # How many of the tokens that a reader sees were seen before.
    known = cython.declare(cython.int, visibility="readonly")
    _sums = cython.declare("double[48]")
    _tokens = cython.declare("int[16]")
    # Where each field's last run of keys lies.
    _starts = cython.declare("int[16]")
    _ends = cython.declare("int[16]")
    _token_weights: TokenWeights
    _totals: bytearray

    def __init__(
        self,
        token_weights: TokenWeights,
        keys: bytes,
        totals: bytearray,
        less_spam: cython.int = 0,
        less_ham: cython.int = 0,
    ) -> None:
        if len(totals) != len(keys):
            raise ValueError("totals must be as long as keys")
        self._token_weights, self._totals = token_weights, totals
        numbers = cython.cast(cython.p_ulonglong, cython.cast(cython.p_char, keys))
        counts = cython.cast(cython.p_int, cython.cast(cython.p_char, totals))
        at: cython.Py_ssize_t = 0
        end = len(keys) // 8
        while at < end:
            # A field's keys come in runs, whose sums can stay in registers.
            field: cython.uint = numbers[at] & 15
            start = at
            mass: cython.double = 0
            lean: cython.double = 0
            unknown: cython.int = 0
            while at < end and numbers[at] & 15 == field:
                spam: cython.int = max(0, counts[2 * at] - less_spam)
                ham: cython.int = max(0, counts[2 * at + 1] - less_ham)
                known: cython.int = spam + ham >= token_weights._min_count
                half = token_weights._half_weight(spam * known, ham * known)
                mass += half * half
                lean += half * fabs(half)
                unknown += 1 - known
                at += 1
            self._sums[3 * field] += (mass + lean) / 2
            self._sums[3 * field + 1] += (mass - lean) / 2
            self._sums[3 * field + 2] += unknown
            self._tokens[field] += at - start
            self._starts[field], self._ends[field] = start, at
            self.known += (at - start - unknown) * (field < HIDDEN)

    def measures(self) -> list[float]:
        return [log1p(self._sums[at] / KNEE) for at in range(3 * FIELDS)]

    def weighed(self, weights: tuple[float, ...]) -> list[float]:
        """For each field, its measures times their weights."""
        fields = []
        for field in range(FIELDS):
            total: cython.double = 0
            for at in range(3 * field, 3 * field + 3):
                if self._sums[at]:
                    total += cython.cast(cython.double, weights[at]) * log1p(self._sums[at] / KNEE)
            fields.append(total)
        return fields

    def stretch(self, field: cython.int) -> tuple[float, float, float, float]:
        """The three measures of a field's spammiest stretch of tokens, and the ham mass outside it."""
        field &= 15
        at: cython.int
        start: cython.int = self._starts[field]
        best_start: cython.int = 0
        best_end: cython.int = 0
        worth: cython.double = 0
        best: cython.double = 0
        token = cython.declare("double[3]")
        for at in range(self._starts[field], self._ends[field]):
            self._measure(at, token)
            worth += token[0] - STRETCH_HAM * token[1] + STRETCH_UNKNOWN * token[2]
            if worth > best:
                best, best_start, best_end = worth, start, at + 1
            # A stretch that has come to count for nothing starts afresh.
            start = start if worth > 0 else at + 1
            worth = max(worth, 0)
        found = cython.declare("double[3]", [0, 0, 0])
        for at in range(best_start, best_end):
            self._measure(at, token)
            for measure in range(3):
                found[measure] += token[measure]
        outside = max(0, self._sums[3 * field + 1] - found[1])
        return log1p(found[0] / KNEE), log1p(found[1] / KNEE), log1p(found[2] / KNEE), log1p(outside / KNEE)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _measure(self, at: cython.int, token: cython.p_double) -> cython.void:
        """What one token adds to each of the MEASURES."""
        counts = cython.cast(cython.p_int, cython.cast(cython.p_char, self._totals)) + 2 * at
        known: cython.int = counts[0] + counts[1] >= self._token_weights._min_count
        half = self._token_weights._half_weight(counts[0] * known, counts[1] * known)
        token[0], token[1] = half * (half + fabs(half)) / 2, half * (half - fabs(half)) / 2
        token[2] = 1 - known

    def known_share(self, field: cython.int) -> float:
        """The share of a field's tokens that were seen before; near 1 if there are too few to tell."""
        return float(1 - self._sums[3 * (field & 15) + 2] / (self._tokens[field & 15] + 2))

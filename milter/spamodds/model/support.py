# cython: infer_types=True, wraparound=False, cdivision=True
"""Measure whether a high score rests on evidence of spam, or only on distance from the site's ham.

A token that only spam has had looks spammy, even if it is just a word of another language, or a header of
a mail program that the site's correspondents do not use.
"""

import cython

from spamodds.field import FIELD_MASK, Field

MASK = cython.declare(cython.uint, FIELD_MASK)
WORD = cython.declare(cython.uint, Field.WORD)
PAIR = cython.declare(cython.uint, Field.PAIR)
HEADER = cython.declare(cython.uint, Field.HEADER)
STRUCTURE = cython.declare(cython.uint, Field.STRUCTURE)

# A word is common in ham if this share of the ham has it. One stray message does not teach a language.
COMMON_IN_HAM = cython.declare(cython.double, 0.01)
# A word is typical of spam if several spam had it, and it is this many times as frequent there as in ham.
TYPICAL_RATIO = cython.declare(cython.double, 4.0)

_Tallies = cython.struct(
    words=cython.int,
    known_words=cython.int,
    common=cython.int,
    typical=cython.int,
    pairs=cython.int,
    in_no_spam=cython.int,
    in_one_spam=cython.int,
    known_format=cython.int,
    format_in_ham=cython.int,
)


@cython.final
@cython.cclass
class Support:
    """Shares of a message's tokens. `discount` is taken off every spam count."""

    # Of the known words, those that are common in ham.
    language = cython.declare(cython.double, visibility="readonly")
    # Of the known header and structure tokens, those that some ham has had.
    format = cython.declare(cython.double, visibility="readonly")
    # Of all words, those that are typical of spam.
    typical = cython.declare(cython.double, visibility="readonly")
    # Of all pairs, those that no spam has had, and those that exactly one has had.
    pairs_in_no_spam = cython.declare(cython.double, visibility="readonly")
    pairs_in_one_spam = cython.declare(cython.double, visibility="readonly")

    def __init__(
        self, keys: bytes, totals: bytearray, all_spam: cython.int, all_ham: cython.int, discount: cython.int
    ) -> None:
        if len(totals) != len(keys):
            raise ValueError("totals must be as long as keys")
        numbers = cython.cast(cython.p_ulonglong, cython.cast(cython.p_char, keys))
        counts = cython.cast(cython.p_int, cython.cast(cython.p_char, totals))
        common_from: cython.double = max(1.0, COMMON_IN_HAM * all_ham)
        typical_from: cython.double = TYPICAL_RATIO * all_spam / max(1, all_ham)
        count = cython.declare(_Tallies, _Tallies(0, 0, 0, 0, 0, 0, 0, 0, 0))
        at: cython.Py_ssize_t
        for at in range(len(keys) // 8):
            field: cython.uint = numbers[at] & MASK
            spam: cython.int = counts[2 * at] - discount
            ham: cython.int = counts[2 * at + 1]
            if field == WORD:
                count.words += 1
                count.known_words += (spam > 0) | (ham > 0)
                count.common += ham >= common_from
                count.typical += (spam > 1) & (spam > typical_from * ham)
            elif field == PAIR:
                count.pairs += 1
                count.in_no_spam += spam <= 0
                count.in_one_spam += spam == 1
            elif (field == HEADER) | (field == STRUCTURE):
                count.known_format += (spam > 0) | (ham > 0)
                count.format_in_ham += ham > 0
        # The added constants keep a few tokens from making a large share.
        self.language = count.common / (count.known_words + 1.0)
        self.format = (count.format_in_ham + 1.0) / (count.known_format + 1.0)
        self.typical = count.typical / (count.words + 5.0)
        self.pairs_in_no_spam = count.in_no_spam / (count.pairs + 2.0)
        self.pairs_in_one_spam = count.in_one_spam / (count.pairs + 2.0)

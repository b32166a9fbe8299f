# cython: infer_types=True, wraparound=False
"""Tell from its fingerprints whether a message is a copy of learned mail. See `tokens.fingerprints`."""

import cython

from spamodds.field import FIELD_MASK, FINGERPRINT_SHIFT, Field, Fingerprint

MASK = cython.declare(cython.uint, FIELD_MASK)
COPY = cython.declare(cython.uint, Field.COPY)
SHIFT = cython.declare(cython.uint, FINGERPRINT_SHIFT)
LOOSE = cython.declare(cython.uint, Fingerprint.LOOSE)
STRICT = cython.declare(cython.uint, Fingerprint.STRICT)

# One matching fingerprint may be chance. Two loose ones count half.
STRICT_MATCHES = cython.declare(cython.int, 2)
# A doubted report teaches no loose fingerprints. Its copies have this share of its strict ones, which one
# more word leaves, so that it does not condemn a whole series of similar notices.
CLOSE_SHARE = 0.66


@cython.final
@cython.cclass
class Copies:
    # From 1 for a copy of spam, through 0 for no copy, to -1 for a copy of ham.
    lean = cython.declare(cython.double, visibility="readonly")
    # The most learned spam that share any one loose fingerprint.
    similar_spam = cython.declare(cython.int, visibility="readonly")

    def __init__(self, keys: bytes, totals: bytearray) -> None:
        if len(totals) != len(keys):
            raise ValueError("totals must be as long as keys")
        numbers = cython.cast(cython.p_ulonglong, cython.cast(cython.p_char, keys))
        counts = cython.cast(cython.p_int, cython.cast(cython.p_char, totals))
        loose: cython.int = 0
        strict: cython.int = 0
        strict_spam: cython.int = 0
        strict_ham: cython.int = 0
        # Where a spam and a ham are both copies, the fingerprints in which they differ show the closer one.
        closer_to_spam: cython.int = 0
        at: cython.Py_ssize_t = len(keys) // 8 - 1
        # The fingerprints are a message's last keys.
        while at >= 0 and numbers[at] & MASK == COPY:
            kind: cython.uint = numbers[at] >> SHIFT & 3
            spam, ham = max(0, counts[2 * at]), max(0, counts[2 * at + 1])
            at -= 1
            if kind == LOOSE:
                loose += (spam > 0 and ham == 0) - (ham > 0 and ham >= spam)
                self.similar_spam = max(self.similar_spam, spam)
                continue
            closer_to_spam += (spam > ham) - (ham > spam)
            strict += kind == STRICT
            strict_spam += kind == STRICT and spam > 0
            strict_ham += kind == STRICT and ham > 0
        if strict_ham >= STRICT_MATCHES and closer_to_spam <= 0:
            self.lean = -1
        elif closer_to_spam > 0 and strict_spam >= max(
            STRICT_MATCHES, 0 if self.similar_spam else CLOSE_SHARE * strict
        ):
            self.lean = 1
        else:
            self.lean = min(1, max(0, loose - 1) / 2)

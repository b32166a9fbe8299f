# cython: infer_types=True, wraparound=False, cdivision=True
"""Fingerprints: tokens that a message shares with its copies. `model.copies` compares them.

Taking a message for a copy of spam only gets it tagged, so loose fingerprints will do. Taking it for a copy
of ham lets it through, and anyone can imitate a ham, so that needs strict ones.
"""

import cython
from cython.cimports.spamodds.tokens.bag import Bag

from spamodds.field import FIELD_MASK, Field, Fingerprint
from spamodds.tokens.bag import key

MASK = cython.declare(cython.uint, FIELD_MASK)
WORD = cython.declare(cython.uint, Field.WORD)
PAIR = cython.declare(cython.uint, Field.PAIR)
LINK = cython.declare(cython.uint, Field.LINK)
STRUCTURE = cython.declare(cython.uint, Field.STRUCTURE)
HIDDEN = cython.declare(cython.uint, Field.HIDDEN)
LOOSE = cython.declare(cython.int, Fingerprint.LOOSE)
STRICT = cython.declare(cython.int, Fingerprint.STRICT)
LINKS = cython.declare(cython.int, Fingerprint.LINKS)
MIX = cython.declare(cython.ulonglong, 0xBF58476D1CE4E5B9)

# The loose fingerprints are a banded MinHash of the words and pairs.
BANDS = cython.declare(cython.const[cython.int], 6)
LOOSE_BINS = cython.declare(cython.const[cython.int], 36)
# Many unrelated messages share a text with fewer distinct words than this.
SHORT_WORDS = cython.declare(cython.int, 16)
# Each strict fingerprint is a checksum of the words in three of these bins. Three changed words leave at
# least three of them, and a new sentence hardly any, however long the message is.
STRICT_BINS = cython.declare(cython.const[cython.int], 12)
MIN_STRICT_WORDS = cython.declare(cython.int, 4)


def add_fingerprints(bag: Bag, sender: bytes, details: list[bytes]) -> None:
    """Call this last. A strict copy has the same `details`, such as the hosts of its links.

    What follows the @ in `sender` must agree even for a loose copy.
    """
    held: bytes = bag.keys()
    keys = cython.cast(cython.p_ulonglong, cython.cast(cython.p_char, held))
    winners = cython.declare("unsigned long long[36]", [0] * 36)
    sums = cython.declare("unsigned long long[12]", [0] * 12)
    sizes = cython.declare("int[12]", [0] * 12)
    # All but the words and link paths: the sender, the details, the structure, and whether text is hidden.
    frame: cython.ulonglong = key(0, b"\0".join([sender, *details]))
    links: cython.ulonglong = 0
    text: cython.ulonglong = 0
    words: cython.int = 0
    hidden: cython.int = 0
    place: cython.int
    at: cython.Py_ssize_t
    for at in range(len(held) // 8):
        field: cython.uint = keys[at] & MASK
        if PAIR < field < LINK:
            continue
        if field <= PAIR:
            # Each key competes in one bin, which is as good as hashing it once for every bin.
            place = _bin(keys[at], LOOSE_BINS)
            winners[place] = max(winners[place], keys[at])
        if field == LINK:
            links += keys[at]
        elif field == STRUCTURE:
            frame += keys[at]
        elif field != PAIR:
            place = _bin(keys[at], STRICT_BINS)
            sums[place] += keys[at]
            text += keys[at]
            sizes[place] += field == WORD
            words += field == WORD
            hidden |= field == HIDDEN
    frame = (frame + hidden) * MIX

    if words >= SHORT_WORDS:
        _add_loose(bag, winners, key(0, sender.partition(b"@")[2]), LOOSE_BINS // BANDS)
    else:
        # One changed word is much of a short text, so fewer bins must agree.
        _add_loose(bag, winners, frame, 3)
        # It may fill no strict fingerprint below. These two match only the very same words and links.
        bag.fingerprint(STRICT, frame + links + text)
        bag.fingerprint(STRICT, frame + links + text + 1)
    for place in range(STRICT_BINS):
        second, third = (place + 1) % STRICT_BINS, (place + 3) % STRICT_BINS
        if sizes[place] + sizes[second] + sizes[third] >= MIN_STRICT_WORDS:
            bag.fingerprint(STRICT, (frame + place) * MIX + sums[place] + sums[second] + sums[third])
    if links:
        bag.fingerprint(LINKS, frame + links)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _bin(token: cython.ulonglong, bins: cython.int) -> cython.int:
    return (token >> 5 & 0xFFFF) * bins >> 16


@cython.cfunc
def _add_loose(bag: Bag, winners: cython.p_ulonglong, salt: cython.ulonglong, rows: cython.int) -> None:
    band: cython.int
    for band in range(BANDS):
        state: cython.ulonglong = salt + band
        start: cython.int = band * LOOSE_BINS // BANDS
        for row in range(start, start + rows):
            # An empty bin borrows from the next, or all short texts would look alike.
            place: cython.int = row
            while not winners[place % LOOSE_BINS] and place < row + LOOSE_BINS:
                place += 1
            state = (state ^ winners[place % LOOSE_BINS]) * MIX
        bag.fingerprint(LOOSE, state)

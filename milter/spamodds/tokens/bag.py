# cython: infer_types=True, wraparound=False, cdivision=True
"""Cut folded text into tokens and collect their distinct keys, making no object for any of them."""

import os

import cython
from cython.cimports.libc.stdlib import calloc, free, malloc


MAX_TOKENS = cython.declare(cython.Py_ssize_t, 24_000)
SLOT_BITS = cython.declare(cython.int, 15)
MAX_WORD_BYTES = cython.declare(cython.Py_ssize_t, 40)
MAX_SHAPE_BYTES = cython.declare(cython.Py_ssize_t, 20)

# FNV-1a over a token's bytes, then one round of SplitMix64 to spread them.
BASIS = cython.declare(cython.ulonglong, 0xCBF29CE484222325)
PRIME = cython.declare(cython.ulonglong, 0x100000001B3)
SPREAD = cython.declare(cython.ulonglong, 0xBF58476D1CE4E5B9)
# Unknown to senders, who could otherwise choose words that all want one slot.
SECRET = cython.declare(cython.ulonglong, int.from_bytes(os.urandom(8)) | 1)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _key(field: cython.int, state: cython.ulonglong) -> cython.ulonglong:
    state = (state ^ state >> 29) + field
    state *= SPREAD
    state = (state ^ state >> 32) * SPREAD
    # Bit 4 is always set, so that no key is zero.
    return state >> 5 << 5 | 16 | field


@cython.cfunc
@cython.exceptval(check=False)
def _hashed(text: bytes) -> cython.ulonglong:
    byte: cython.uchar
    state: cython.ulonglong = BASIS
    for byte in text:
        state = (state ^ byte) * PRIME
    return state


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _in_word(byte: cython.uchar) -> cython.bint:
    return 97 <= byte <= 122 or 48 <= byte <= 57 or byte >= 128


def key(field: int, text: bytes) -> int:
    """The key of a word, or of any token that is added whole."""
    return _key(field, _hashed(text))


@cython.final
@cython.cclass
class Bag:
    """The distinct tokens of one message, in the order found."""

    overflowed = cython.declare(cython.bint, visibility="readonly")
    # The text of each key, if asked for.
    texts = cython.declare(list[bytes], visibility="readonly")
    _readable: cython.bint
    _keys: cython.p_ulonglong
    _slots: cython.p_ushort
    _count: cython.Py_ssize_t

    def __init__(self, readable: bool = False) -> None:
        self.texts, self._readable = [], readable
        self._keys = cython.cast(cython.p_ulonglong, malloc(8 * MAX_TOKENS))
        self._slots = cython.cast(cython.p_ushort, calloc(1 << SLOT_BITS, 2))
        if not self._keys or not self._slots:
            raise MemoryError

    def __dealloc__(self) -> None:
        free(self._keys)
        free(self._slots)

    def keys(self) -> bytes:
        return bytes(cython.cast(cython.p_char, self._keys)[: 8 * self._count])

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _add(self, key: cython.ulonglong) -> cython.bint:
        """Collect a key, and say whether its text is now due."""
        slot: cython.size_t = key * SECRET >> 64 - SLOT_BITS
        while self._slots[slot]:
            if self._keys[self._slots[slot] - 1] == key:
                return False
            slot = (slot + 1) & ((1 << SLOT_BITS) - 1)
        if self._count == MAX_TOKENS:
            self.overflowed = True
            return False
        self._keys[self._count] = key
        self._count += 1
        self._slots[slot] = self._count
        return self._readable

    @cython.ccall
    def token(self, field: cython.int, text: bytes) -> None:
        if self._add(_key(field, _hashed(text))):
            self.texts.append(text)

    @cython.ccall
    def words(self, field: cython.int, prefix: bytes, text: bytes, most: cython.Py_ssize_t) -> None:
        """The first words of a text, each behind the prefix."""
        at: cython.Py_ssize_t = 0
        end, seed = len(text), _hashed(prefix)
        while at < end and most > 0:
            if not _in_word(text[at]):
                at += 1
                continue
            start, state = at, seed
            while at < end and _in_word(text[at]):
                state = (state ^ text[at]) * PRIME
                at += 1
            most -= 1
            if at - start <= MAX_WORD_BYTES and self._add(_key(field, state)):
                self.texts.append(prefix + text[start:at])

    def pairs(self, field: cython.int, text: bytes, most: cython.Py_ssize_t) -> None:
        """Each two neighbours among the first words."""
        at: cython.Py_ssize_t = 0
        before: cython.ulonglong = 0
        before_text = b""
        end = len(text)
        while at < end and most > 0:
            if not _in_word(text[at]):
                at += 1
                continue
            start = at
            state: cython.ulonglong = BASIS
            while at < end and _in_word(text[at]):
                state = (state ^ text[at]) * PRIME
                at += 1
            most -= 1
            if before and self._add(_key(field, before * SPREAD + state)):
                self.texts.append(before_text + b" " + text[start:at])
            before = state
            if self._readable:
                before_text = text[start:at]

    def grams(self, field: cython.int, size: cython.int, text: bytes, most: cython.Py_ssize_t) -> None:
        """Each run of `size` among the first bytes."""
        window: cython.ulonglong = 0
        mask = (cython.cast(cython.ulonglong, 1) << 8 * size) - 1
        for at in range(min(len(text), most)):
            window = (window << 8 | text[at]) & mask
            if at >= size - 1 and self._add(_key(field, window)):
                self.texts.append(text[at - size + 1 : at + 1])

    def fingerprints(self, field: cython.int, salt: bytes) -> None:
        """Six tokens, most of which a near copy of all the tokens so far would share (banded MinHash)."""
        winners = cython.declare(cython.ulonglong[36], [0] * 36)
        for at in range(self._count):
            # Each key competes in one of 36 bins, which is as good as hashing it 36 times.
            place: cython.long = (self._keys[at] >> 5 & 0xFFFF) * 36 >> 16
            winners[place] = max(winners[place], self._keys[at])
        for band in range(6 if self._count else 0):
            state = _hashed(salt) + band
            for place in range(6 * band, 6 * band + 6):
                # An empty bin borrows from the next, or all short texts would look alike.
                while not winners[place % 36]:
                    place += 1
                state = (state ^ winners[place % 36]) * SPREAD
            if self._add(_key(field, state)):
                self.texts.append(b"%016x" % state)

    def shapes(self, field: cython.int, text: bytes, most: cython.Py_ssize_t) -> None:
        """What has digits or an @, with 9 for each digit and `a` for each run of letters."""
        at: cython.Py_ssize_t = 0
        byte: cython.uchar
        end = len(text)
        shape = bytearray(MAX_SHAPE_BYTES)
        while at < end and most > 0:
            if not (48 <= text[at] <= 57 or text[at] == 64):
                at += 1
                continue
            while at > 0 and text[at - 1] != 32:
                at -= 1
            size: cython.Py_ssize_t = 0
            state: cython.ulonglong = BASIS
            while at < end and text[at] != 32:
                byte = text[at]
                byte = 57 if 48 <= byte <= 57 else 97 if _in_word(byte) else byte
                if size < MAX_SHAPE_BYTES and not (byte == 97 and size and shape[size - 1] == 97):
                    shape[size] = byte
                    state = (state ^ byte) * PRIME
                    size += 1
                at += 1
            most -= 1
            if self._add(_key(field, state)):
                self.texts.append(bytes(shape[:size]))

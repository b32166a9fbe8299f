# cython: infer_types=True, wraparound=False, cdivision=True
"""Cut folded text into tokens and collect their distinct keys, making no object for any of them."""

import os
from typing import TYPE_CHECKING

import cython
from cython.cimports.libc.stdlib import calloc, free, malloc
from cython.cimports.spamodds.mail.ascii import is_digit

from spamodds.field import FINGERPRINT_SHIFT, Field

MAX_TOKENS = cython.declare(cython.Py_ssize_t, 24_000)
SLOT_BITS = cython.declare(cython.int, 15)
assert MAX_TOKENS < 1 << SLOT_BITS, "the search for a key ends only at a free slot"
assert MAX_TOKENS < 1 << 16, "a slot holds a key's place in an unsigned short"
MAX_WORD_BYTES = cython.declare(cython.Py_ssize_t, 40)
MAX_SHAPE_BYTES = cython.declare(cython.Py_ssize_t, 20)
COPY = cython.declare(cython.int, Field.COPY)
KIND_SHIFT = cython.declare(cython.int, FINGERPRINT_SHIFT)

# What words are made of, in lower case; 0 for all else.
LETTERS = cython.declare(
    bytes, bytes(byte * (byte > 127 or chr(byte).isalnum()) for byte in range(256)).lower()
)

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


Word = cython.struct(start=cython.Py_ssize_t, end=cython.Py_ssize_t, state=cython.ulonglong)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _next_word(text: bytes, state: cython.ulonglong, word: cython.pointer[Word]) -> cython.bint:  # type: ignore[valid-type]
    """Move on to the next word and hash it, or say that there is none."""
    data, letters = cython.cast(cython.p_uchar, text), cython.cast(cython.p_uchar, LETTERS)
    at: cython.Py_ssize_t = word.end
    end = len(text)
    while at < end and not letters[data[at]]:
        at += 1
    word.start = start = at
    # Python ends its bytes with a zero, which is no letter.
    while letter := letters[data[at]]:
        state = (state ^ letter) * PRIME
        at += 1
    word.end, word.state = at, state
    return start < at


def key(field: int, text: bytes) -> int:
    """The key of a word, or of any token that is added whole."""
    return _key(field, _hashed(text))


class Bag:
    """The distinct tokens of one message, in the order found."""

    if TYPE_CHECKING:
        # Declared in bag.pxd. The text of each key is kept only if asked for.
        texts: list[bytes]
        _readable: bool
        _keys: cython.p_ulonglong
        _slots: cython.p_ushort
        _count: int

    def __init__(self, readable: bool = False) -> None:
        self.texts, self._readable = [], readable
        self._keys = cython.cast(cython.p_ulonglong, malloc(8 * (MAX_TOKENS + 2)))
        self._slots = cython.cast(cython.p_ushort, calloc(1 << SLOT_BITS, 2))
        if not self._keys or not self._slots:
            raise MemoryError

    def __dealloc__(self) -> None:
        free(self._keys)
        free(self._slots)

    def keys(self) -> bytes:
        return bytes(cython.cast(cython.p_char, self._keys + 1)[: 8 * self._count])

    def size(self) -> int:
        """How many bytes the keys take so far."""
        return 8 * self._count

    def is_full(self) -> bool:
        return self._count == MAX_TOKENS

    def _add(self, key: cython.ulonglong) -> cython.bint:
        """Collect a key, and say whether its text is now due."""
        keys, slots = self._keys, self._slots
        slot: cython.size_t = key * SECRET >> 64 - SLOT_BITS
        # A free slot holds 0, and the key stands at 0 too, so only a collision takes a branch.
        keys[0] = key
        while keys[slots[slot]] != key:
            slot = (slot + 1) & ((1 << SLOT_BITS) - 1)
        new: cython.bint = (slots[slot] == 0) & (self._count < MAX_TOKENS)
        keys[self._count + 1] = key
        self._count += new
        slots[slot] |= self._count * new
        return self._readable & new

    def token(self, field: cython.int, text: bytes) -> None:
        if self._add(_key(field, _hashed(text))):
            self.texts.append(text)

    def words(self, field: cython.int, prefix: bytes, text: bytes, most: cython.Py_ssize_t) -> cython.bint:
        """The first new words of a text, each behind the prefix. Says whether there was room for more."""
        word = cython.declare(Word, Word(0, 0, 0))
        seed = _hashed(prefix)
        last = self._count + most
        while self._count < last and _next_word(text, seed, cython.address(word)):
            if word.end - word.start <= MAX_WORD_BYTES and self._add(_key(field, word.state)):
                self.texts.append(prefix + text[word.start : word.end].lower())
        return self._count < last

    def pairs(self, field: cython.int, text: bytes, most: cython.Py_ssize_t) -> None:
        """Each two neighbours among the first words."""
        word = cython.declare(Word, Word(0, 0, 0))
        _next_word(text, BASIS, cython.address(word))
        before = word
        while most > 1 and _next_word(text, BASIS, cython.address(word)):
            most -= 1
            if self._add(_key(field, before.state * SPREAD + word.state)):
                self.texts.append(text[before.start : before.end] + b" " + text[word.start : word.end])
            before = word

    def grams(self, field: cython.int, size: cython.int, text: bytes, most: cython.Py_ssize_t) -> None:
        """Each run of `size` among the first bytes."""
        window: cython.ulonglong = 0
        mask = (cython.cast(cython.ulonglong, 1) << 8 * size) - 1
        for at in range(min(len(text), most)):
            window = (window << 8 | text[at]) & mask
            if at >= size - 1 and self._add(_key(field, window)):
                self.texts.append(text[at - size + 1 : at + 1])

    def fingerprint(self, kind: cython.int, state: cython.ulonglong) -> None:
        """A token of the field `copy`, whose key also shows its `Fingerprint` kind."""
        if self._add(_key(COPY, state) >> KIND_SHIFT + 2 << KIND_SHIFT + 2 | kind << KIND_SHIFT | 16 | COPY):
            self.texts.append(b"%016x" % state)

    def shapes(self, field: cython.int, text: bytes, most: cython.Py_ssize_t) -> None:
        """What has digits or an @, with 9 for each digit and `a` for each run of letters."""
        at: cython.Py_ssize_t = 0
        byte: cython.uchar
        end = len(text)
        shape = bytearray(MAX_SHAPE_BYTES)
        while at < end and most > 0:
            byte = text[at]
            if not is_digit(byte) | (byte == ord("@")):
                at += 1
                continue
            while at > 0 and text[at - 1] != ord(" "):
                at -= 1
            size: cython.Py_ssize_t = 0
            state: cython.ulonglong = BASIS
            while at < end and text[at] != ord(" "):
                byte = text[at]
                byte = ord("9") if is_digit(byte) else ord("a") if LETTERS[byte] else byte
                if size < MAX_SHAPE_BYTES and not (byte == ord("a") and size and shape[size - 1] == ord("a")):
                    shape[size] = byte
                    state = (state ^ byte) * PRIME
                    size += 1
                at += 1
            most -= 1
            if self._add(_key(field, state)):
                self.texts.append(bytes(shape[:size]))

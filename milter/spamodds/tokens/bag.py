# cython: infer_types=True, wraparound=False, cdivision=True
"""Cut folded text into tokens and collect their distinct keys, making no object for any of them."""

import os
from typing import TYPE_CHECKING

import cython
from cython.cimports.libc.stdlib import calloc, free, malloc, realloc
from cython.cimports.spamodds.mail.ascii import is_digit
from cython.cimports.spamodds.tokens.structs import Word

from spamodds.field import FINGERPRINT_SHIFT, Field

MAX_TOKENS = cython.declare(cython.const[cython.Py_ssize_t], 24_000)
# Few messages need the larger table, and it takes time to clear.
FIRST_SLOT_BITS = cython.declare(cython.const[cython.int], 13)
MOST_SLOT_BITS = cython.declare(cython.const[cython.int], 15)
assert MAX_TOKENS < 1 << MOST_SLOT_BITS, "the search for a key ends only at a free slot"
MAX_WORD_BYTES = cython.declare(cython.const[cython.Py_ssize_t], 40)
MAX_SHAPE_BYTES = cython.declare(cython.Py_ssize_t, 20)
COPY = cython.declare(cython.int, Field.COPY)
KIND_SHIFT = cython.declare(cython.int, FINGERPRINT_SHIFT)

# What words are made of, in lower case; 0 for all else.
LETTERS = cython.declare(
    bytes, bytes(byte * (byte > 127 or chr(byte).isalnum()) for byte in range(256)).lower()
)

# FNV-1a over a token's bytes, then one round of SplitMix64 to spread them.
BASIS = cython.declare(cython.ulonglong, 0xCBF29CE484222325)
PRIME = cython.declare(cython.const[cython.ulonglong], 0x100000001B3)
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
def _spelling(word: cython.pointer[Word], text: bytes) -> bytes:
    return text[word.end - word.size : word.end]


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _has_digit_or_at(data: cython.p_uchar) -> cython.uchar:
    """In 16 bytes, which the compiler tests at once."""
    found: cython.uchar = 0
    at: cython.Py_ssize_t
    for at in range(16):
        found |= is_digit(data[at]) | (data[at] == ord("@"))
    return found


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
        _count: int
        _slots: cython.p_ulonglong
        _slot_bits: int
        _words: cython.pointer[Word]
        _word_count: int
        _split_text: bytes | None

    def __init__(self, readable: bool = False) -> None:
        self.texts, self._readable = [], readable
        self._keys = cython.cast(cython.p_ulonglong, malloc(8 * (MAX_TOKENS + 1)))
        if not self._keys:
            raise MemoryError
        self._make_slots(FIRST_SLOT_BITS)

    def __dealloc__(self) -> None:
        free(self._keys)
        free(self._slots)
        free(self._words)

    def keys(self) -> bytes:
        return bytes(cython.cast(cython.p_char, self._keys)[: 8 * self._count])

    def size(self) -> int:
        """How many bytes the keys take so far."""
        return 8 * self._count

    def is_full(self) -> bool:
        return self._count == MAX_TOKENS

    def _make_slots(self, bits: cython.int) -> cython.int:
        slots = cython.cast(cython.p_ulonglong, calloc(1 << bits, 8))
        if not slots:
            raise MemoryError
        free(self._slots)
        count: cython.Py_ssize_t = self._count
        self._slots, self._slot_bits, self._count = slots, bits, 0
        for key in self._keys[:count]:
            self._add(key)
        return 0

    def _reserve(self, more: cython.Py_ssize_t) -> cython.int:
        """Call this before adding keys."""
        if self._slot_bits < MOST_SLOT_BITS and 4 * (self._count + more) > 3 << self._slot_bits:
            self._make_slots(MOST_SLOT_BITS)
        return 0

    def _add(self, key: cython.ulonglong) -> cython.bint:
        """Collect a key, and say whether its text is now due."""
        if self._count == MAX_TOKENS:
            return False
        slots = self._slots
        slot: cython.size_t = key * SECRET >> 64 - self._slot_bits
        # One test for a slot that is free or has the key, so that only a collision takes a branch.
        while min(slots[slot], slots[slot] ^ key):
            slot = (slot + 1) & ((1 << self._slot_bits) - 1)
        new: cython.bint = slots[slot] == 0
        slots[slot] = self._keys[self._count] = key
        self._count += new
        return self._readable & new

    def _split(self, prefix: bytes, text: bytes) -> cython.int:
        """Find and hash the words. There is no branch at the end of a word, which would be mispredicted."""
        end = len(text)
        room = realloc(self._words, (end // 2 + 2) * cython.sizeof(Word))
        words: cython.pointer[Word] = cython.cast(cython.pointer[Word], room)
        if not words:
            raise MemoryError
        self._words = words
        self._split_text = None if prefix else text
        data, letters = cython.cast(cython.p_uchar, text), cython.cast(cython.p_uchar, LETTERS)
        seed = state = _hashed(prefix)
        size: cython.int = 0
        # Python ends its bytes with a zero, which is no letter.
        for at in range(end + 1):
            letter: cython.uchar = letters[data[at]]
            words[0] = Word(state, at, size)
            words += (letter == 0) & (size > 0)
            inside: cython.ulonglong = -cython.cast(cython.ulonglong, letter != 0)
            state = (state ^ letter) * (PRIME & inside) | seed & ~inside
            size = (size + 1) & inside
        self._word_count = words - self._words
        return 0

    def token(self, field: cython.int, text: bytes) -> None:
        self._reserve(1)
        if self._add(_key(field, _hashed(text))):
            self.texts.append(text)

    def words(self, field: cython.int, prefix: bytes, text: bytes, most: cython.Py_ssize_t) -> cython.bint:
        """The first new words of a text, each behind the prefix. Says whether there was room for more."""
        self._split(prefix, text)
        self._reserve(min(most, self._word_count))
        last = self._count + most
        for at in range(self._word_count):
            word = self._words + at
            if self._count >= last:
                break
            if word.size <= MAX_WORD_BYTES and self._add(_key(field, word.state)):
                self.texts.append(prefix + _spelling(word, text).lower())
        return self._count < last

    def pairs(self, field: cython.int, text: bytes, most: cython.Py_ssize_t) -> None:
        """Each two neighbours among the first words."""
        if text is not self._split_text:
            self._split(b"", text)
        most = min(most, self._word_count)
        self._reserve(most)
        for at in range(1, most):
            before, word = self._words + (at - 1), self._words + at
            if self._add(_key(field, before.state * SPREAD + word.state)):
                self.texts.append(_spelling(before, text) + b" " + _spelling(word, text))

    def grams(self, field: cython.int, size: cython.int, text: bytes, most: cython.Py_ssize_t) -> None:
        """Each run of `size` among the first bytes."""
        data = cython.cast(cython.p_uchar, text)
        window: cython.ulonglong = 0
        mask = (cython.cast(cython.ulonglong, 1) << 8 * size) - 1
        most = min(most, len(text))
        self._reserve(most)
        for at in range(most):
            window = (window << 8 | data[at]) & mask
            if at >= size - 1 and self._add(_key(field, window)):
                self.texts.append(text[at - size + 1 : at + 1])

    def fingerprint(self, kind: cython.int, state: cython.ulonglong) -> None:
        """A token of the field `copy`, whose key also shows its `Fingerprint` kind."""
        self._reserve(1)
        if self._add(_key(COPY, state) >> KIND_SHIFT + 2 << KIND_SHIFT + 2 | kind << KIND_SHIFT | 16 | COPY):
            self.texts.append(b"%016x" % state)

    def shapes(self, field: cython.int, text: bytes, most: cython.Py_ssize_t) -> None:
        """What has digits or an @, with 9 for each digit and `a` for each run of letters."""
        at: cython.Py_ssize_t = 0
        byte: cython.uchar
        end = len(text)
        shape = cython.declare("char[20]")
        self._reserve(most)
        while at < end and most > 0:
            if at + 16 <= end and not _has_digit_or_at(cython.cast(cython.p_uchar, text) + at):
                at += 16
                continue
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

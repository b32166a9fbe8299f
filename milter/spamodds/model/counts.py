# cython: infer_types=True, wraparound=False, cdivision=True
"""How many spam and how many ham messages had each token.

The table is open-addressed with linear probing, in one flat buffer that can be mapped from a file.
A slot is 16 bytes: the key, then the spam and the ham count. Key 0 marks a free slot.
"""

from __future__ import annotations

import mmap
from contextlib import suppress
from typing import Any

import cython
from cython.cimports.cpython.buffer import PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cython.cimports.libc.string import memcpy
from cython.cimports.spamodds.model.prefetch import prefetch

from spamodds.label import Label

SLOT_BYTES = 16
MIN_SLOTS = 64
MAX_LOAD = 0.6
# Past the cap, tokens are ranked by how often they were seen, up to RARE, and then by some bits of their key.
RARE = cython.declare(cython.int, 64)
LOTS = cython.declare(cython.int, 1024)
# How many keys ahead their slots are fetched.
AHEAD = cython.declare(cython.const[cython.int], 48)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _if_holds(slot: cython.p_ulonglong, key: cython.ulonglong) -> cython.ulonglong:
    """The slot's two counts if it is this key's, or else 0."""
    counts: cython.ulonglong = slot[1]
    return counts & -cython.cast(cython.ulonglong, slot[0] == key)


@cython.final
@cython.cclass
class Counts:
    """Counts are signed, so a table can also be the difference between two others."""

    spam = cython.declare(cython.longlong, visibility="readonly")
    ham = cython.declare(cython.longlong, visibility="readonly")
    tokens = cython.declare(cython.longlong, visibility="readonly")
    slots = cython.declare(memoryview, visibility="readonly")
    _keys: cython.p_ulonglong
    _numbers: cython.p_int
    _size: cython.ulonglong
    _room: cython.longlong

    def __init__(self, room: int = 0) -> None:
        self._allocate(room)

    @staticmethod
    def over(buffer: Any, *, spam: int, ham: int, tokens: int) -> Counts:
        """A table that reads the given slots in place."""
        counts: Counts = Counts.__new__(Counts)
        counts._adopt(memoryview(buffer))
        counts.spam, counts.ham, counts.tokens = spam, ham, tokens
        return counts

    @cython.cfunc
    def _allocate(self, room: int) -> None:
        # An anonymous mapping is aligned, and goes back to the system when it is dropped.
        size = max(MIN_SLOTS, int(room / MAX_LOAD / 4 + 2) * 4)
        self._adopt(memoryview(mmap.mmap(-1, size * SLOT_BYTES, flags=mmap.MAP_PRIVATE)))
        self._room = int(size * MAX_LOAD)
        self.tokens = 0

    @cython.cfunc
    def _adopt(self, slots: memoryview) -> None:
        view = cython.declare(cython.Py_buffer)
        if slots.nbytes < MIN_SLOTS * SLOT_BYTES:
            raise ValueError("too few slots for a table")
        if isinstance(slots.obj, mmap.mmap):
            # Lookups land anywhere, and with small pages each would miss the TLB.
            with suppress(OSError):
                slots.obj.madvise(mmap.MADV_HUGEPAGE)
        PyObject_GetBuffer(slots, cython.address(view), PyBUF_SIMPLE)
        self.slots, self._size = slots, view.len // 64 * 4
        self._keys = cython.cast(cython.p_ulonglong, view.buf)
        self._numbers = cython.cast(cython.p_int, view.buf)
        # The memoryview that we keep holds the memory in place.
        PyBuffer_Release(cython.address(view))

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _home(self, key: cython.ulonglong) -> cython.ulonglong:
        """The first of the four slots, one cache line, where the search for a key starts."""
        return (key >> 32) * self._size >> 34 << 2

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _find(self, key: cython.ulonglong) -> cython.ulonglong:
        """The key's slot, or the free one where it would go."""
        line = self._home(key)
        while True:
            # Slots fill from the left, so the one sought comes after all that hold other keys.
            keys = self._keys + 2 * line
            first: cython.int = (keys[0] != key) & (keys[0] != 0)
            second: cython.int = first & (keys[2] != key) & (keys[2] != 0)
            third: cython.int = second & (keys[4] != key) & (keys[4] != 0)
            if not third & (keys[6] != key) & (keys[6] != 0):
                return line + first + second + third
            line = line + 4 if line + 4 < self._size else 0

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _change(self, key: cython.ulonglong, spam: cython.int, ham: cython.int) -> cython.void:
        slot = self._find(key)
        self.tokens += not self._keys[2 * slot]
        self._keys[2 * slot] = key
        self._numbers[4 * slot + 2] += spam
        self._numbers[4 * slot + 3] += ham

    @cython.cfunc
    def _make_room(self, more: cython.longlong) -> None:
        """Grow before adding, and take a private copy of slots that are not ours."""
        if self.tokens + more > self._room:
            old = Counts.over(self.slots, spam=0, ham=0, tokens=self.tokens)
            self._allocate(max(self.tokens + more, self.tokens * 3 // 2))
            self._absorb(old)

    @cython.cfunc
    def _absorb(self, other: Counts) -> None:
        slot: cython.ulonglong
        for slot in range(other._size):
            if other._keys[2 * slot + 1]:
                self._change(
                    other._keys[2 * slot], other._numbers[4 * slot + 2], other._numbers[4 * slot + 3]
                )

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _look_ahead(
        self, keys: cython.p_ulonglong, at: cython.Py_ssize_t, count: cython.Py_ssize_t
    ) -> cython.void:
        """Start fetching a later key's slots, so that the cache misses overlap."""
        prefetch(self._keys + 2 * self._home(keys[min(at + AHEAD, count - 1)]))

    def add(self, keys: bytes, label: Label, times: cython.int = 1) -> None:
        """Count a message, or with `times=-1` take one away."""
        at: cython.Py_ssize_t
        count = len(keys) // 8
        spam: cython.int = times if label == Label.SPAM else 0
        self._make_room(count + 1)
        numbers = cython.cast(cython.p_ulonglong, cython.cast(cython.p_char, keys))
        for at in range(count):
            self._look_ahead(numbers, at, count)
            # A nearer key's line has arrived. If it is full, the search may go on into the next.
            line = self._keys + 2 * self._home(numbers[min(at + AHEAD // 2, count - 1)])
            prefetch(line + 8 * (line[6] != 0))
            self._change(numbers[at], spam, times - spam)
        self.spam += spam
        self.ham += times - spam

    def merge(self, other: Counts) -> None:
        self._make_room(other.tokens + 1)
        self._absorb(other)
        self.spam += other.spam
        self.ham += other.ham

    def __contains__(self, key: cython.ulonglong) -> bool:
        return bool(self._keys[2 * self._find(key)])

    def get(self, key: cython.ulonglong) -> tuple[int, int]:
        slot = self._find(key)
        return self._numbers[4 * slot + 2], self._numbers[4 * slot + 3]

    def gather(self, keys: bytes, totals: bytearray) -> None:
        """Add each key's spam and ham count to its pair of 32-bit integers in `totals`."""
        at: cython.Py_ssize_t
        if len(totals) != len(keys):
            raise ValueError("totals must be as long as keys")
        if self.tokens and keys:
            count = len(keys) // 8
            numbers = cython.cast(cython.p_ulonglong, cython.cast(cython.p_char, keys))
            sums = cython.cast(cython.p_int, cython.cast(cython.p_char, totals))
            for at in range(-AHEAD, 0):
                self._look_ahead(numbers, at, count)
            for at in range(0, count, 256):
                self._gather(numbers + at, min(256, count - at), count - at, sums + 2 * at)

    @cython.cfunc
    @cython.exceptval(check=False)
    def _gather(
        self, keys: cython.p_ulonglong, count: cython.int, left: cython.Py_ssize_t, sums: cython.p_int
    ) -> cython.void:
        """Most keys are settled in their first line, without a branch. The rest wait for their second."""
        waiting = cython.declare("int[257]")
        waiting_count: cython.int = 0
        found = cython.declare("int[2]")
        at: cython.int
        for at in range(count):
            self._look_ahead(keys, at, left)
            key, line = keys[at], self._keys + 2 * self._home(keys[at])
            both = _if_holds(line, key) | _if_holds(line + 2, key)
            both |= _if_holds(line + 4, key) | _if_holds(line + 6, key)
            memcpy(found, cython.address(both), 8)
            sums[2 * at] += found[0]
            sums[2 * at + 1] += found[1]
            goes_on: cython.int = (both == 0) & (line[6] != 0)
            prefetch(line + 8 * goes_on)
            waiting[waiting_count] = at
            waiting_count += goes_on
        for at in waiting[:waiting_count]:
            slot = self._find(keys[at])
            sums[2 * at] += self._numbers[4 * slot + 2]
            sums[2 * at + 1] += self._numbers[4 * slot + 3]

    def compacted(self, max_tokens: int, plus: Counts | None = None) -> Counts:
        """A tight table of the sum of two, without negative counts and, past the cap, the rarest tokens."""
        other: Counts = plus or Counts()
        ranks: cython.int = (RARE + 1) * LOTS
        buffer = bytearray(4 * ranks)
        histogram = cython.cast(cython.p_int, cython.cast(cython.p_char, buffer))
        self._scan(other, histogram, None, 0)
        lowest: cython.int = ranks
        kept: cython.longlong = 0
        most: cython.longlong = max_tokens
        while lowest > LOTS and kept + histogram[lowest - 1] <= most:
            lowest -= 1
            kept += histogram[lowest]
        result = Counts(kept)
        self._scan(other, histogram, result, lowest)
        result.spam, result.ham = self.spam + other.spam, self.ham + other.ham
        return result

    @cython.cfunc
    def _scan(self, other: Counts, histogram: cython.p_int, into: Counts | None, lowest: cython.int) -> None:
        """Count the sum's tokens by their rank, or copy those of at least the lowest."""
        slot: cython.ulonglong
        own: cython.ulonglong
        spam: cython.int
        ham: cython.int
        for slot in range(self._size + other._size):
            if not slot & 0xFFFF:
                self._release_pages()
            is_own: cython.bint = slot < self._size
            key: cython.ulonglong = self._keys[2 * slot] if is_own else other._keys[2 * (slot - self._size)]
            if not key:
                continue
            own = slot if is_own else self._find(key)
            if not is_own and self._keys[2 * own]:
                continue
            added = other._find(key) if is_own else slot - self._size
            spam = max(0, self._numbers[4 * own + 2] + other._numbers[4 * added + 2])
            ham = max(0, self._numbers[4 * own + 3] + other._numbers[4 * added + 3])
            rank: cython.int = min(spam + ham, RARE) * LOTS + cython.cast(cython.int, (key >> 5) % LOTS)
            if into is None:
                histogram[rank] += 1
            elif rank >= lowest:
                into._change(key, spam, ham)

    @cython.cfunc
    def _release_pages(self) -> None:
        """Keep a mapped file from staying resident beside its successor; its pages come back when read."""
        if self.slots.readonly and isinstance(self.slots.obj, mmap.mmap):
            self.slots.obj.madvise(mmap.MADV_DONTNEED)

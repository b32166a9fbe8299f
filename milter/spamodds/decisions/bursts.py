"""Count the spam that each login sends, and remember the logins that sent a burst of it.

A login that has sent spam has a file `.times` in the state folder, to which any worker appends the time of
each. The first worker to count a burst there creates a file `.burst`. So there are no locks, a burst survives
a restart, and clearing it takes effect at once.
"""

import os
import time
from array import array
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256

import msgspec

from spamodds.clock import DAY, HOUR, read_clock
from spamodds.state import StateFolder

TIMES, BURST = ".times", ".burst"
TIME_BYTES = array("d").itemsize
WINDOW_SECONDS = HOUR
# Unless mail is deferred, a burst is forgotten this long after its last spam.
KEEP_SECONDS = 7 * DAY


class Burst(msgspec.Struct):
    login: str
    # The time of the first spam that counted, and the queue ID of the one that made it a burst.
    started: float
    queue_id: str
    # The spam so far, and the time of the last.
    messages: int
    ended: float


class Bursts:
    def __init__(self, state: StateFolder) -> None:
        self._state = state

    def has(self, login: str) -> bool:
        return os.access(self._state.path / (stem_of(login) + BURST), os.F_OK)

    def has_spam(self, login: str) -> bool:
        """Whether the login has sent any lately."""
        return os.access(self._state.path / (stem_of(login) + TIMES), os.F_OK)

    def logins_with_spam(self) -> int:
        return len(self._state.names(TIMES))

    def count_spam(self, login: str, queue_id: str, needed: int) -> Burst | None:
        """Returns a burst only to the one caller whose message began it."""
        stem, now = stem_of(login), time.time()
        with self._state.open_file(stem + TIMES, os.O_WRONLY | os.O_APPEND | os.O_CREAT) as file:
            file.write(array("d", [now]))
        if self.has(login):
            return None
        recent = [moment for moment in self._times(stem, needed) if abs(now - moment) < WINDOW_SECONDS]
        if len(recent) < needed:
            return None
        burst = Burst(login, min(recent), queue_id, needed, now)
        with self._state.scratch(stem) as (path, scratch):
            scratch.write(msgspec.json.encode(burst))
            scratch.flush()
            try:
                os.link(path, self._state.path / (stem + BURST))
            except FileExistsError:
                return None
        return burst

    def all(self) -> list[Burst]:
        """The oldest first."""
        found = (self._read(name.removesuffix(BURST)) for name in self._state.names(BURST))
        return sorted(filter(None, found), key=lambda burst: burst.started)

    def clear(self, login: str) -> bool:
        """End the login's burst and count its spam from nothing. False if it had no burst."""
        if had := self.has(login):
            self._state.remove(stem_of(login) + TIMES, stem_of(login) + BURST)
        return had

    def erase(self, is_wanted: Callable[[str], bool]) -> None:
        for burst in self.all():
            if is_wanted(burst.login):
                self.clear(burst.login)

    def expire(self, *, keep_bursts: bool) -> None:
        clock = read_clock(self._state)
        for name in self._state.names(TIMES):
            stem = name.removesuffix(TIMES)
            is_burst = (self._state.path / (stem + BURST)).exists()
            if is_burst and keep_bursts:
                continue
            keep = KEEP_SECONDS if is_burst else WINDOW_SECONDS
            with suppress(FileNotFoundError):
                quiet = clock.now - (self._state.path / name).lstat().st_mtime
                if quiet > keep and not clock.jumped_within(keep):
                    self._state.remove(stem + TIMES, stem + BURST)

    def _times(self, stem: str, most: int | None = None) -> "array[float]":
        """The times of the login's spam, or of the latest `most`."""
        with suppress(FileNotFoundError), self._state.open_file(stem + TIMES) as file:
            count = os.fstat(file.fileno()).st_size // TIME_BYTES
            wanted = min(count, most or count)
            file.seek((count - wanted) * TIME_BYTES)
            return array("d", file.read(wanted * TIME_BYTES))
        return array("d")

    def _read(self, stem: str) -> Burst | None:
        try:
            burst = msgspec.json.decode(self._state.read(stem + BURST), type=Burst)
        except FileNotFoundError:
            return None
        except msgspec.DecodeError:
            # A power cut emptied it. The login's next spam starts the burst again.
            self._state.remove(stem + BURST)
            return None
        if times := [moment for moment in self._times(stem) if moment >= burst.started]:
            burst.messages, burst.ended = len(times), max(times)
        return burst


def stem_of(login: str) -> str:
    """Most servers accept a login in any letter case."""
    return "login-" + sha256(login.lower().encode(errors="replace")).hexdigest()[:32]

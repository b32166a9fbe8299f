"""Links that the model does not have yet, in a small file for each message.

The files carry a link to this host's other workers, across a restart, and through an outage of the ledger.
They are not flushed to disk, because mail must not wait for that.
"""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import msgspec

from spamodds.errors import SpamoddsError, TemporaryError
from spamodds.filter.correspondents.links import SentLink
from spamodds.state import StateFolder

SUFFIX = ".sent"
MAX_FILES, MAX_LINKS = 20_000, 200_000
# The folder is listed this often, which takes longer while many files wait.
LOOK_SECONDS, SLOWEST_LOOK_SECONDS, LOOK_SHARE_OF_TIME = 0.05, 1.0, 0.02


class SentNote(msgspec.Struct, omit_defaults=True):
    login: str
    time: float
    links: list[SentLink]
    # The login has sent spam within the hour, so this may prove to be part of a burst.
    is_suspect: bool = False
    # A burst began at this time, and the login's suspect notes since then are void.
    burst_from: float | None = None


class RecordedAt(NamedTuple):
    ledger: str
    position: int


class PendingFiles:
    """A file's first line is its note. Once the ledger has that, a second line says where."""

    def __init__(self, folder: StateFolder) -> None:
        self._folder = folder

    def names(self) -> list[str]:
        """The oldest first."""
        return self._folder.names(SUFFIX)

    def add(self, note: SentNote) -> None:
        with self._folder.scratch("sent") as (path, file):
            file.write(msgspec.json.encode(note))
            file.flush()
            path.replace(self._folder.path / f"{time.time_ns():020}-{os.urandom(4).hex()}{SUFFIX}")

    def read(self, name: str) -> tuple[SentNote | None, RecordedAt | None]:
        """No note if the file has gone, or a power cut has emptied it."""
        with suppress(FileNotFoundError, msgspec.DecodeError), self._folder.open_file(name) as file:
            note = msgspec.json.decode(file.readline(), type=SentNote)
            return note, msgspec.json.decode(file.readline() or b"null", type=RecordedAt | None)
        return None, None

    def mark_recorded(self, name: str, place: RecordedAt) -> None:
        with self._folder.open_file(name, os.O_WRONLY | os.O_APPEND) as file:
            file.write(b"\n" + msgspec.json.encode(place))

    def remove(self, name: str) -> None:
        self._folder.remove(name)


class PendingLinks:
    """The files' links, in memory. `on_removal` is told when some have passed to a newer model."""

    def __init__(self, folder: StateFolder, on_removal: Callable[[], object]) -> None:
        self._files, self._on_removal = PendingFiles(folder), on_removal
        self._notes: dict[str, SentNote | None] = {}
        self._expiries: dict[SentLink, float] = {}
        self._lock = threading.Lock()
        self._next_look = 0.0

    def add(self, note: SentNote) -> None:
        if note.burst_from is None and (len(self.current()) > MAX_LINKS or len(self._notes) > MAX_FILES):
            raise TemporaryError("too much sent mail is already waiting for the ledger")
        self._files.add(note)

    def current(self) -> dict[SentLink, float]:
        """When each link expires."""
        if (start := time.monotonic()) >= self._next_look:
            with self._lock, suppress(OSError, SpamoddsError):
                self._look()
            pause = (time.monotonic() - start) / LOOK_SHARE_OF_TIME
            self._next_look = start + min(SLOWEST_LOOK_SECONDS, max(LOOK_SECONDS, pause))
        return self._expiries

    def _look(self) -> None:
        known = self._notes
        notes = {name: known.get(name) or self._files.read(name)[0] for name in self._files.names()}
        if not all(map(notes.get, known)):
            self._on_removal()
        if notes != known:
            self._notes, self._expiries = notes, _expiries([*filter(None, notes.values())])


def _expiries(notes: list[SentNote]) -> dict[SentLink, float]:
    expiries: dict[SentLink, float] = {}
    bursts: dict[str, float] = {}
    for note in reversed(notes):
        if note.burst_from is not None:
            bursts[note.login] = note.burst_from
        if not (note.is_suspect and note.time >= bursts.get(note.login, float("inf"))):
            for link in note.links:
                expiries.setdefault(link, note.time + link.lifetime)
    return expiries

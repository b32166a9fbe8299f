"""Add kept messages, and hold them within their bounds of size and age.

Workers take turns to update a running total, so that adding a message does not list the folder. The total
is only a shortcut: it is counted afresh whenever it is missing or too high, and at each expiry.
"""

import os
import shutil
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from typing import BinaryIO

import msgspec

from spamodds.clock import DAY, HOUR, read_clock
from spamodds.decisions.doubt import doubt
from spamodds.decisions.kept import tickets
from spamodds.decisions.kept.entry import (
    FOLDER,
    ID_BYTES,
    KeptEnvelope,
    KeptFile,
    Reason,
    kept_files,
    locked_file,
)
from spamodds.errors import StorageError
from spamodds.settings.schema import Settings
from spamodds.state import SCRATCH_NAME, StateFolder, sync_folder

TOTAL_FILE = "total"
BLOCK_BYTES = 4096
# Making more room than is needed spares the next messages a listing.
FILLED_SHARE = 0.95
RECOUNT_SECONDS = 10
LOCK_SECONDS = 10
# The master has other duties, so after this long it leaves the rest for its next round.
DELETING_SECONDS = 3
# The ledger and the mail server's queue may be on the same disk.
SPARED_DISK_SHARE, MAX_SPARED_BYTES = 0.05, 1_000_000_000


class RunningTotal(msgspec.Struct):
    used: int
    protected: int
    counted_at: float
    # The names of the latest day's borderline messages.
    borderline: list[str]


def blocks(size: int) -> int:
    return size + -size % BLOCK_BYTES


class KeptSpace:
    def __init__(self, settings: Settings) -> None:
        self._state = StateFolder(settings.state)
        self._settings = settings.kept
        self._tag = settings.thresholds.tag
        self.max_bytes = settings.kept.max_megabytes * 1_000_000

    def add(
        self, reason: Reason, queue_id: str, log_odds: float | None, envelope: KeptEnvelope, message: BinaryIO
    ) -> str:
        """Store the rest of `message` durably and return its ID, or raise."""
        head, start = msgspec.json.encode(envelope) + b"\n", message.tell()
        size = len(head) + message.seek(0, os.SEEK_END) - start
        file = KeptFile(time.time_ns() // 1000, os.urandom(ID_BYTES).hex(), reason, size, log_odds, queue_id)
        with self._state.subfolder(FOLDER) as folder:
            disk = shutil.disk_usage(folder.path)
            if disk.free - size < min(disk.total * SPARED_DISK_SHARE, MAX_SPARED_BYTES):
                raise StorageError(f"the disk of {self._state.path} is nearly full")
            with folder.scratch(file.id) as (path, scratch):
                scratch.write(head)
                message.seek(start)
                shutil.copyfileobj(message, scratch)
                scratch.flush()
                os.fsync(scratch.fileno())
                with _total_locked(folder):
                    self._admit(folder, file)
                    path.rename(folder.path / file.name)
            sync_folder(folder.path)
        return file.id

    def wants_borderline(self, log_odds: float) -> bool:
        """Whether this score is among the day's most doubtful so far."""
        with self._state.subfolder(FOLDER) as folder:
            total = _load(folder)
        rivals = _of_today(total.borderline) if total else []
        return len(rivals) < self._settings.borderline_per_day or any(
            doubt(log_odds, self._tag) < self._doubt(rival) for rival in rivals
        )

    def _doubt(self, file: KeptFile) -> float:
        return doubt(file.log_odds, self._tag)

    def _admit(self, folder: StateFolder, file: KeptFile) -> None:
        size, total = blocks(file.size), _load(folder)
        is_known_full = (
            total is not None
            and total.protected + size > self.max_bytes
            and abs(time.time() - total.counted_at) < RECOUNT_SECONDS
        )
        if total is None or (total.used + size > self.max_bytes and not is_known_full):
            total = self._make_room(folder, folder.names(), size)
        if total.used + size > self.max_bytes:
            raise StorageError("there is no room within kept.max_megabytes")
        total.used += size
        total.protected += size * file.reason.is_protected
        if file.reason is Reason.BORDERLINE:
            ranked, most = (
                sorted(_of_today(total.borderline), key=self._doubt),
                self._settings.borderline_per_day,
            )
            total.used -= sum(blocks(each.size) for each in ranked[most - 1 :] if _try_delete(folder, each))
            total.borderline = [each.name for each in (*ranked[: most - 1], file)]
        _save(folder, total)

    def _make_room(self, folder: StateFolder, names: list[str], size: int) -> RunningTotal:
        """Count afresh and, if that makes `size` more bytes fit, delete the oldest unprotected messages."""
        files = [*kept_files(names)]
        used = sum(blocks(file.size) for file in files)
        protected = sum(blocks(file.size) for file in files if file.reason.is_protected)
        if used + size > self.max_bytes and (protected + size <= self.max_bytes or not size):
            spare = (self.max_bytes - protected) * (1 - FILLED_SHARE)
            for file in _for_a_while(file for file in files if not file.reason.is_protected):
                if used + size + spare <= self.max_bytes:
                    break
                used -= blocks(file.size) * _try_delete(folder, file)
        borderline = _of_today(file.name for file in files if file.reason is Reason.BORDERLINE)
        _save(folder, total := RunningTotal(used, protected, time.time(), [file.name for file in borderline]))
        return total

    def expire(self) -> None:
        """Delete what is too old or does not fit. After a jump of the clock, ages are unknown."""
        if not self._state.has(FOLDER):
            return
        clock, keep = read_clock(self._state), self._settings.keep_days * DAY
        oldest = 0 if clock.jumped_within(keep) else clock.now - keep
        misdated = clock.misdated_after(keep)
        with self._state.subfolder(FOLDER) as folder:
            for file in _for_a_while(
                each for each in kept_files(folder.names()) if not oldest <= each.time <= misdated
            ):
                _try_delete(folder, file)
            with _total_locked(folder):
                names = folder.names()
                self._make_room(folder, names, 0)
            _remove_leftovers(folder, names)


def forget_total(folder: StateFolder) -> None:
    """Call this after deleting messages."""
    folder.remove(TOTAL_FILE)


@contextmanager
def _total_locked(folder: StateFolder) -> Iterator[None]:
    """Mail must not wait for ever on a process that hangs."""
    with folder.locked(TOTAL_FILE, timeout=LOCK_SECONDS) as held:
        if not held:
            raise StorageError("another process has locked the kept mail")
        yield


def _load(folder: StateFolder) -> RunningTotal | None:
    with suppress(FileNotFoundError, ValueError), folder.open_file(TOTAL_FILE) as file:
        return msgspec.json.decode(file.readline(), type=RunningTotal)
    return None


def _save(folder: StateFolder, total: RunningTotal) -> None:
    # Over the old line, since truncating a file makes some file systems write it out at once.
    with folder.open_file(TOTAL_FILE, os.O_WRONLY | os.O_CREAT) as file:
        file.write(msgspec.json.encode(total) + b"\n")


def _of_today(names: Iterable[str]) -> list[KeptFile]:
    return [file for file in kept_files(names) if file.time // DAY == time.time() // DAY]


def _for_a_while(files: Iterable[KeptFile]) -> Iterator[KeptFile]:
    deadline = time.monotonic() + DELETING_SECONDS
    return takewhile(lambda _: time.monotonic() < deadline, files)


def _try_delete(folder: StateFolder, file: KeptFile) -> bool:
    """A message that is being released stays."""
    with suppress(BlockingIOError, FileNotFoundError), locked_file(folder, file, wait=False):
        (folder.path / file.name).unlink()
        return True
    return False


def _remove_leftovers(folder: StateFolder, names: list[str]) -> None:
    """The tickets of deleted messages, and what killed workers had begun to write."""
    orphans = tickets.by_message(names)
    for file in kept_files(names) if orphans else ():
        orphans.pop(file.id, None)
    folder.remove(*(name for group in orphans.values() for name in group))
    for name in filter(SCRATCH_NAME.fullmatch, (name for name in names if name.endswith(".partial"))):
        with suppress(FileNotFoundError):
            if time.time() - (folder.path / name).lstat().st_mtime > HOUR:
                (folder.path / name).unlink()

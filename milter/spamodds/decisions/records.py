"""The record of decisions: a file of JSON lines for each hour, to which all workers append."""

import calendar
import math
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

import msgspec

from spamodds.clock import DAY, read_clock
from spamodds.policy.decision import Decision
from spamodds.printable import printable
from spamodds.settings.schema import Settings
from spamodds.state import StateFolder

PREFIX, SUFFIX = "decisions-", ".jsonl"
FILE_NAME = f"{PREFIX}%Y-%m-%dT%HZ{SUFFIX}"
BLOCK_BYTES = 1 << 20
# As many as Postfix accepts for one message.
MAX_RECIPIENTS = 1000
MAX_MESSAGE_ID_CHARS = 300
MAX_HEADER_CHARS = 300


class Record(msgspec.Struct, omit_defaults=True):
    """A decision as it was made. Later releases must read this, so only add fields, with defaults."""

    time: float
    queue_id: str
    decision: Decision
    message_id: str = ""
    client: str = ""
    sender: str = ""
    recipients: list[str] = []
    # Each field's share of the log-odds.
    evidence: dict[str, float] = {}
    limits: list[str] = []
    shadow: bool = False
    # Whether the filter before us marked the message as spam.
    flagged_by_other: bool = False
    login: str = ""
    # The ID of the kept message, if it was kept.
    kept_id: str = ""
    # The From address.
    author: str = ""
    # Only if `decisions.subjects` is on.
    subject: str = ""


def bare_message_id(text: str) -> str:
    return printable(text.strip().removeprefix("<").partition(">")[0][:MAX_MESSAGE_ID_CHARS])


def file_name(moment: float) -> str:
    return time.strftime(FILE_NAME, time.gmtime(moment))


def record_files(state: StateFolder) -> list[str]:
    """The newest first."""
    return [name for name in reversed(state.names(SUFFIX)) if name.startswith(PREFIX)]


class Recorder:
    """Appends with one write and no sync: a power cut costs the last records, never time."""

    def __init__(self, settings: Settings) -> None:
        self._state = StateFolder(settings.state)
        self._encode = msgspec.json.Encoder().encode
        self._lock = threading.Lock()
        self._descriptor = -1
        self._second = 0

    def write(self, record: Record) -> None:
        # The line end comes first, so that a record cut short by a full disk does not spoil the next.
        line = b"\n" + self._encode(record)
        if int(record.time) != self._second:
            self._reopen(record.time)
        if os.write(self._descriptor, line) < len(line):
            raise OSError("the disk is full")

    def _reopen(self, now: float) -> None:
        """Once a second, since the hour may have turned or the file been removed."""
        with self._lock:
            fresh = self._state.open(file_name(now), os.O_WRONLY | os.O_APPEND | os.O_CREAT)
            if self._descriptor < 0:
                self._descriptor = fresh
            else:
                # Other threads may be about to write to the old number.
                os.dup2(fresh, self._descriptor, inheritable=False)
                os.close(fresh)
            self._second = int(now)


class Records:
    def __init__(self, settings: Settings) -> None:
        self._state = StateFolder(settings.state)
        self._settings = settings.decisions

    def _horizon(self) -> float:
        return time.time() - self._settings.keep_days * DAY

    def oldest_time(self) -> float | None:
        """When the hour of the oldest file began."""
        for name in reversed(record_files(self._state)):
            with suppress(ValueError):
                return calendar.timegm(time.strptime(name, FILE_NAME))
        return None

    def expire(self) -> None:
        """Delete the hours that are too old or do not fit. After a jump of the clock, ages are unknown."""
        clock, keep = read_clock(self._state), self._settings.keep_days * DAY
        oldest = "" if clock.jumped_within(keep) else file_name(clock.now - keep)
        misdated, room = clock.misdated_after(keep), self._settings.max_megabytes * 1_000_000
        for name in record_files(self._state):
            path = self._state.path / name
            with suppress(FileNotFoundError):
                room -= path.lstat().st_size
                if name < oldest or room < 0 or (misdated < math.inf and name > file_name(misdated)):
                    path.unlink()

    def with_queue_id(self, queue_id: str) -> list[Record]:
        return list(self.newest_first(b'"queue_id":' + msgspec.json.encode(queue_id)))

    def with_message_id(self, message_id: str) -> list[Record]:
        return list(self.newest_first(b'"message_id":' + msgspec.json.encode(bare_message_id(message_id))))

    def in_shadow(self) -> Iterator[Record]:
        return self.newest_first(b'"shadow":true')

    def newest_first(self, containing: bytes = b"{") -> Iterator[Record]:
        decode, horizon = msgspec.json.Decoder(Record).decode, self._horizon()
        for name in record_files(self._state):
            for block in self._blocks_backwards(name):
                end = len(block)
                while (found := block.rfind(containing, 0, end)) >= 0:
                    start, stop = block.rfind(b"\n", 0, found) + 1, block.find(b"\n", found, end)
                    with suppress(msgspec.DecodeError, UnicodeError):
                        record = decode(block[start : end if stop < 0 else stop])
                        if record.time >= horizon:
                            yield record
                    end = start

    def _blocks_backwards(self, name: str) -> Iterator[bytes]:
        """The file in blocks of whole lines, from its end."""
        with suppress(FileNotFoundError), self._state.open_file(name) as file:
            end = os.fstat(file.fileno()).st_size
            while end:
                start = max(0, end - BLOCK_BYTES)
                block = os.pread(file.fileno(), end - start, start)
                cut = max(0, block.find(b"\n", 0, len(block) // 2)) if start else 0
                yield block[cut:]
                end = start + cut


def erase_records(state: StateFolder, is_wanted: Callable[[str], bool]) -> int:
    """Blank the records with wanted text, in place, so workers can go on appending. Returns how many."""
    count = 0
    for name in record_files(state):
        with suppress(FileNotFoundError), state.open_file(name, os.O_RDWR) as file:
            offset = 0
            for line in file:
                if is_wanted(_personal_text_of_line(line)):
                    os.pwrite(file.fileno(), b" " * len(line.rstrip(b"\n")), offset)
                    count += 1
                offset += len(line)
            os.fsync(file.fileno())
    return count


def personal_text(record: Record) -> str:
    texts = record.sender, record.author, record.login, record.message_id, record.subject
    return ", ".join([*texts, *record.recipients, *record.decision.removed_recipients])


def _personal_text_of_line(line: bytes) -> str:
    try:
        return personal_text(msgspec.json.decode(line, type=Record))
    except (msgspec.DecodeError, UnicodeError):
        return line.decode(errors="replace")

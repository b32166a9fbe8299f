"""List, read and delete kept mail."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from typing import BinaryIO, NamedTuple

from spamodds.decisions.kept import tickets
from spamodds.decisions.kept.entry import (
    FOLDER,
    KeptEnvelope,
    KeptFile,
    KeptMessage,
    Reason,
    described,
    kept_files,
    locked_file,
    read_envelope,
)
from spamodds.decisions.kept.space import blocks, forget_total
from spamodds.errors import DataError, NoInputError, UsageError
from spamodds.mail.message import Message
from spamodds.mail.mime import CHUNK_BYTES, Reader
from spamodds.settings.addresses import typed_user
from spamodds.settings.schema import Settings
from spamodds.state import SCRATCH_NAME, StateFolder, sync_folder

DAMAGED = KeptEnvelope(subject="(the file is damaged)")


class DamagedFileError(DataError):
    pass


class KeptFilter(NamedTuple):
    """The addresses may be parts of one. The sender is the envelope's or the From header's."""

    sender: str = ""
    recipient: str = ""
    since: float = 0
    until: float = math.inf
    reason: Reason | None = None
    include_released: bool = False

    def may_be(self, file: KeptFile) -> bool:
        is_listed = file.reason is self.reason if self.reason else file.reason is not Reason.BORDERLINE
        return is_listed and self.since <= file.time < self.until

    def matches(self, message: KeptMessage) -> bool:
        # `<>`, the sender of a bounce, has no address inside its brackets.
        return (
            (typed_user(self.sender) or self.sender.strip()) in f"{message.sender} {message.author}"
            and typed_user(self.recipient) in " ".join(message.recipients)
            and (self.include_released or not message.is_released)
        )


class OpenMessage(NamedTuple):
    folder: StateFolder
    file: KeptFile
    envelope: KeptEnvelope
    # Positioned at the message's first header.
    content: BinaryIO

    def describe(self) -> KeptMessage:
        names = tickets.by_message(self.folder.names()).get(self.file.id, [])
        return described(self.file, self.envelope, tickets.releases_in(self.folder, names))

    def parse(self) -> Message:
        """The message as it was scored."""
        reader = Reader(in_transit=True)
        while chunk := self.content.read(CHUNK_BYTES):
            reader.feed(chunk)
        message = reader.finish()
        message.arrival = self.envelope.arrival
        return message

    def head(self) -> str:
        """The headers as they came, with those that `parse` leaves out, such as Delivered-To."""
        start = self.content.tell()
        head = b"".join(takewhile(lambda line: line not in (b"\n", b"\r\n"), self.content))
        self.content.seek(start)
        return head.decode(errors="replace")

    def lines(self) -> Iterator[bytes]:
        """The message in blocks of whole lines, which end in LF."""
        while lines := self.content.readlines(CHUNK_BYTES):
            yield b"".join(lines).replace(b"\r\n", b"\n")


class KeptMail:
    """Wherever it takes an ID, a queue ID also does if only one kept message has it."""

    def __init__(self, settings: Settings) -> None:
        self._state = StateFolder(settings.state)
        self._settings = settings.kept

    def files(self) -> list[KeptFile]:
        """Oldest first."""
        return [*kept_files(self._names())]

    def protected_megabytes(self) -> float:
        """The size of the mail that is never deleted to make room."""
        return sum(blocks(file.size) for file in self.files() if file.reason.is_protected) / 1e6

    def get(self, name: str) -> KeptMessage:
        with self.opened(self.find(name)) as message:
            return message.describe()

    def read(self, name: str) -> Message:
        with self.opened(self.find(name)) as message:
            return message.parse()

    def original(self, name: str) -> Iterator[bytes]:
        with self.opened(self.find(name)) as message:
            yield from message.lines()

    def delete(self, name: str) -> None:
        self._delete(self.find(name))

    def erase(
        self,
        is_named: Callable[[str], bool],
        is_mentioned: Callable[[Message], bool],
        *,
        before: float = math.inf,
        dry_run: bool = False,
    ) -> int:
        """Delete the mail that has a person in its envelope or its text, and return how much that was."""
        found = 0
        for file in (file for file in self.files() if file.time < before):
            with suppress(NoInputError):
                try:
                    with self.opened(file) as message:
                        addresses = ", ".join([message.envelope.sender, *message.envelope.recipients])
                        is_wanted = is_named(f"{addresses}\n{message.head()}") or is_mentioned(
                            message.parse()
                        )
                except DamagedFileError:
                    # A damaged file cannot be released, and may hold anyone's mail.
                    is_wanted = True
                found += is_wanted
                if is_wanted and not dry_run:
                    self._delete(file)
        if not dry_run and self._state.has(FOLDER):
            with self._state.subfolder(FOLDER) as folder:
                # A worker that is still writing one of these notices, and does not count it as kept.
                folder.remove(*filter(SCRATCH_NAME.fullmatch, folder.names()))
        return found

    def find(self, name: str) -> KeptFile:
        # As it is copied from a log line or a bounce.
        wanted = name.strip().rstrip(":*!.").lower()
        likely = kept_files(each for each in self._names() if wanted in each.lower())
        found = [file for file in likely if wanted in (file.id, file.queue_id.lower())]
        if len(found) > 1:
            ids = ", ".join(file.id for file in found)
            raise UsageError(f"several kept messages have the queue ID {name}; give one of these IDs: {ids}")
        if not found:
            raise self._missing(name)
        return found[0]

    @contextmanager
    def opened(self, file: KeptFile, *, locked: bool = False) -> Iterator[OpenMessage]:
        with self._opened(file, locked) as (folder, content):
            if (envelope := read_envelope(content, file)) is None:
                raise DamagedFileError(f"{self._state.path / FOLDER / file.name} is damaged")
            yield OpenMessage(folder, file, envelope, content)

    @contextmanager
    def _opened(self, file: KeptFile, locked: bool) -> Iterator[tuple[StateFolder, BinaryIO]]:
        with self._state.subfolder(FOLDER) as folder:
            try:
                with locked_file(folder, file) if locked else folder.open_file(file.name) as content:
                    yield folder, content
            except FileNotFoundError:
                if folder.has(file.name):
                    raise
                raise self._missing(file.id) from None

    def _delete(self, file: KeptFile) -> None:
        with self._opened(file, locked=True) as (folder, _):
            # The message goes first: without its tickets, it could be released a second time.
            folder.remove(file.name, *tickets.by_message(folder.names(tickets.STATES)).get(file.id, []))
            forget_total(folder)
            sync_folder(folder.path)

    def _missing(self, name: str) -> NoInputError:
        kept = f"each host keeps its own, for up to {self._settings.keep_days:g} days"
        why = kept if self._settings.enabled else "kept.enabled is off"
        return NoInputError(f"no kept message has the ID {name}; {why}")

    def _names(self) -> list[str]:
        if not self._state.has(FOLDER):
            return []
        with self._state.subfolder(FOLDER) as folder:
            return folder.names()

    def messages(self, wanted: KeptFilter = KeptFilter()) -> Iterator[KeptMessage]:  # noqa: B008 (it is immutable)
        """Newest first. Files are read only as the result is used."""
        if wanted.until <= wanted.since:
            raise UsageError("the period ends before it begins")
        if not (names := self._names()):
            return
        ticket_names = tickets.by_message(names)
        with self._state.subfolder(FOLDER) as folder:
            for file in filter(wanted.may_be, kept_files(reversed(names))):
                try:
                    with folder.open_file(file.name) as content:
                        envelope = read_envelope(content, file) or DAMAGED
                except FileNotFoundError:
                    continue
                message = described(
                    file, envelope, tickets.releases_in(folder, ticket_names.get(file.id, []))
                )
                if wanted.matches(message):
                    yield message

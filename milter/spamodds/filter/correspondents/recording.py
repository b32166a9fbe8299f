"""Write links into the ledger."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager

from spamodds.chunks import chunked
from spamodds.clock import HOUR
from spamodds.filter.correspondents.links import LinkKind, SentLink, forgotten_link
from spamodds.filter.correspondents.pending import PendingFiles, RecordedAt, SentNote
from spamodds.ledger import contacts, undo
from spamodds.ledger.records import Batch, Kind
from spamodds.ledger.retention import Limits
from spamodds.ledger.write_transaction import WriteTransaction
from spamodds.model.files import ModelFiles
from spamodds.printable import printable
from spamodds.state import StateFolder

# Each change makes every host write its model again, so the daemon lets sent mail gather for this long.
GATHER_SECONDS = 2.0
NOTES_AT_ONCE = 500
BATCH_SECONDS = HOUR
# The sources of batches. Suspect mail has batches of its own, so that a burst undoes no more than that.
ORDINARY, SUSPECT, BURST = "sent mail", "mail sent after spam", "burst of spam"

Writing = Callable[[], AbstractContextManager[WriteTransaction]]


def contacts_of(
    writer: WriteTransaction, links: Iterable[SentLink], moment: float
) -> Iterator[contacts.Contact]:
    for link in links:
        # Whole hours, so that a run of messages to one address makes one row.
        expires = (moment + link.lifetime) // HOUR * HOUR
        yield contacts.Contact(link.user, link.address, writer.site_key.hash(*link), expires)


def note_forgotten(writer: WriteTransaction, batch: Batch, addresses: Iterable[str]) -> None:
    """No address is stored with these, or forgetting it again would remove them."""
    contacts.remember(writer, batch, contacts_of(writer, map(forgotten_link, addresses), writer.now))


class SentMailRecorder:
    """Moves the pending files into the ledger. A crash repeats some, which changes nothing."""

    def __init__(self, folder: StateFolder, limits: Limits) -> None:
        self._folder, self._files = folder, PendingFiles(folder)
        self._limits = limits
        self._next_round = 0.0

    def record_gathered(self, writing: Writing) -> None:
        if time.monotonic() >= self._next_round and self.record(writing):
            self._next_round = time.monotonic() + GATHER_SECONDS

    def record(self, writing: Writing) -> bool:
        """False if no file waited."""
        if not self._files.names():
            return False
        with self._folder.locked("sent"):
            for some in chunked(self._unrecorded(), NOTES_AT_ONCE):
                with writing() as writer:
                    for _, note in some:
                        self._apply(writer, note)
                for name, _ in some:
                    self._files.mark_recorded(name, RecordedAt(writer.head.id, writer.head.position))
        return True

    def _unrecorded(self) -> Iterator[tuple[str, SentNote]]:
        for name in self._files.names():
            note, place = self._files.read(name)
            if note is None:
                self._files.remove(name)
            elif place is None:
                yield name, note

    def _apply(self, writer: WriteTransaction, note: SentNote) -> None:
        login, source = printable(note.login), SUSPECT if note.is_suspect else ORDINARY
        if any(link.kind is LinkKind.BURST for link in note.links):
            source = BURST
        if note.burst_from is not None and (suspect := _batches(writer, login, SUSPECT, note.burst_from)):
            undo.undo(writer, suspect, login, self._limits)
            writer.save()
        recent = [
            b for b in _batches(writer, login, source, writer.now - BATCH_SECONDS) if _is_open(writer, b)
        ]
        batch = recent[0] if recent else Batch(Kind.SENT, source, login)
        contacts.remember(writer, batch, contacts_of(writer, note.links, note.time))

    def release(self, model_files: ModelFiles) -> None:
        """Delete the files whose links the published model has, or a restore has replaced."""
        if not ((names := self._files.names()) and (model := model_files.published())):
            return
        for name in names:
            place = self._files.read(name)[1]
            if place is None or (
                place.ledger == model.stamp.ledger and place.position > model.stamp.position
            ):
                return
            self._files.remove(name)


def _batches(writer: WriteTransaction, login: str, source: str, since: float) -> list[Batch]:
    found = undo.batches_by(writer, login, since)
    return [batch for batch in found if (batch.kind, batch.source) == (Kind.SENT, source)]


def _is_open(writer: WriteTransaction, batch: Batch) -> bool:
    return 0 <= writer.now - batch.started < BATCH_SECONDS

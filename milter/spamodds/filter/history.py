"""List the batches of learning, and undo them."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from spamodds.errors import DataError
from spamodds.filter.trainer import Trainer
from spamodds.ledger import reporters
from spamodds.ledger import undo as undoing
from spamodds.ledger.read_transaction import ReadTransaction
from spamodds.ledger.records import Batch, Kind
from spamodds.ledger.undo import Undone

__all__ = ["BatchChoice", "Undone", "effects", "list_batches", "undo", "unreliable_reporters"]

# Each login that sends mail makes batches all day, which would crowd out the rest.
SENT_BATCHES_LISTED = 5


class BatchChoice(NamedTuple):
    """The batches to undo: those with these numbers, or the last one, or a reporter's since some time."""

    numbers: Sequence[int] = ()
    last: bool = False
    reporter: str = ""
    since: float = 0

    def find(self, reader: ReadTransaction) -> list[Batch]:
        if self.numbers:
            return undoing.numbered_batches(reader, self.numbers)
        if self.last:
            return undoing.last_batch(reader)
        return undoing.batches_by(reader, self.reporter, self.since)


def list_batches(
    trainer: Trainer, reporter: str | None = None, since: float = 0, limit: int | None = None
) -> list[Batch]:
    """Newest first. With a limit and no reporter, only the latest few batches of sent mail are among them."""
    if not trainer.has_ledger():
        return []
    with trainer.ledger.reading() as reader:
        if reporter:
            return reader.batches("ended >= ? AND reporter = ?", since, reporter, limit=limit)
        if limit is None:
            return reader.batches("ended >= ?", since)
        sent = reader.batches("ended >= ? AND kind = ?", since, Kind.SENT, limit=SENT_BATCHES_LISTED)
        others = reader.batches("ended >= ? AND kind <> ?", since, Kind.SENT, limit=limit)
    return sorted(sent + others, key=lambda batch: -batch.id)[:limit]


def unreliable_reporters(trainer: Trainer) -> list[reporters.ReporterRecord]:
    if not trainer.has_ledger():
        return []
    with trainer.ledger.reading() as reader:
        return reporters.unreliable_reporters(reader, time.time())


def effects(batch: Batch) -> str:
    """A batch's counts in words, such as `3 spam, 1 relabelled`."""
    names = ("spam", "ham", "relabelled", "confirmed", "noted", "removed")
    return ", ".join(f"{count:,} {name}" for name in names if (count := getattr(batch, name))) or "no change"


def undo(
    trainer: Trainer,
    choice: BatchChoice,
    user: str,
    *,
    dry_run: bool = False,
    committed: Callable[[Undone], object] = id,
) -> Undone:
    """`committed` gets the result once the ledger has it, as publishing the model may still fail."""
    if not trainer.has_ledger():
        raise DataError("nothing to undo: nothing has been learned")
    if not dry_run:
        trainer.apply_spool()
    with trainer.ledger.writing(dry_run=dry_run) as writer:
        if not (batches := choice.find(writer)):
            whose = f" of {choice.reporter}" if choice.reporter else ""
            when = " in that period" if choice.since else ""
            raise DataError(f"nothing to undo: no batch{whose}{when} is in effect; see `spamodds history`")
        result = undoing.undo(writer, batches, user, trainer.limits)
    committed(result)
    if not dry_run:
        trainer.update_model()
    return result

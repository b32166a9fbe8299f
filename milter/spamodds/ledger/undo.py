"""Reverting batches. Each message is then decided by the lessons that are not undone."""

from collections.abc import Sequence

from msgspec import Struct

from spamodds.errors import DataError, UsageError
from spamodds.ledger import contacts, reporters, retention, training
from spamodds.ledger.read_transaction import ReadTransaction
from spamodds.ledger.records import Batch, Kind, Outcome
from spamodds.ledger.write_transaction import WriteTransaction

UNDOABLE = f"undone_by IS NULL AND kind NOT IN ('{Kind.UNDO}', '{Kind.EXPIRE}')"


class Undone(Struct):
    batches: list[Batch]
    # The batch that records the undo, with what it changed.
    undo: Batch
    unchanged: int = 0
    # Messages that should have got a label back, but whose text is erased.
    lost: int = 0
    # Messages that the batches had pushed out of a full ledger, and that are learned again.
    brought_back: int = 0


def last_batch(reader: ReadTransaction) -> list[Batch]:
    """Undos are passed over, so that each `undo --last` goes one further back."""
    return reader.batches(f"{UNDOABLE} AND kind <> ?", Kind.SENT, limit=1)


def batches_by(reader: ReadTransaction, reporter: str, since: float) -> list[Batch]:
    return reader.batches(f"{UNDOABLE} AND reporter = ? AND ended >= ?", reporter, since)


def numbered_batches(reader: ReadTransaction, numbers: Sequence[int]) -> list[Batch]:
    return [_undoable(reader, number) for number in dict.fromkeys(numbers)]


def _undoable(reader: ReadTransaction, number: int) -> Batch:
    found = reader.batches("id = ?", number) if 0 < number <= reader.head.last_batch else []
    if not found:
        raise UsageError(f"there is no batch {number}. `spamodds history` lists the batches")
    batch = found[0]
    if batch.undone_by:
        raise DataError(f"batch {number} is already undone, by batch {batch.undone_by}")
    if batch.kind is Kind.EXPIRE:
        raise DataError(
            f"batch {number} is an expiry, which cannot be undone. "
            "Undo the batch that filled the ledger, or raise learning.max_messages"
        )
    if batch.kind is Kind.UNDO and reader.batches("undone_by = ? AND kind = ?", number, Kind.UNDO):
        raise DataError(f"batch {number} only brought other batches back. Undo those by their numbers")
    return batch


def undo(writer: WriteTransaction, batches: list[Batch], reporter: str, limits: retention.Limits) -> Undone:
    """Revert the batches. Reverting an undo brings back the batches that it reverted."""
    result = Undone(batches, Batch(Kind.UNDO, _describe(batches), reporter))
    writer.touch(result.undo)
    redone = [
        b for batch in batches if batch.kind is Kind.UNDO for b in writer.batches("undone_by = ?", batch.id)
    ]
    writer.database.run_many(
        "UPDATE batches SET undone_by = ? WHERE id = ?",
        [(None, batch.id) for batch in redone] + [(result.undo.id, batch.id) for batch in batches],
    )
    numbers = [batch.id for batch in batches + redone]
    identities = writer.identities_in(batches + redone)
    for user in reporters.movers_in(writer, numbers):
        identities += reporters.review(writer, user)
    outcomes = training.decide_again(writer, result.undo, identities, limits.keep_seconds)
    result.unchanged, result.lost = outcomes[Outcome.KNOWN], outcomes[Outcome.UNKNOWN]
    result.undo.noted += contacts.refresh_batches(writer, numbers)
    result.brought_back = retention.bring_back(writer, result.undo, limits.max_messages)
    return result


def _describe(batches: Sequence[Batch]) -> str:
    numbers = sorted(batch.id for batch in batches)
    if len(numbers) > 5:
        return f"{len(numbers)} batches from {numbers[0]} to {numbers[-1]}"
    return f"batch{'es' if len(numbers) > 1 else ''} {', '.join(map(str, numbers))}"

"""Withdrawing what sweeps learned: when it is old, when a user has too much, and when the user has gone.

The lessons are deleted and leave no marker, so a mailbox that comes back can be learned again. A message's
text goes with them, unless another lesson still gives it a label.
"""

from collections.abc import Sequence

from spamodds.chunks import chunked
from spamodds.ledger import aliases, contacts, tastes, training
from spamodds.ledger.ledger import Ledger
from spamodds.ledger.read_transaction import ReadTransaction
from spamodds.ledger.records import Batch, Kind
from spamodds.ledger.write_transaction import WriteTransaction

WITHDRAWN_AT_ONCE = 5000
SWEEPS = f"SELECT id FROM batches WHERE kind = '{Kind.SWEEP}'"


def lessons_by_user(reader: ReadTransaction) -> dict[str, int]:
    query = f"SELECT username, COUNT(*) FROM lessons WHERE batch IN ({SWEEPS}) AND username <> '' GROUP BY 1"
    return {row[0]: row[1] for row in reader.database.run(query)}


def learned_before(reader: ReadTransaction, cutoff: float) -> list[int]:
    query = f"SELECT id FROM lessons WHERE batch IN ({SWEEPS} AND started < ?) AND learned < ?"
    return [row[0] for row in reader.database.run(query, cutoff, cutoff)]


def oldest_of(reader: ReadTransaction, user: str, count: int) -> list[int]:
    """A sweep reads a mailbox from its newest message back, so the last lesson of a batch is its oldest."""
    query = f"""
        SELECT id FROM lessons WHERE username = ? AND +batch IN ({SWEEPS}) ORDER BY batch, id DESC LIMIT ?
    """
    return [row[0] for row in reader.database.run(query, user, count)]


def withdraw(ledger: Ledger, lessons: Sequence[int]) -> int:
    """Returns how many messages lost their label."""
    removed = 0
    for some in chunked(lessons, WITHDRAWN_AT_ONCE):
        with ledger.writing() as writer:
            removed += _withdraw(writer, some)
    return removed


def _withdraw(writer: WriteTransaction, lessons: Sequence[int]) -> int:
    senders = tastes.detach(writer, "id", lessons)
    rows = writer.database.among("DELETE FROM lessons WHERE id IN ({}) RETURNING identity", lessons)
    identities = [row[0] for row in rows]
    batch = _batch(writer)
    before = batch.removed
    training.decide_again(writer, batch, identities, keep_seconds=0, senders=senders)
    writer.save()
    # Text that waited for an undo has nothing left to wait for.
    taught = writer.lessons(identities)
    for copy in writer.copies(
        [identity for identity in identities if not any(one.label for one in taught[identity])]
    ):
        writer.relabel(batch, copy, None)
    return batch.removed - before


def remove_users(writer: WriteTransaction, users: Sequence[str]) -> None:
    """What else is known of users who have gone, so that a new user of that name inherits nothing."""
    contacts.remove(writer, users)
    training.refresh_tastes(writer, _batch(writer), tastes.detach(writer, "username", users))
    aliases.remove(writer, "username", users)


def _batch(writer: WriteTransaction) -> Batch:
    return writer.resumed(Batch(Kind.EXPIRE, "swept mail", ""), training.BURST_SECONDS)

"""What keeps the ledger from growing for ever."""

import time

from spamodds.label import Label
from spamodds.ledger.database import DamagedLedgerError
from spamodds.ledger.read_transaction import ReadTransaction
from spamodds.ledger.records import DAY, Batch, Head, Kind
from spamodds.ledger.write_transaction import WriteTransaction

EXPIRED_AT_ONCE = 5000
# An expired message stays out of reach of `learn --mailbox` while the ledger turns over five times.
# On its way through, a message takes three serial numbers.
EXPIRED_SERIALS_PER_MESSAGE = 5 * 3
# How long a batch stays listed when none of its lessons is left.
HISTORY_SECONDS = 365 * DAY
DUE = "FROM messages WHERE discard_after <= ? AND position <= ?"


def excess(head: Head, limit: int) -> dict[Label, int]:
    """How many of each class are too many. A class with no more than half of the limit loses none."""
    spam = min(head.spam, max(limit // 2, limit - head.ham))
    return {Label.SPAM: head.spam - spam, Label.HAM: max(0, head.ham - (limit - spam))}


def expire(edit: WriteTransaction, limit: int) -> int:
    """Remove some or all of the excess, oldest first, and return how many."""
    start = edit.head.position
    batch = edit.resumed(Batch(Kind.EXPIRE, "learning.max_messages", ""), DAY)
    if batch.id and batch.started < edit.now - DAY:
        batch = Batch(batch.kind, batch.source, batch.reporter)
    for label, count in excess(edit.head, limit).items():
        oldest = edit.oldest(label, min(count, EXPIRED_AT_ONCE))
        edit.database.run_many("DELETE FROM lessons WHERE identity = ?", [(old.identity,) for old in oldest])
        for message in oldest:
            assert message.identity
            edit.record(batch, message.identity, None)
            edit.relabel(batch, message, None)
    if edit.head.position == start and any(excess(edit.head, limit).values()):
        raise DamagedLedgerError(edit.database.location, "it has fewer messages than its totals say")
    return edit.head.position - start


def is_untidy(view: ReadTransaction, applied: int, limit: int) -> bool:
    """Whether `tidy` is worth a turn at writing."""
    run = view.database.run
    return bool(
        run(f"SELECT 1 {DUE} LIMIT 1", time.time(), applied)
        or run("SELECT 1 FROM changes WHERE position = ?", applied - limit * 11 // 10)
    )


def tidy(edit: WriteTransaction, applied: int, limit: int) -> None:
    """Delete what has been kept long enough. This host's model has the changes up to `applied`."""
    run = edit.database.run
    for table in ("extracts", "remains", "messages"):
        run(f"DELETE FROM {table} WHERE id IN (SELECT id {DUE})", edit.now, applied)
    # A model that is more changes behind than there are messages is quicker to rebuild.
    run("DELETE FROM changes WHERE position <= ?", applied - limit)
    run(
        """
        DELETE FROM lessons WHERE id < ?
        AND batch IN (SELECT id FROM batches WHERE reporter = '' AND kind = ?)
        """,
        edit.head.last_serial - EXPIRED_SERIALS_PER_MESSAGE * limit,
        Kind.EXPIRE,
    )
    run(
        """
        DELETE FROM batches WHERE ended < ? AND NOT EXISTS (SELECT 1 FROM lessons WHERE batch = batches.id)
        AND id NOT IN (SELECT undone_by FROM batches WHERE undone_by IS NOT NULL)
        """,
        edit.now - HISTORY_SECONDS,
    )

"""Expiry, which keeps the ledger from growing for ever, and deleting what has been kept long enough.

An expired message leaves the model at once. Its text and lessons stay for `learning.redo_days`, so that
undoing the batch that pushed it out can bring it back.
"""

from typing import NamedTuple

from msgspec.structs import replace

from spamodds.clock import DAY, Clock
from spamodds.label import Label
from spamodds.ledger import contacts, rules, tastes, training
from spamodds.ledger.database import DamagedLedgerError
from spamodds.ledger.read_transaction import ReadTransaction
from spamodds.ledger.records import Batch, Head, Kind, Lesson, StoredMessage
from spamodds.ledger.write_transaction import WriteTransaction
from spamodds.settings.learning import LearningSettings

EXPIRED_AT_ONCE = 5000
# An expired message stays out of reach of `learn --mailbox` while the ledger turns over five times.
# On its way through, a message takes three serial numbers.
EXPIRED_SERIALS_PER_MESSAGE = 5 * 3
# How long a batch stays listed when none of its lessons is left.
HISTORY_SECONDS = 365 * DAY
# In `+batch IN (...)` the plus keeps the query planner on the index by identity.
EXPIRIES = f"SELECT id FROM batches WHERE reporter = '' AND kind = '{Kind.EXPIRE}'"
# The expired messages that are kept until after a given time.
EXPIRED = f"""
    FROM messages WHERE discard_after > ?
    AND EXISTS (SELECT 1 FROM lessons WHERE identity = messages.identity AND +batch IN ({EXPIRIES}))
"""
# The messages whose time is up, and that the model no longer counts. `_due` gives the parameters.
DUE = """
    FROM messages WHERE position <= ?
    AND (discard_after <= ? AND (identity IS NULL OR discard_after >= ?) OR discard_after > ?)
"""


class Limits(NamedTuple):
    max_messages: int
    # How long the text of an undone or expired message is kept.
    keep_seconds: float

    @classmethod
    def of(cls, settings: LearningSettings) -> "Limits":
        return cls(settings.max_messages, settings.redo_days * DAY)


def excess(head: Head, limit: int) -> dict[Label, int]:
    """How many of each class are too many. A class with no more than half of the limit loses none."""
    spam = min(head.spam, max(limit // 2, limit - head.ham))
    return {Label.SPAM: head.spam - spam, Label.HAM: max(0, head.ham - (limit - spam))}


def expire(writer: WriteTransaction, limits: Limits) -> int:
    """Remove some or all of the excess, oldest first, and return how many."""
    start, too_many = writer.head.position, excess(writer.head, limits.max_messages)
    batch = writer.resumed(Batch(Kind.EXPIRE, "learning.max_messages", ""), DAY)
    if batch.id and batch.started < writer.now - DAY:
        batch = Batch(batch.kind, batch.source, batch.reporter)
    query = "SELECT batch FROM lessons WHERE label IS NOT NULL ORDER BY id DESC LIMIT ?"
    pushing = {row[0] for row in writer.database.run(query, sum(too_many.values()))}
    for label, count in too_many.items():
        oldest = writer.oldest(label, min(count, EXPIRED_AT_ONCE))
        # Undoing a batch would not bring back its own messages, so those need not be kept.
        query = "SELECT identity, batch FROM lessons WHERE label IS NOT NULL AND identity IN ({})"
        taught = writer.database.among(query, [message.identity for message in oldest])
        kept = {identity for identity, number in taught if number not in pushing}
        for message in oldest:
            assert message.identity
            writer.record_removal(batch, message.identity)
            writer.relabel(batch, message, None, limits.keep_seconds if message.identity in kept else 0)
    if writer.head.position == start and any(too_many.values()):
        raise DamagedLedgerError(writer.database.location, "it has fewer messages than its totals say")
    writer.save()
    _limit_expired(writer, limits.max_messages)
    return writer.head.position - start


def _limit_expired(writer: WriteTransaction, most: int) -> None:
    """Keep the text of only the last `most` expired messages, which is enough to undo any one batch."""
    run, soon = writer.database.run, writer.now + writer.database.grace_seconds
    if (waiting := run("SELECT COUNT(*) FROM messages WHERE discard_after > ?", soon)[0][0]) > most:
        surplus = f"SELECT id {EXPIRED} ORDER BY position DESC LIMIT ? OFFSET ?"
        run(f"UPDATE messages SET discard_after = ? WHERE id IN ({surplus})", soon, soon, waiting, most)


def bring_back(writer: WriteTransaction, undo: Batch, limit: int) -> int:
    """Restore the messages that expired last, as far as an undo has made room. Returns how many."""
    writer.save()
    expired = _expired(writer)
    spam, ham = writer.head.spam + len(expired[Label.SPAM]), writer.head.ham + len(expired[Label.HAM])
    restored = []
    for label, too_many in excess(replace(writer.head, spam=spam, ham=ham), limit).items():
        place = min((message.position for message in writer.oldest(label, 1)), default=0)
        for message, deciding in reversed(expired[label][too_many:]):
            writer.relabel(undo, message, deciding)
            # It is still older than the others, so it is the first to expire again.
            message.position = place = place - 1
            restored.append((message.identity,))
    writer.database.run_many(f"DELETE FROM lessons WHERE identity = ? AND +batch IN ({EXPIRIES})", restored)
    return len(restored)


def _expired(reader: ReadTransaction) -> dict[Label, list[tuple[StoredMessage, Lesson]]]:
    """The expired messages that still have their text, oldest first, by the label that they would have."""
    rows = reader.database.run(f"SELECT identity {EXPIRED} ORDER BY position", -1)
    identities = list(dict.fromkeys(row[0] for row in rows))
    copies, lessons = reader.newest_copies(identities), reader.lessons(identities)
    expired: dict[Label, list[tuple[StoredMessage, Lesson]]] = {label: [] for label in Label}
    for identity in identities:
        message = copies.get(identity)
        deciding = rules.deciding([one for one in lessons[identity] if one.kind is not Kind.EXPIRE])
        if message and deciding and deciding.label and not message.label:
            expired[deciding.label].append((message, deciding))
    return expired


def _due(clock: Clock, applied: int, limits: Limits) -> tuple[float, ...]:
    """After a jump of the clock, only a deadline that has passed since the jump can be trusted."""
    trusted_from = clock.last_jump if clock.jumped_within(limits.keep_seconds) else None
    return applied, clock.now, trusted_from or 0, clock.misdated_after(limits.keep_seconds)


def needs_pruning(reader: ReadTransaction, applied: int, limits: Limits, clock: Clock) -> bool:
    """Whether `prune` is worth a write transaction."""
    run = reader.database.run
    return bool(
        run(f"SELECT 1 {DUE} LIMIT 1", *_due(clock, applied, limits))
        or run("SELECT 1 FROM changes WHERE position = ?", applied - limits.max_messages * 11 // 10)
        or contacts.any_expired(reader, clock)
        or tastes.expired(reader, clock)
    )


def prune(writer: WriteTransaction, applied: int, limits: Limits, clock: Clock) -> None:
    """Delete what has been kept long enough. This host's model has the changes up to `applied`."""
    run, due = writer.database.run, _due(clock, applied, limits)
    # Only the lesson that says so, and the moves that tastes rest on, outlive an expired message's text.
    expiries = f"""
        SELECT identity, MAX(id) FROM lessons
        WHERE identity IN (SELECT identity {DUE}) AND +batch IN ({EXPIRIES}) GROUP BY identity
    """
    query = f"DELETE FROM lessons WHERE identity = ? AND id < ? AND NOT ({tastes.MOVES})"
    writer.database.run_many(query, run(expiries, *due))
    for table in ("extracts", "remains", "messages"):
        run(f"DELETE FROM {table} WHERE id IN (SELECT id {DUE})", *due)
    # A model that is more changes behind than there are messages is quicker to rebuild.
    run("DELETE FROM changes WHERE position <= ?", applied - limits.max_messages)
    run("DELETE FROM facts WHERE value = 0 AND position <= ?", applied - limits.max_messages)
    contacts.expire(writer, clock)
    run(
        f"""
        DELETE FROM lessons WHERE identity IN (
            SELECT identity FROM lessons AS expiry WHERE id < ? AND batch IN ({EXPIRIES})
            AND NOT EXISTS (SELECT 1 FROM messages WHERE identity = expiry.identity)
            AND NOT EXISTS (
                SELECT 1 FROM lessons WHERE identity = expiry.identity AND (id > expiry.id OR {tastes.MOVES})
            )
        )
        """,
        writer.head.last_serial - EXPIRED_SERIALS_PER_MESSAGE * limits.max_messages,
    )
    if not clock.jumped_within(HISTORY_SECONDS):
        run(
            """
            DELETE FROM batches WHERE ended < ?
            AND NOT EXISTS (SELECT 1 FROM lessons WHERE batch = batches.id)
            AND NOT EXISTS (SELECT 1 FROM contacts WHERE batch = batches.id)
            AND id NOT IN (SELECT undone_by FROM batches WHERE undone_by IS NOT NULL)
            """,
            clock.now - HISTORY_SECONDS,
        )
    senders = tastes.detach(writer, "id", tastes.expired(writer, clock))
    training.refresh_tastes(writer, Batch(Kind.EXPIRE, "tastes", ""), senders, limits.keep_seconds)

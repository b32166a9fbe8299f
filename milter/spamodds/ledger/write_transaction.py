"""Writing the ledger, within one transaction. Rows gather in memory and go to the database together."""

import os
import time

from msgspec.structs import astuple

from spamodds.errors import DataError
from spamodds.label import Label
from spamodds.ledger.database import Database, Row
from spamodds.ledger.read_transaction import ReadTransaction
from spamodds.ledger.records import About, Batch, Claim, Lesson, StoredMessage
from spamodds.strength import Strength, Trust

# The message of a change that alters no counts, and only makes the models read the facts and the users again.
NO_MESSAGE = 0


class WriteTransaction(ReadTransaction):
    """What it reads does not include its own changes until `save`."""

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self.now = time.time()
        self._mark = self.head.mark
        self._batches: dict[int, Batch] = {}
        self._new: dict[int, StoredMessage] = {}
        self._altered: dict[int, StoredMessage] = {}
        self._rows: dict[str, list[Row]] = {"extracts": [], "lessons": [], "changes": []}
        self._facts: dict[int, tuple[int, int | None]] = {}
        self._users_changed = False

    def resumed(self, batch: Batch, within_seconds: float) -> Batch:
        """The reporter's latest batch if `batch` continues it, or else `batch`."""
        for last in self.batches(
            "reporter = ? AND ended BETWEEN ? AND ?",
            batch.reporter,
            self.now - within_seconds,
            self.now + within_seconds,
            limit=1,
        ):
            if (last.kind, last.source, last.undone_by) == (batch.kind, batch.source, None):
                return last
        return batch

    def touch(self, batch: Batch) -> None:
        """Have the batch saved, numbering it if it is new."""
        if not batch.id:
            self.head.last_batch += 1
            batch.id, batch.started = self.head.last_batch, self.now
        elif batch.id not in self._batches and self.batches("id = ?", batch.id) != [batch]:
            raise DataError(f"batch {batch.id} was undone or replaced while it ran, so this run stops")
        batch.ended = self.now
        self._batches[batch.id] = batch

    def record(self, batch: Batch, identity: bytes, lesson: Lesson, about: About | None = None) -> None:
        """Add a lesson to the batch."""
        self.touch(batch)
        weight = int(lesson.strength), int(lesson.trust), lesson.score
        row = self.serial(), batch.id, identity, lesson.label, lesson.user, *weight, self.now
        self._rows["lessons"].append((*row, int(lesson.personal), *(about or About()), lesson.alias))

    def record_removal(self, batch: Batch, identity: bytes) -> None:
        self.record(batch, identity, Lesson(None, batch.kind, batch.source, batch.reporter))

    def set_fact(self, key: int, value: int, sender: int | None = None) -> None:
        """Tell every host's model a 64-bit number under a keyed hash. 0 removes the fact."""
        self._facts[key] = value, sender if value else None

    def note_users_changed(self) -> None:
        """Have every host's model read again whose mail is learned, and for which aliases."""
        self._users_changed = True

    def store(self, claim: Claim) -> StoredMessage:
        message = StoredMessage(self.serial(), claim.identity, None)
        self._new[message.id] = message
        self._rows["extracts"].append((message.id, claim.extract))
        return message

    def relabel(
        self, batch: Batch, message: StoredMessage, deciding: Lesson | None, keep_seconds: float = 0
    ) -> None:
        """Give a message the label of its deciding lesson. With none, it goes after `keep_seconds`."""
        head, previous = self.head, message.label
        label, user, strength, trust, alias = _decided_by(deciding)
        if (previous, message.trust) != (label, trust):
            self._add_change(message.id, previous, label, message.trust, trust)
            head.count_changes += 1
            message.position = head.position
        if previous != label:
            self.touch(batch)
            head.spam += (label is Label.SPAM) - (previous is Label.SPAM)
            head.ham += (label is Label.HAM) - (previous is Label.HAM)
            batch.spam += label is Label.SPAM
            batch.ham += label is Label.HAM
            batch.relabelled += bool(label and previous)
            batch.removed += label is None
        self._users_changed |= (message.user, message.strength, message.alias) != (user, strength, alias)
        message.label, message.user, message.strength, message.trust = label, user, strength, trust
        message.alias = alias
        message.discard_after = None if label else self.now + max(keep_seconds, self.database.grace_seconds)
        if message.id not in self._new:
            self._altered[message.id] = message

    def decide(
        self, batch: Batch, message: StoredMessage, deciding: Lesson | None, keep_seconds: float = 0
    ) -> None:
        """`relabel`, unless the message is as that lesson has it already."""
        decided = message.label, message.user, message.strength, message.trust, message.alias
        if decided != _decided_by(deciding):
            self.relabel(batch, message, deciding, keep_seconds)

    def _add_change(
        self, message: int, previous: Label | None, label: Label | None, previous_trust: Trust, trust: Trust
    ) -> None:
        self.head.position += 1
        row = self.head.position, self._mark, message, previous, label, int(previous_trust), int(trust)
        self._rows["changes"].append(row)

    def save(self) -> None:
        """Send the gathered rows to the database, so that later reads include them."""
        database = self.database
        if not self._rows["changes"] and (self._facts or self._users_changed):
            self._add_change(NO_MESSAGE, None, None, Trust.FULL, Trust.FULL)
        if changed := bool(self._rows["changes"]):
            self.head.mark = int.from_bytes(os.urandom(7))
        for table, rows in self._rows.items():
            database.insert(table, rows)
            rows.clear()
        database.insert("messages", [_row(message) for message in self._new.values()])
        if self._altered:
            database.run_many(
                """
                UPDATE messages SET identity = ?, label = ?, position = ?, discard_after = ?,
                    username = ?, strength = ?, trust = ?, alias = ?
                WHERE id = ?
                """,
                [(*_row(message)[1:], message.id) for message in self._altered.values()],
            )
        self._new.clear()
        self._altered.clear()
        for batch in self._batches.values():
            database.run("DELETE FROM batches WHERE id = ?", batch.id)
            database.insert("batches", [astuple(batch)])
        self._save_facts()
        if self._batches or changed:
            self.save_head()

    def _save_facts(self) -> None:
        query = """
            INSERT INTO facts VALUES (?, ?, ?, ?)
            ON CONFLICT (id) DO UPDATE
            SET value = excluded.value, position = excluded.position, sender = excluded.sender
        """
        if self._facts:
            rows = [(key, value, self.head.position, sender) for key, (value, sender) in self._facts.items()]
            self.database.run_many(query, rows)
        self._facts.clear()
        self._users_changed = False

    def save_head(self) -> None:
        columns = ", ".join(f"{name} = ?" for name in self.head.__struct_fields__)
        self.database.run(f"UPDATE head SET {columns}", *astuple(self.head))

    def serial(self) -> int:
        self.head.last_serial += 1
        return self.head.last_serial


def _row(message: StoredMessage) -> Row:
    return *astuple(message)[:-3], int(message.strength), int(message.trust), message.alias


def _decided_by(lesson: Lesson | None) -> tuple[Label | None, str, Strength, Trust, int | None]:
    if lesson is None:
        return None, "", Strength.LABELLED, Trust.FULL, None
    return lesson.label, lesson.user, lesson.strength, lesson.trust, lesson.alias

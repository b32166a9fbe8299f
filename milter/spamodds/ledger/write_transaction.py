"""Writing the ledger, within one transaction. Rows gather in memory and go to the database together."""

import os
import time

from msgspec.structs import astuple

from spamodds.errors import DataError
from spamodds.label import Label
from spamodds.ledger.database import Database, Row
from spamodds.ledger.read_transaction import ReadTransaction
from spamodds.ledger.records import Batch, Claim, StoredMessage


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

    def record(self, batch: Batch, identity: bytes, label: Label | None) -> None:
        """Add a lesson to the batch."""
        self.touch(batch)
        self._rows["lessons"].append((self._serial(), batch.id, identity, label))

    def store(self, claim: Claim) -> StoredMessage:
        message = StoredMessage(self._serial(), claim.identity, None)
        self._new[message.id] = message
        self._rows["extracts"].append((message.id, claim.extract))
        return message

    def relabel(
        self, batch: Batch, message: StoredMessage, label: Label | None, keep_seconds: float = 0
    ) -> None:
        """Change a message's label. Without one, it is discarded after `keep_seconds`."""
        head, previous = self.head, message.label
        if previous != label:
            self.touch(batch)
            head.position += 1
            self._rows["changes"].append((head.position, self._mark, message.id, previous, label))
            head.spam += (label is Label.SPAM) - (previous is Label.SPAM)
            head.ham += (label is Label.HAM) - (previous is Label.HAM)
            batch.spam += label is Label.SPAM
            batch.ham += label is Label.HAM
            batch.relabelled += bool(label and previous)
            batch.removed += label is None
            message.label, message.position = label, head.position
        message.discard_after = None if label else self.now + max(keep_seconds, self.database.grace_seconds)
        if message.id not in self._new:
            self._altered[message.id] = message

    def save(self) -> None:
        """Send the gathered rows to the database, so that later reads include them."""
        database = self.database
        if self._rows["changes"]:
            self.head.mark = int.from_bytes(os.urandom(7))
        for table, rows in self._rows.items():
            database.insert(table, rows)
            rows.clear()
        database.insert("messages", [astuple(message) for message in self._new.values()])
        if self._altered:
            database.run_many(
                "UPDATE messages SET identity = ?, label = ?, position = ?, discard_after = ? WHERE id = ?",
                [(*astuple(message)[1:], message.id) for message in self._altered.values()],
            )
        self._new.clear()
        self._altered.clear()
        for batch in self._batches.values():
            database.run("DELETE FROM batches WHERE id = ?", batch.id)
            database.insert("batches", [astuple(batch)])
        if self._batches:
            self.save_head()

    def save_head(self) -> None:
        columns = ", ".join(f"{name} = ?" for name in self.head.__struct_fields__)
        self.database.run(f"UPDATE head SET {columns}", *astuple(self.head))

    def _serial(self) -> int:
        self.head.last_serial += 1
        return self.head.last_serial

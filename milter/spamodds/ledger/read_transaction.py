"""Reading the ledger, within one transaction."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from spamodds.errors import DataError
from spamodds.label import Label
from spamodds.ledger.database import DamagedLedgerError, Database
from spamodds.ledger.records import Batch, Head, Kind, Lesson, Move, StoredMessage, label_of
from spamodds.mail.extract import unpack
from spamodds.mail.message import Message

EXTRACTS_PER_QUERY = 100


class ReadTransaction:
    def __init__(self, database: Database) -> None:
        self.database = database
        rows = database.run("SELECT * FROM head")
        if len(rows) != 1:
            raise DamagedLedgerError(database.location, "its summary row is missing")
        self.head = Head(*rows[0])

    def batches(self, condition: str = "1 = 1", *values: object, limit: int | None = None) -> list[Batch]:
        """The batches that meet an SQL condition, newest first."""
        query = f"SELECT * FROM batches WHERE {condition} ORDER BY id DESC"
        rows = self.database.run(query if limit is None else f"{query} LIMIT {limit:d}", *values)
        return [Batch(Kind(kind), *rest) for kind, *rest in rows]

    def identities_in(self, batches: Sequence[Batch]) -> list[bytes]:
        """The identities of the messages that have a lesson in these batches."""
        query = "SELECT identity FROM lessons WHERE batch IN ({}) ORDER BY id"
        return list(dict.fromkeys(row[0] for row in self.database.among(query, [b.id for b in batches])))

    def lessons(self, identities: Sequence[bytes]) -> defaultdict[bytes, list[Lesson]]:
        query = """
            SELECT identity, label, kind, source, reporter, undone_by
            FROM lessons JOIN batches ON batches.id = batch WHERE identity IN ({}) ORDER BY lessons.id
        """
        found = defaultdict(list)
        for identity, label, kind, source, reporter, undo in self.database.among(query, [*{*identities}]):
            found[identity].append(Lesson(label_of(label), Kind(kind), source, reporter, undo is not None))
        return found

    def copies(self, identities: Sequence[bytes]) -> list[StoredMessage]:
        """The stored copies of these messages, older ones first. Only a message's newest can have a label."""
        query = "SELECT * FROM messages WHERE identity IN ({}) ORDER BY id"
        return [_stored(*row) for row in self.database.among(query, [*{*identities}])]

    def newest_copies(self, identities: Sequence[bytes]) -> dict[bytes | None, StoredMessage]:
        return {copy.identity: copy for copy in self.copies(identities)}

    def oldest(self, label: Label, count: int) -> list[StoredMessage]:
        query = "SELECT * FROM messages WHERE label = ? ORDER BY position LIMIT ?"
        return [_stored(*row) for row in self.database.run(query, label, count)]

    def sample(self, per_class: int) -> dict[int, Label]:
        """The messages of each class with the lowest identities, in identity order."""
        query = "SELECT identity, id FROM messages WHERE label = ? ORDER BY identity LIMIT ?"
        rows = [(a, b, label) for label in Label for a, b in self.database.run(query, label, per_class)]
        return {message: label for _, message, label in sorted(rows)}

    def everything(self) -> Iterator[tuple[bytes, Label | None, bytes]]:
        """The identity, label and extract of every stored message, in the order they were stored."""
        query = """
            SELECT messages.id, identity, label, packed FROM messages LEFT JOIN extracts USING (id)
            WHERE messages.id > ? AND identity IS NOT NULL ORDER BY messages.id LIMIT ?
        """
        last = 0
        while rows := self.database.run(query, last, EXTRACTS_PER_QUERY):
            last = rows[-1][0]
            for _, identity, label, packed in rows:
                if packed is None or label not in (None, *Label):
                    raise DamagedLedgerError(self.database.location, "a message is incomplete")
                yield identity, label_of(label), packed

    def extracts(self, messages: Sequence[int]) -> Iterator[tuple[int, bytes]]:
        """The extracts that these messages still have, in the order given."""
        for start in range(0, len(messages), EXTRACTS_PER_QUERY):
            some = messages[start : start + EXTRACTS_PER_QUERY]
            found = {row[0]: row[1] for row in self.database.among(_EXTRACTS, some)}
            yield from ((message, found[message]) for message in some if message in found)

    def open_extract(self, packed: bytes) -> Message:
        try:
            return unpack(packed)
        except DataError as error:
            raise DamagedLedgerError(self.database.location, error) from error

    def require_totals(self, spam: int, ham: int) -> None:
        if (spam, ham) != (self.head.spam, self.head.ham):
            raise DamagedLedgerError(self.database.location, "its totals disagree with its messages")

    def erased_keys(self, messages: Sequence[int], tokenizer: str) -> Iterator[tuple[int, bytes]]:
        """The token keys that erased messages left in the table `remains`, if this tokenizer made them."""
        for message, maker, keys in self.database.among("SELECT * FROM remains WHERE id IN ({})", messages):
            if maker == tokenizer:
                yield message, keys

    def moves_since(self, position: int, mark: int) -> dict[int, Move] | None:
        """What changed after that point, or None if the ledger no longer tells or never passed it."""
        if (position, mark) == (self.head.position, self.head.mark):
            return {}
        if self.database.run("SELECT after_mark FROM changes WHERE position = ?", position + 1) != [(mark,)]:
            return None
        moves: dict[int, Move] = {}
        query = "SELECT message, previous, label FROM changes WHERE position > ? ORDER BY position"
        for message, previous, label in self.database.run(query, position):
            moves.setdefault(message, Move(label_of(previous), None)).label = label_of(label)
        return {message: move for message, move in moves.items() if move.previous != move.label}


_EXTRACTS = "SELECT id, packed FROM extracts WHERE id IN ({})"


def _stored(
    number: int, identity: bytes, label: str | None, position: int, after: float | None
) -> StoredMessage:
    return StoredMessage(number, identity, label_of(label), position, after)

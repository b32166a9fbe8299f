"""Reading the ledger, within one transaction."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from spamodds.errors import DataError
from spamodds.label import Label
from spamodds.ledger.database import DamagedLedgerError, Database, Row
from spamodds.ledger.records import Batch, Head, Kind, Lesson, Move, StoredMessage, label_of
from spamodds.mail.extract import unpack
from spamodds.mail.message import Message
from spamodds.site_key import SiteKey
from spamodds.strength import Strength, Trust

EXTRACTS_PER_QUERY = 100
FACTS_PER_QUERY = 50_000


class ReadTransaction:
    def __init__(self, database: Database) -> None:
        self.database = database
        rows = database.run("SELECT * FROM head")
        if len(rows) != 1:
            raise DamagedLedgerError(database.location, "its summary row is missing")
        self.head = Head(*rows[0])

    @cached_property
    def site_key(self) -> SiteKey:
        return SiteKey(self.head.secret)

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
            SELECT identity, label, kind, source, reporter, undone_by,
                username, strength, trust, score, learned, personal, alias
            FROM lessons JOIN batches ON batches.id = batch WHERE identity IN ({}) ORDER BY lessons.id
        """
        found = defaultdict(list)
        for *row, alias in self.database.among(query, [*{*identities}]):
            identity, label, kind, source, reporter, undo, user, strength, trust, score, time, personal = row
            batch = Kind(kind), source, reporter, undo is not None
            weight = Strength(strength), Trust(trust), score
            lesson = Lesson(label_of(label), *batch, user, *weight, time, bool(personal), alias)
            found[identity].append(lesson)
        return found

    def copies(self, identities: Sequence[bytes]) -> list[StoredMessage]:
        """The stored copies of these messages, older ones first. Only a message's newest can have a label."""
        query = "SELECT * FROM messages WHERE identity IN ({}) ORDER BY id"
        return [self._stored(row) for row in self.database.among(query, [*{*identities}])]

    def newest_copies(self, identities: Sequence[bytes]) -> dict[bytes | None, StoredMessage]:
        return {copy.identity: copy for copy in self.copies(identities)}

    def oldest(self, label: Label, count: int) -> list[StoredMessage]:
        query = "SELECT * FROM messages WHERE label = ? ORDER BY position LIMIT ?"
        return [self._stored(row) for row in self.database.run(query, label, count)]

    def sample(self, per_class: int, at_least: int) -> dict[int, Label]:
        """The messages of each class with the lowest identities, in identity order.

        Users' moves are the hardest mail, not a sample of it, so they only fill a class up to `at_least`.
        """
        query = "SELECT identity, id, label FROM messages WHERE label = ? AND {} ORDER BY identity LIMIT ?"
        moved = f"strength = {Strength.MOVED} AND trust = {Trust.FULL}"
        rows = []
        for label in Label:
            typical = self.database.run(query.format(f"strength <> {Strength.MOVED}"), label, per_class)
            rows += typical + self.database.run(query.format(moved), label, max(0, at_least - len(typical)))
        return {message: Label(label) for _, message, label in sorted(map(tuple, rows))}

    def mail_by_user(self) -> list[Row]:
        """Each user, their learned spam and ham other than moves, and their fully trusted moves of each."""
        counts = ", ".join(
            f"COUNT(*) FILTER (WHERE label = '{label}' AND strength {moved} {Strength.MOVED})"
            for moved in ("<>", "=")
            for label in (Label.SPAM, Label.HAM)
        )
        return self.database.run(
            f"SELECT username, {counts} FROM messages WHERE username > '' AND trust = {Trust.FULL} GROUP BY 1"
        )

    def facts_since(self, position: int) -> Iterator[Sequence[Row]]:
        """The keys and values of the facts that changed after that point, in runs that are sorted by key."""
        if position:
            yield sorted(map(tuple, self.database.run(f"{_FACTS} WHERE position > ?", position)))
            return
        last = 0
        while rows := self.database.run(f"{_FACTS} WHERE id > ? ORDER BY id LIMIT ?", last, FACTS_PER_QUERY):
            last = rows[-1][0]
            yield rows

    def everything(self) -> Iterator[tuple[StoredMessage, bytes]]:
        """Every stored message with its extract, in the order they were stored."""
        query = """
            SELECT messages.*, packed FROM messages LEFT JOIN extracts USING (id)
            WHERE messages.id > ? AND identity IS NOT NULL ORDER BY messages.id LIMIT ?
        """
        last = 0
        while rows := self.database.run(query, last, EXTRACTS_PER_QUERY):
            last = rows[-1][0]
            for *row, packed in rows:
                if packed is None:
                    raise DamagedLedgerError(self.database.location, "a message is incomplete")
                yield self._stored(row), packed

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
        query = """
            SELECT message, previous, label, previous_trust, trust FROM changes
            WHERE position > ? ORDER BY position
        """
        for message, previous, label, previous_trust, trust in self.database.run(query, position):
            move = moves.setdefault(message, Move(label_of(previous), None, Trust(previous_trust)))
            move.label, move.trust = label_of(label), Trust(trust)
        return {
            message: move
            for message, move in moves.items()
            if (move.previous, move.previous_trust) != (move.label, move.trust)
        }

    def _stored(self, row: Row) -> StoredMessage:
        number, identity, label, position, after, user, strength, trust, alias = row
        try:
            decided = user, Strength(strength), Trust(trust), alias
            return StoredMessage(number, identity, label_of(label), position, after, *decided)
        except ValueError:
            raise DamagedLedgerError(self.database.location, "a message is incomplete") from None


_EXTRACTS = "SELECT id, packed FROM extracts WHERE id IN ({})"
_FACTS = "SELECT id, value FROM facts"

"""Weighing each user's moves by their record. `spamodds.strength` has the rules."""

from collections.abc import Sequence
from typing import NamedTuple

from spamodds.clock import DAY
from spamodds.label import Label
from spamodds.ledger.read_transaction import ReadTransaction
from spamodds.ledger.write_transaction import WriteTransaction
from spamodds.strength import (
    CLEAR_HAM,
    CLEAR_SPAM,
    RECORD_DAYS,
    Strength,
    Trust,
    contradicts,
    is_unreliable,
    trust_in_move,
)

RECENT_MOVES = f"""
    FROM lessons JOIN batches ON batches.id = batch
    WHERE strength = {Strength.MOVED} AND undone_by IS NULL AND label IS NOT NULL AND learned > ?
"""
# `strength.contradicts`, in SQL.
CONTRADICTS = f"label = 'spam' AND score < {CLEAR_HAM} OR label = 'ham' AND score >= {CLEAR_SPAM}"


class ReporterRecord(NamedTuple):
    """One user's recent moves with one label."""

    user: str
    label: Label
    moves: int
    contradicting: int

    @property
    def unreliable(self) -> bool:
        return is_unreliable(self.moves, self.contradicting)


def unreliable_reporters(reader: ReadTransaction, now: float) -> list[ReporterRecord]:
    return [record for record in _records(reader, now, "username <> ?", "") if record.unreliable]


def _records(reader: ReadTransaction, now: float, condition: str, user: str) -> list[ReporterRecord]:
    query = f"""
        SELECT username, label, COUNT(*), COUNT(*) FILTER (WHERE {CONTRADICTS})
        {RECENT_MOVES} AND {condition} GROUP BY username, label ORDER BY username, label
    """
    rows = reader.database.run(query, now - RECORD_DAYS * DAY, user)
    return [ReporterRecord(name, Label(label), *counts) for name, label, *counts in rows]


def movers_in(reader: ReadTransaction, batches: Sequence[int]) -> list[str]:
    query = f"SELECT DISTINCT username FROM lessons WHERE batch IN ({{}}) AND +strength = {Strength.MOVED}"
    return sorted({user for (user,) in reader.database.among(query, batches) if user})


def review(writer: WriteTransaction, user: str) -> list[bytes]:
    """Give the user's recent moves the trust that their record earns now.

    Returns the identities of the messages that must be decided again.
    """
    records = _records(writer, writer.now, "username = ?", user)
    unreliable = {record.label for record in records if record.unreliable}
    query = f"SELECT lessons.id, identity, label, score, trust {RECENT_MOVES} AND username = ?"
    changed = [
        (earned.value, lesson, identity)
        for lesson, identity, label, score, trust in writer.database.run(
            query, writer.now - RECORD_DAYS * DAY, user
        )
        if (earned := trust_in_move(Label(label), score, unreliable=label in unreliable)) != trust
    ]
    writer.database.run_many("UPDATE lessons SET trust = ? WHERE id = ?", [row[:2] for row in changed])
    return [row[2] for row in changed]


class Reporters:
    """The records of the users whose moves one transaction learns."""

    def __init__(self, writer: WriteTransaction) -> None:
        self._writer = writer
        self._records: dict[str, dict[Label, ReporterRecord]] = {}
        self.turned_unreliable: set[str] = set()

    def add_move(self, user: str, label: Label, score: float | None) -> Trust:
        """Add a move to its user's record, and say how far it is trusted."""
        if not user:
            return trust_in_move(label, score, unreliable=False)
        if user not in self._records:
            records = _records(self._writer, self._writer.now, "username = ?", user)
            self._records[user] = {record.label: record for record in records}
        old = self._records[user].get(label, ReporterRecord(user, label, 0, 0))
        new = ReporterRecord(user, label, old.moves + 1, old.contradicting + contradicts(label, score))
        self._records[user][label] = new
        if new.unreliable and not old.unreliable:
            self.turned_unreliable.add(user)
        return trust_in_move(label, score, unreliable=new.unreliable)

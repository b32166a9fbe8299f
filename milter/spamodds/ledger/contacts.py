"""To whom users have written, and under which Message-IDs, as keyed hashes that expire.

Each contact supports one fact, whose value is the hour since the epoch in which its last contact expires.
"""

from collections.abc import Iterable, Sequence
from math import ceil
from typing import NamedTuple

from spamodds.clock import DAY, HOUR, Clock
from spamodds.ledger.read_transaction import ReadTransaction
from spamodds.ledger.records import Batch, Kind
from spamodds.ledger.write_transaction import WriteTransaction


class Contact(NamedTuple):
    user: str
    # The other party, in canonical form. Only its hash is stored, so that `forget` can find it.
    address: str
    key: int
    expires: float


def remember(writer: WriteTransaction, batch: Batch, contacts: Iterable[Contact]) -> None:
    """Record the contacts that would make a fact last longer."""
    latest = {contact.key: contact for contact in sorted(contacts, key=lambda contact: contact.expires)}
    known = expiries(writer, [*latest])
    new = [contact for contact in latest.values() if contact.expires > known.get(contact.key, writer.now)]
    if not new:
        return
    writer.touch(batch)
    batch.noted += len(new)
    superseded = [(contact.key, batch.id) for contact in new if contact.key in known]
    writer.database.run_many("DELETE FROM contacts WHERE fact = ? AND +batch = ?", superseded)
    hashed = writer.site_key.address
    rows = [(writer.serial(), batch.id, user, hashed(address), *rest) for user, address, *rest in new]
    writer.database.insert("contacts", rows)
    for contact in new:
        writer.set_fact(contact.key, ceil(contact.expires / HOUR))
    writer.save()


def expiries(reader: ReadTransaction, keys: Sequence[int], *, with_undone: bool = False) -> dict[int, float]:
    query = f"""
        SELECT fact, MAX(expires) FROM contacts JOIN batches ON batches.id = batch
        WHERE fact IN ({{}}) {"" if with_undone else "AND undone_by IS NULL"} GROUP BY fact
    """
    return {row[0]: row[1] for row in reader.database.among(query, keys)}


def _refresh(writer: WriteTransaction, keys: Iterable[int]) -> None:
    unique = [*{*keys}]
    latest = expiries(writer, unique)
    for key in unique:
        writer.set_fact(key, ceil(latest.get(key, 0) / HOUR))


def refresh_batches(writer: WriteTransaction, batches: Sequence[int]) -> int:
    """After these batches were undone or brought back. Returns how many contacts they have."""
    rows = writer.database.among("SELECT fact FROM contacts WHERE batch IN ({})", batches)
    _refresh(writer, keys := [row[0] for row in rows])
    return len(keys)


def remove(writer: WriteTransaction, users: Sequence[str], addresses: Sequence[str] = ()) -> bool:
    """Delete these users' contacts, and everyone's contacts with these addresses. True if there were any."""
    among, query = writer.database.among, "DELETE FROM contacts WHERE {} IN ({{}}) RETURNING fact"
    hashes = [*map(writer.site_key.address, addresses)]
    rows = [*among(query.format("username"), users), *among(query.format("address"), hashes)]
    _refresh(writer, [row[0] for row in rows])
    return bool(rows)


def any_expired(reader: ReadTransaction, clock: Clock) -> bool:
    """Only if one is a day overdue, so that the models are not rewritten for each."""
    query = "SELECT 1 FROM contacts WHERE expires < ? LIMIT 1"
    return bool(reader.database.run(query, clock.cutoff(DAY)))


def expire(writer: WriteTransaction, clock: Clock) -> None:
    if any_expired(writer, clock):
        rows = writer.database.run("DELETE FROM contacts WHERE expires < ? RETURNING fact", clock.now)
        _refresh(writer, [row[0] for row in rows])
        # A busy site makes thousands of these batches a day.
        query = """
            DELETE FROM batches WHERE kind = ?
            AND NOT EXISTS (SELECT 1 FROM contacts WHERE batch = batches.id)
        """
        writer.database.run(query, Kind.SENT)

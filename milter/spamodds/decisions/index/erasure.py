"""Erase a person's decision records and kept mail on every host.

The host that is asked leaves a request in the shared index. Each other host carries it out when it next
connects, and says so. The request's text names the person, so it goes as soon as all hosts have done that.
"""

import time
from contextlib import suppress

import msgspec

from spamodds.clock import DAY, read_clock
from spamodds.decisions.bursts import Bursts
from spamodds.decisions.index.host import HostIndexes
from spamodds.decisions.index.tables import transaction
from spamodds.decisions.index.writer import IndexWriter
from spamodds.decisions.kept.store import KeptMail
from spamodds.decisions.records import erase_records, personal_text
from spamodds.errors import SpamoddsError, TemporaryError
from spamodds.ledger.person import Person
from spamodds.settings.schema import Settings

# How long `forget` waits for the other hosts, which look for requests every few seconds.
WAIT_SECONDS = 10.0
POLL_SECONDS = 0.1


class ErasedRecords(msgspec.Struct):
    count: int = 0
    # They will erase their records and kept mail when they next connect.
    waiting_hosts: list[str] = []


def erase_everywhere(settings: Settings, mentions: list[str]) -> ErasedRecords:
    """This host's kept mail is left to the caller."""
    person = Person(mentions, None)
    with HostIndexes(settings) as indexes:
        count = _erase_here(indexes, person)
        if not (shared := indexes.shared):
            return ErasedRecords(count)
        apply_requests(indexes)
        count = max(count, shared.erase(lambda record: person.is_in(personal_text(record))))
        with transaction(database := shared.database, write=True):
            number = database.run("SELECT COALESCE(MAX(id), 0) + 1 FROM decision_erasures")[0][0]
            database.insert("decision_erasures", [(number, time.time(), msgspec.json.encode(mentions))])
            # Another host may have made a request just now, which is still to be carried out here.
            query = "UPDATE decision_hosts SET last_erasure = ? WHERE host = ? AND last_erasure = ?"
            database.run(query, number, indexes.host, number - 1)
        deadline = time.monotonic() + WAIT_SECONDS
        while (waiting := _hosts_before(shared, number)) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
        drop_finished_requests(indexes)
        database.rewrite()
        return ErasedRecords(count, waiting)


def apply_requests(indexes: HostIndexes) -> int:
    """Carry out what other hosts have asked for. Returns how many requests that was."""
    if not (shared := indexes.shared):
        return 0
    query = """
        SELECT id, requested, mentions FROM decision_erasures
        WHERE id > COALESCE((SELECT last_erasure FROM decision_hosts WHERE host = ?), 0) ORDER BY id
    """
    with transaction(database := shared.database):
        requests = database.run(query, indexes.host)
    for number, requested, mentions in requests:
        if mentions:
            _carry_out(indexes, shared, Person(msgspec.json.decode(mentions), None), requested)
        with transaction(database, write=True):
            database.run("UPDATE decision_hosts SET last_erasure = ? WHERE host = ?", number, indexes.host)
    if count := sum(bool(mentions) for *_, mentions in requests):
        drop_finished_requests(indexes)
        database.rewrite()
    return count


def _carry_out(indexes: HostIndexes, shared: IndexWriter, person: Person, requested: float) -> None:
    # Mail that was kept since then was not meant, and may be the only copy.
    KeptMail(indexes.settings).erase(person.is_in, person.is_mentioned, before=requested)
    _erase_here(indexes, person)
    # This host may have sent some after the host that asked had looked.
    shared.erase(lambda record: person.is_in(personal_text(record)), own_only=True)


def _erase_here(indexes: HostIndexes, person: Person) -> int:
    # They still count in the totals.
    with suppress(SpamoddsError, OSError):
        indexes.fill_own()
    count = erase_records(indexes.state, person.is_in)
    Bursts(indexes.state).erase(person.is_in)
    if indexes.has_own:
        with indexes.repairing():
            indexes.own.erase(lambda record: person.is_in(personal_text(record)))
            indexes.own.database.rewrite()
            deadline = time.monotonic() + WAIT_SECONDS
            while not indexes.own.database.empty_log():
                if time.monotonic() > deadline:
                    raise TemporaryError("another program is reading the decisions. Run this command again")
    return count


def _hosts_before(shared: IndexWriter, number: int) -> list[str]:
    with transaction(shared.database):
        found = shared.database.run("SELECT host FROM decision_hosts WHERE last_erasure < ?", number)
    return sorted(host.rpartition(" ")[0] for (host,) in found)


def drop_finished_requests(indexes: HostIndexes) -> None:
    """A host that has been away until all that it held has expired is no longer waited for."""
    if not (shared := indexes.shared):
        return
    keep = (max(indexes.settings.decisions.keep_days, indexes.settings.kept.keep_days) + 1) * DAY
    with transaction(database := shared.database, write=True):
        database.run("DELETE FROM decision_hosts WHERE seen < ?", read_clock(indexes.state).cutoff(keep))
        database.run("""
            UPDATE decision_erasures SET mentions = NULL WHERE mentions IS NOT NULL
            AND NOT EXISTS (SELECT 1 FROM decision_hosts WHERE last_erasure < decision_erasures.id)
        """)

"""Keep one index in step with this host's record files."""

import os
import socket
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from spamodds.clock import DAY, HOUR, read_clock
from spamodds.decisions.index import rows
from spamodds.decisions.index.series import DETAIL_DAYS, Series, TotalKey, count_totals, hour_and_day
from spamodds.decisions.index.tables import transaction
from spamodds.decisions.records import BLOCK_BYTES, Record, file_name, record_files
from spamodds.ledger.database import Database, Row
from spamodds.printable import printable
from spamodds.settings.schema import Settings
from spamodds.state import StateFolder

ROWS_AT_ONCE = 2000
ADD_TOTALS = """
    INSERT INTO decision_totals VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (series, period, domain, name, host)
    DO UPDATE SET amount = {}, version = excluded.version
"""


def host_of(state: StateFolder) -> str:
    """The machine's name, and a mark for the state folder, since a machine can run several instances."""
    return f"{printable(socket.gethostname())} {xxh3_64_hexdigest(os.fsencode(state.path.resolve()))[:8]}"


class FilePlace(NamedTuple):
    """How far a record file is indexed. `position` stays before a last line that is not whole."""

    inode: str = ""
    size: int = 0
    position: int = 0
    first_id: int | None = None
    last_id: int | None = None


class IndexWriter:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.database = database
        self._state = StateFolder(settings.state)
        self._keep_seconds = settings.decisions.keep_days * DAY
        # A host's own index stays its own when the machine is renamed.
        self._owner = host_of(self._state) if database.is_shared else ""

    def catch_up(self, since: float = 0, until_monotonic: float = float("inf")) -> bool:
        """Index the files from `since` on, newest first. False if time ran out, after a block or more."""
        with transaction(self.database):
            places = self._places()
        has_worked, oldest = False, file_name(max(0, since - HOUR))
        for name in (name for name in record_files(self._state) if name >= oldest):
            with suppress(FileNotFoundError):
                # What is appended from now on is left for next time, or a busy host would never finish.
                found, place = (self._state.path / name).lstat(), places.get(name, FilePlace())
                is_behind = (place.inode, place.size) != (str(found.st_ino), found.st_size)
                while is_behind:
                    if has_worked and time.monotonic() > until_monotonic:
                        return False
                    has_worked, is_behind = True, self._index_block(name, found.st_size)
        return True

    def _places(self, condition: str = "", *parameters: object) -> dict[str, FilePlace]:
        query = f"SELECT name, {', '.join(FilePlace._fields)} FROM decision_files WHERE host = ? {condition}"
        found = self.database.run(query, self._owner, *parameters)
        return {name: FilePlace(*place) for name, *place in found}

    def _index_block(self, name: str, goal: int) -> bool:
        """True if more of the file's first `goal` bytes is left."""
        # The file is read inside the transaction, so that an erasure can wait for those who have read it.
        with transaction(self.database, write=True), self._state.open_file(name) as file:
            found, place = os.fstat(file.fileno()), self._places("AND name = ?", name).get(name, FilePlace())
            is_same = place.inode == str(found.st_ino) and place.size <= found.st_size
            start = file.seek(place.position if is_same else 0)
            block = file.read(BLOCK_BYTES)
            records = [*map(rows.decoded, lines := block.split(b"\n"))]
            end = start + len(block)
            # The last line may still be being written. One that fills a whole block is no record.
            is_open = not records[-1] and len(lines[-1]) < BLOCK_BYTES
            ids = self._insert([*filter(None, records)])
            ids += filter(None, (place.first_id, place.last_id))
            place = FilePlace(
                str(found.st_ino),
                end,
                end - len(lines[-1]) * is_open,
                min(ids, default=None),
                max(ids, default=None),
            )
            self._drop_place(name)
            self.database.insert("decision_files", [(self._owner, name, *place)])
        return len(block) == BLOCK_BYTES and end < goal

    def _drop_place(self, name: str) -> None:
        self.database.run("DELETE FROM decision_files WHERE host = ? AND name = ?", self._owner, name)

    def _insert(self, records: list[Record]) -> list[int]:
        new = self._numbered(records)
        made = [rows.row_of(id, record) for id, record in new.items()]
        self.database.insert("decisions", [row for row, _ in made])
        self.database.insert("decision_keys", sorted(key for _, keys in made for key in keys))
        stored = [(id, self._owner, rows.encoded(record)) for id, record in new.items()]
        self.database.insert("decision_records", stored)
        if not self.database.is_shared:
            self.add_totals(count_totals(new.values()), host_of(self._state))
        return [*new]

    def _numbered(self, records: list[Record]) -> dict[int, Record]:
        """The records that the index lacks, by ID. A file is read again if it was copied or restored."""
        new: dict[int, Record] = {}
        wanted = [(rows.id_at(record.time), record) for record in records]
        while wanted:
            query = "SELECT id, record FROM decision_records WHERE id IN ({})"
            taken = {
                id: rows.decoded(stored) for id, stored in self.database.among(query, [w[0] for w in wanted])
            }
            waiting, wanted = wanted, []
            for id, record in waiting:
                if id not in taken and id not in new:
                    new[id] = record
                elif not (
                    (old := taken.get(id)) and (old.time, old.queue_id) == (record.time, record.queue_id)
                ):
                    wanted.append((id + 1, record))
        return new

    def add_totals(self, amounts: Mapping[TotalKey, int], host: str) -> None:
        """Within a transaction."""
        self.database.run_many(ADD_TOTALS.format("amount + excluded.amount"), self.totals_of(amounts, host))

    def totals_of(self, amounts: Mapping[TotalKey, int], host: str) -> list[Row]:
        """Each change has a higher version, by which it is sent to the shared index."""
        latest = self.database.run("SELECT MAX(version) FROM decision_totals")[0][0] or 0
        version = max(latest + 1, rows.id_at(time.time()))
        return [(str(series), *rest, host, amount, version) for (series, *rest), amount in amounts.items()]

    def raise_totals(self, totals: list[Row]) -> None:
        """Within a transaction. Totals only grow, so sending one twice does no harm."""
        old, new = "decision_totals.amount", "excluded.amount"
        self.database.run_many(
            ADD_TOTALS.format(f"CASE WHEN {new} > {old} THEN {new} ELSE {old} END"), totals
        )

    def expire(self, until_monotonic: float = float("inf")) -> bool:
        """Remove the decisions whose file has gone, and old details. False if time ran out."""
        for _ in self._expiring():
            if time.monotonic() > until_monotonic:
                return False
        self.database.empty_log()
        return True

    def _expiring(self) -> Iterator[None]:
        clock = read_clock(self._state)
        with transaction(self.database):
            places = self._places()
        for name in places.keys() - set(record_files(self._state)):
            span = places[name].first_id or 0, places[name].last_id or 0
            yield from self._deleting("id BETWEEN ? AND ? AND host = ?", *span, self._owner)
            with transaction(self.database, write=True):
                self._drop_place(name)
        # A host that is gone for good cannot remove its own.
        if self.database.is_shared and not clock.jumped_within(self._keep_seconds):
            yield from self._deleting("id < ?", rows.id_at(clock.now - self._keep_seconds - 2 * HOUR))
        yield from self._deleting_keys()
        if cutoff := clock.cutoff(DETAIL_DAYS * DAY):
            with transaction(self.database, write=True):
                for series, period in zip((Series.HOUR, Series.SCORE), hour_and_day(cutoff), strict=True):
                    query = "DELETE FROM decision_totals WHERE series = ? AND period < ?"
                    self.database.run(query, str(series), period)

    def _deleting(self, condition: str, *parameters: object) -> Iterator[None]:
        query = f"SELECT id FROM decision_records WHERE {condition} ORDER BY id LIMIT {ROWS_AT_ONCE}"
        while True:
            with transaction(self.database, write=True):
                self._delete(ids := [id for (id,) in self.database.run(query, *parameters)])
            if len(ids) < ROWS_AT_ONCE:
                return
            yield

    def _delete(self, ids: list[int]) -> None:
        for table in ("decisions", "decision_records"):
            [*self.database.among(f"DELETE FROM {table} WHERE id IN ({{}})", ids)]

    def _deleting_keys(self) -> Iterator[None]:
        """Those of the days before the first decision and after the last."""
        query = "SELECT hash, id FROM decision_keys WHERE hash {} ? ORDER BY hash LIMIT ?"
        while True:
            with transaction(self.database, write=True):
                first, last = id_range(self.database) or (rows.MAX_ID, 0)
                keys = self.database.run(query.format("<"), rows.first_key(first), 10 * ROWS_AT_ONCE)
                after = rows.first_key(last + rows.IDS_PER_DAY)
                keys = keys or self.database.run(query.format(">="), after, 10 * ROWS_AT_ONCE)
                if not keys:
                    return
                self.database.run(
                    "DELETE FROM decision_keys WHERE hash BETWEEN ? AND ?", keys[0][0], keys[-1][0]
                )
            yield

    def erase(self, is_wanted: Callable[[Record], bool], *, own_only: bool = False) -> int:
        """Delete these decisions without trace, once they are erased from the files. Returns how many."""
        query = f"SELECT id, host, record FROM decision_records WHERE id > ? ORDER BY id LIMIT {ROWS_AT_ONCE}"
        with transaction(self.database, write=True):
            # Whoever read a file before it was erased has now finished.
            count, last = 0, 0
        while True:
            with transaction(self.database):
                if not (found := self.database.run(query, last)):
                    break
            last = found[-1][0]
            stored = (
                (id, rows.decoded(line)) for id, host, line in found if host == self._owner or not own_only
            )
            if wanted := {id: record for id, record in stored if record and is_wanted(record)}:
                count += len(wanted)
                keys = [key for id, record in wanted.items() for key in rows.row_of(id, record)[1]]
                with transaction(self.database, write=True):
                    self._delete([*wanted])
                    self.database.run_many("DELETE FROM decision_keys WHERE hash = ? AND id = ?", keys)
        return count


def id_range(database: Database) -> tuple[int, int] | None:
    first, last = database.run("SELECT (SELECT MIN(id) FROM decisions), (SELECT MAX(id) FROM decisions)")[0]
    return None if first is None else (first, last)

"""The indexes that one host fills: its own and, if the ledger is shared, the shared one."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Self

from spamodds.clock import DAY, HOUR
from spamodds.decisions.index.local import DamagedIndexError, IndexFile
from spamodds.decisions.index.series import Series, hour_and_day
from spamodds.decisions.index.tables import transaction
from spamodds.decisions.index.writer import ROWS_AT_ONCE, IndexWriter, host_of
from spamodds.decisions.records import Records, record_files
from spamodds.errors import ConfigError
from spamodds.ledger.database import Row
from spamodds.settings.schema import Settings
from spamodds.state import StateFolder

FOREVER = float("inf")


class HostIndexes:
    """For one thread at a time. Nothing is opened before it is used."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.state = StateFolder(settings.state)
        self.host = host_of(self.state)
        self._file = IndexFile(self.state)
        self.own = IndexWriter(self._file, settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()
        if shared := vars(self).get("shared"):
            shared.database.close()

    @cached_property
    def shared(self) -> IndexWriter | None:
        if self.settings.ledger is None:
            return None
        try:
            from spamodds.decisions.index.shared import SharedIndex
        except ImportError as error:
            raise ConfigError(f"PostgreSQL needs `pip install 'spamodds[postgres]'` ({error})") from error
        return IndexWriter(SharedIndex(self.settings.ledger), self.settings)

    @property
    def has_own(self) -> bool:
        """False before the first decision, so that looking for one creates nothing."""
        return self._file.exists() or bool(record_files(self.state))

    def fill_own(self, since: float = 0, until_monotonic: float = FOREVER) -> bool:
        """False if time ran out."""
        with self.repairing():
            return not self.has_own or self.own.catch_up(since, until_monotonic)
        return self.own.catch_up(since, until_monotonic)

    def fill_shared(self, since: float = 0, until_monotonic: float = FOREVER) -> bool:
        """False if time ran out."""
        if not (self.shared and self.has_own):
            return True
        sent, is_done = self.join(), self.shared.catch_up(since, until_monotonic)
        return self._send_totals(self.shared, sent, until_monotonic) and is_done

    def join(self) -> int:
        """Tell the other hosts that this one has mail to erase. Returns the version of the totals it sent."""
        assert self.shared
        with transaction(database := self.shared.database):
            query = "SELECT totals_version, seen FROM decision_hosts WHERE host = ?"
            sent, seen = next(iter(database.run(query, self.host)), (0, 0))
        if abs(time.time() - seen) > HOUR:
            with transaction(database, write=True):
                query = (
                    "INSERT INTO decision_hosts VALUES (?, ?, 0, 0) ON CONFLICT (host) DO UPDATE SET seen = ?"
                )
                database.run(query, self.host, time.time(), time.time())
        return int(sent)

    def _send_totals(self, shared: IndexWriter, sent: int, until_monotonic: float) -> bool:
        """They are counted in the host's own index, so they survive any outage, and a move to PostgreSQL."""
        while totals := self._totals_after(sent):
            sent = totals[-1][-1]
            with transaction(shared.database, write=True):
                shared.raise_totals(totals)
                query = "UPDATE decision_hosts SET totals_version = ? WHERE host = ?"
                shared.database.run(query, sent, self.host)
            if len(totals) < ROWS_AT_ONCE:
                break
            if time.monotonic() > until_monotonic:
                return False
        return True

    def _totals_after(self, version: int) -> list[Row]:
        """Whole versions only, in their order."""
        query = """
            SELECT * FROM decision_totals WHERE version > ?1 AND version <= (SELECT MAX(version) FROM (
                SELECT version FROM decision_totals WHERE version > ?1 ORDER BY version LIMIT ?2
            )) ORDER BY version
        """
        with transaction(self._file):
            return self._file.run(query, version, ROWS_AT_ONCE)

    @contextmanager
    def repairing(self) -> Iterator[None]:
        """If the block finds the host's index damaged, leave the block and start a new index."""
        try:
            yield
        except DamagedIndexError:
            self._start_again()

    def _start_again(self) -> None:
        """The records give everything again, except for older totals. Those are saved if they can be read."""
        totals: list[Row] = []
        with suppress(DamagedIndexError), transaction(self._file):
            totals = self._file.run("SELECT * FROM decision_totals")
        hour, day = hour_and_day(Records(self.settings).oldest_time() or time.time() + DAY)
        self._file.remove()
        with transaction(self._file, write=True):
            self.own.raise_totals(
                [row for row in totals if row[1] < (hour if row[0] == Series.HOUR else day)]
            )

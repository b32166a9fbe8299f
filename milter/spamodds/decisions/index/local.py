"""The SQLite file that holds a host's own index."""

import os
import sqlite3

from spamodds.errors import DataError, SpamoddsError
from spamodds.ledger.database import DamagedLedgerError
from spamodds.ledger.sqlite import BUSY_SECONDS, SUFFIXES, Sqlite
from spamodds.state import StateFolder

INDEX_NAME = "decisions.sqlite"


class DamagedIndexError(DataError):
    pass


class IndexFile(Sqlite):
    def __init__(self, folder: StateFolder) -> None:
        super().__init__(folder, INDEX_NAME)
        self._lock_name = "decisions"

    def remove(self) -> None:
        """The caller holds no transaction."""
        with self._write_lock(BUSY_SECONDS):
            self.close()
            self._remove_files()

    def _remove_files(self) -> None:
        self._folder.remove(*(INDEX_NAME + suffix for suffix in SUFFIXES))

    def _create(self) -> None:
        with self._write_lock(BUSY_SECONDS):
            if not self.exists():
                # A log that outlived its file would be replayed into the new one.
                self._remove_files()
                os.close(self._folder.open(INDEX_NAME, os.O_RDONLY | os.O_CREAT))

    def _check_on_opening(self) -> None:
        if self.run("PRAGMA journal_mode")[0][0] != "wal":
            with self._write_lock(BUSY_SECONDS):
                self.run("PRAGMA journal_mode = WAL")
        # What a power cut takes from the index is copied from the records again.
        self.run("PRAGMA synchronous = NORMAL")
        # Sorting must not spill addresses into files outside the state folder.
        self.run("PRAGMA temp_store = MEMORY")

    def rewrite(self) -> None:
        with self._translating():
            self._connect().execute("PRAGMA temp_store = FILE")
        super().rewrite()
        self.close()

    def _explained(self, error: sqlite3.Error) -> SpamoddsError:
        if isinstance(explained := super()._explained(error), DamagedLedgerError):
            return DamagedIndexError(f"{self.location} is damaged ({explained.reason})")
        return explained

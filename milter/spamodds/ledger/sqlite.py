"""A ledger in one SQLite file, with a write-ahead log so that readers and a writer can work at once.

SQLite before 3.51.3 can lose a commit that restarts the log while another connection begins a checkpoint
(the "WAL-reset bug"). So every write and every checkpoint holds one lock of our own. Automatic checkpoints
run inside a commit, and the one on closing runs only if there is no other connection.
"""

import os
import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from itertools import chain, count
from pathlib import Path

from spamodds.errors import AccessError, SpamoddsError, StorageError, TemporaryError
from spamodds.ledger import schema
from spamodds.ledger.database import DamagedLedgerError, Database, Row, marks, query_failed
from spamodds.state import StateFolder, sync_folder

LEDGER_NAME = "ledger.sqlite"
SUFFIXES = ("", "-wal", "-shm", "-journal")
BUSY_SECONDS = 30
READER_WAIT_MILLISECONDS = 200
# Up to this size, checking every page on opening takes a few milliseconds.
CHECKED_ON_OPENING_BYTES = 8 << 20
# These have no error code of their own.
SIGNS_OF_DAMAGE = ("no such table", "no such column", "unsupported file format", "Could not decode")


class Sqlite(Database):
    grace_seconds = 0
    key_type = "INTEGER PRIMARY KEY"
    bytes_type = "BLOB"

    def __init__(self, folder: StateFolder, name: str = LEDGER_NAME, *, location: str | None = None) -> None:
        self._folder = folder
        self._name = name
        self._path = folder.path / name
        self._connection: sqlite3.Connection | None = None
        self._inode = 0
        # A copy has one user, and needs no lock.
        self._lock_name = "ledger" if name == LEDGER_NAME else ""
        self.location = location or str(self._path)

    def exists(self) -> bool:
        return self._folder.has(self._name)

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[None]:
        with self._translating():
            connection = self._connect()
            with self._write_lock(BUSY_SECONDS) if write else nullcontext():
                connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                try:
                    yield
                    connection.commit()
                finally:
                    connection.rollback()

    @contextmanager
    def _write_lock(self, wait_seconds: float) -> Iterator[None]:
        name = self._lock_name
        with self._folder.locked(name, timeout=wait_seconds) if name else nullcontext(True) as held:
            if not held:
                raise self._busy()
            yield

    def _busy(self) -> TemporaryError:
        return TemporaryError(f"{self.location} is locked by another process. Try again later")

    def run(self, sql: str, *parameters: object) -> list[Row]:
        assert self._connection
        return self._connection.execute(sql, parameters).fetchall()

    def run_many(self, sql: str, rows: Iterable[Row]) -> None:
        assert self._connection
        self._connection.executemany(sql, rows)

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        if rows:
            self.run_many(f"INSERT INTO {table} VALUES ({marks(len(rows[0]))})", rows)

    def has_table(self, name: str) -> bool:
        return bool(self.run("SELECT 1 FROM sqlite_schema WHERE name = ?", name))

    def size(self) -> int:
        return int(self.run("PRAGMA page_count")[0][0] * self.run("PRAGMA page_size")[0][0])

    def verify(self) -> None:
        self._check("integrity_check")

    def _check(self, pragma: str) -> None:
        if (finding := self.run(f"PRAGMA {pragma}(1)")[0][0]) != "ok":
            raise DamagedLedgerError(self.location, finding.splitlines()[-1])

    def empty_log(self) -> bool:
        with self._translating():
            self._connect()
            with suppress(TemporaryError), self._write_lock(READER_WAIT_MILLISECONDS / 1000):
                self.run(f"PRAGMA busy_timeout = {READER_WAIT_MILLISECONDS}")
                blocked = self.run("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]
                self.run(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")
                return not blocked
        return False

    def rewrite(self) -> None:
        with self._translating():
            self._connect()
            # The working copy holds mail, so it belongs in the state folder.
            quoted = str(self._folder.path).replace("'", "''")
            self.run(f"PRAGMA temp_store_directory = '{quoted}'")
            with self._write_lock(BUSY_SECONDS):
                self.run("VACUUM")

    def for_reading(self) -> Database:
        if os.access(self._folder.path, os.W_OK) and os.access(self._path, os.W_OK):
            return self
        return ReadOnlySqlite(self._folder, self._name)

    def set_aside(self) -> str:
        self.close()
        aside = str(dated_name(self._path, "damaged"))
        for suffix in reversed(SUFFIXES):
            with suppress(FileNotFoundError):
                Path(f"{self._path}{suffix}").rename(aside + suffix)
        return aside

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    def _connect(self) -> sqlite3.Connection:
        if self._connection and self.exists() and self._path.lstat().st_ino == self._inode:
            return self._connection
        self.close()
        if not self.exists():
            self._create()
        try:
            connection = self._open()
            self._check_on_opening()
        except BaseException:
            self.close()
            raise
        return connection

    def _check_on_opening(self) -> None:
        if not self.has_table("spamodds"):
            raise DamagedLedgerError(self.location, "it holds no ledger")
        if self.size() <= CHECKED_ON_OPENING_BYTES:
            self._check("quick_check")

    def _open(self) -> sqlite3.Connection:
        for suffix in SUFFIXES:
            self._folder.require_plain(self._name + suffix)
        self._inode = self._path.lstat().st_ino
        self._connection = sqlite3.connect(
            f"{self._path.as_uri()}?{self._uri_options()}",
            uri=True,
            timeout=BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
        )
        self._configure()
        return self._connection

    def _uri_options(self) -> str:
        self._require_access(os.R_OK | os.W_OK)
        return "mode=rw"

    def _require_access(self, mode: int) -> None:
        if os.access(self._path, mode):
            return
        if os.access(self._path, os.R_OK) and os.statvfs(self._path).f_flag & os.ST_RDONLY:
            raise AccessError(f"{self.location} is on a read-only file system")
        raise AccessError(f"{self.location}: permission denied. Fix: run this as its owner or as root")

    def _configure(self) -> None:
        # SQLite follows a link, which could have been planted since our check. It writes nothing yet.
        if self.run("PRAGMA database_list")[0][2] != str(self._folder.path.resolve() / self._name):
            raise AccessError(f"{self.location} is a link. Fix: remove the link")
        for pragma in ("synchronous = FULL", "secure_delete = ON", "trusted_schema = OFF"):
            self.run(f"PRAGMA {pragma}")
        self.run(f"PRAGMA journal_size_limit = {32 << 20}")
        self.run("PRAGMA cache_size = -8000")

    def _create(self) -> None:
        """Make an empty ledger appear whole, so that a file without tables is always a damaged one."""
        with self._folder.locked("ledger"):
            if self.exists():
                return
            self._folder.remove_abandoned(self._name)
            # A log that outlived its ledger would be replayed into the new one.
            self.set_aside()
            with self._folder.scratch(self._name) as (path, _):
                fresh = Sqlite(self._folder, path.name)
                fresh.initialise()
                fresh.run("PRAGMA journal_mode = WAL")
                fresh.close()
                path.rename(self._path)
            sync_folder(self._folder.path)

    def initialise(self) -> None:
        """Put the tables in an empty file that no one else uses yet."""
        with self._translating():
            self._open()
            # Most extracts then fit in one page.
            self.run("PRAGMA page_size = 16384")
            self.run("PRAGMA journal_mode = MEMORY")
            with self.transaction(write=True):
                schema.migrate(self)

    def load(self, source: "Path | Sqlite") -> None:
        """Fill an empty file with a copy of another database."""
        if isinstance(source, Sqlite):
            with source.transaction(write=False), self._translating(), closing(self):
                assert source._connection
                source._connection.backup(self._open())
            return
        with self._translating():
            original = sqlite3.connect(f"{source.absolute().as_uri()}?mode=ro", uri=True)
            try:
                original.backup(self._open())
            finally:
                original.close()
                self.close()

    @contextmanager
    def _translating(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._explained(error) from error

    def _explained(self, error: sqlite3.Error) -> SpamoddsError:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED | sqlite3.SQLITE_PROTOCOL:
                return self._busy()
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR | sqlite3.SQLITE_NOMEM:
                return StorageError(f"cannot write {self.location}: {error}. Check the free space")
            case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_READONLY | sqlite3.SQLITE_PERM:
                return AccessError(f"cannot use {self.location}: {error}. Check its owner and the free space")
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                return DamagedLedgerError(self.location, error)
        if str(error).startswith(SIGNS_OF_DAMAGE):
            return DamagedLedgerError(self.location, error)
        return query_failed(self.location, error)


class ReadOnlySqlite(Sqlite):
    """Creates and changes no file, so it also works on a read-only file system."""

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[None]:
        if write:
            raise AccessError(f"{self.location} is read-only")
        self.close()
        before, unlocked = self._signature(), not self._has("-shm")
        try:
            with super().transaction(write=False):
                yield
        finally:
            self.close()
            # Without the shared index, a writer that starts meanwhile does not know of this reader.
            if unlocked and self._signature() != before:
                raise TemporaryError(f"{self.location} changed while it was read. Try again")

    def _has(self, suffix: str) -> bool:
        return os.path.lexists(f"{self._path}{suffix}")

    def _signature(self) -> tuple[int, int]:
        found = self._path.lstat()
        return found.st_mtime_ns, found.st_size

    def _uri_options(self) -> str:
        self._require_access(os.R_OK)
        if not self._has("-wal"):
            return "immutable=1"
        return "mode=ro" if self._has("-shm") else "mode=ro&vfs=unix-none"

    def _configure(self) -> None:
        if not self._has("-shm"):
            # SQLite then builds the log's index in memory.
            self.run("PRAGMA locking_mode = EXCLUSIVE")
        super()._configure()


def dated_name(path: Path, reason: str) -> Path:
    """An unused name beside `path`, such as ledger.sqlite.damaged-20260314T094107."""
    first = f"{path}.{reason}-{time.strftime('%Y%m%dT%H%M%S')}"
    names = chain([first], (f"{first}-{number}" for number in count(2)))
    return Path(next(name for name in names if not os.path.lexists(name)))

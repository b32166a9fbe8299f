"""A ledger in PostgreSQL, shared by several hosts."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.abc import RV, PQGen
from psycopg.conninfo import conninfo_to_dict

from spamodds.errors import AccessError, ConfigError, SpamoddsError, StorageError, UnavailableError
from spamodds.ledger.database import DamagedLedgerError, Database, Row
from spamodds.ledger.records import HOUR

TABLES = ("spamodds", "head", "batches", "lessons", "messages", "extracts", "remains", "changes")
# The address can override these.
CONNECTION_DEFAULTS = {"connect_timeout": "3", "application_name": "spamodds", "client_encoding": "utf8"}
READ_PATIENCE_SECONDS = 10
WRITE_PATIENCE_SECONDS = 60
BEGIN_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
# Writers take turns, so positions are handed out in commit order. One that is cut off loses its turn.
BEGIN_WRITING = f"""
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '15s';
    SET LOCAL lock_timeout = '30s';
    SELECT pg_advisory_xact_lock({int.from_bytes(b"spamodds")})
"""


class Connection(psycopg.Connection[Row]):
    """Gives up on a server that has gone silent, which TCP cannot see behind a proxy."""

    patience_seconds: float | None = READ_PATIENCE_SECONDS

    def wait(self, gen: PQGen[RV], interval: float = 0.1, timeout: float | None = None) -> RV:
        return super().wait(gen, interval, timeout or self.patience_seconds)


class Postgres(Database):
    grace_seconds = HOUR
    key_type = "BIGINT PRIMARY KEY"
    bytes_type = "BYTEA"

    def __init__(self, address: str) -> None:
        self._parameters: dict[str, Any] = CONNECTION_DEFAULTS | _parse(address)
        self._connection: Connection | None = None
        user, host, port, name = (self._parameters.get(key, "") for key in ("user", "host", "port", "dbname"))
        self.location = f"postgresql://{user and user + '@'}{host}{port and ':' + port}/{name}"

    def exists(self) -> bool:
        return True

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[None]:
        with self._translating():
            self._begin(write)
            yield
            self.run("COMMIT")

    def _begin(self, write: bool) -> None:
        # A connection that a restart closed while it was idle deserves no error.
        if self._connection:
            try:
                self._connection.patience_seconds = READ_PATIENCE_SECONDS
                self.run("")
            except psycopg.OperationalError:
                self.close()
        self._connect().patience_seconds = WRITE_PATIENCE_SECONDS if write else READ_PATIENCE_SECONDS
        self.run(BEGIN_WRITING if write else BEGIN_READING)

    def _connect(self) -> Connection:
        if not self._connection:
            self._connection = Connection.connect(autocommit=True, prepare_threshold=None, **self._parameters)
        return self._connection

    def run(self, sql: str, *parameters: object) -> list[Row]:
        assert self._connection
        cursor = self._connection.execute(sql.replace("?", "%s"), parameters or None, binary=bool(parameters))
        return cursor.fetchall() if cursor.description else []

    def run_many(self, sql: str, rows: Iterable[Row]) -> None:
        assert self._connection
        self._connection.cursor().executemany(sql.replace("?", "%s"), rows)

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        assert self._connection
        if rows:
            with self._connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)

    def has_table(self, name: str) -> bool:
        query = "SELECT 1 FROM pg_class WHERE relname = ? AND pg_table_is_visible(oid)"
        return bool(self.run(query, name))

    def size(self) -> int:
        return int(self.run("SELECT " + " + ".join(f"pg_total_relation_size('{t}')" for t in TABLES))[0][0])

    def verify(self) -> None:
        """The server checks its own pages as it reads them."""

    def empty_log(self) -> bool:
        """The log is the server's own affair."""
        return True

    def rewrite(self) -> None:
        with self._translating():
            self._connect().patience_seconds = None
            self.run("VACUUM extracts, remains, batches")

    def set_aside(self) -> None:
        return None

    def close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None

    @contextmanager
    def _translating(self) -> Iterator[None]:
        """After any failure the connection is closed, which also rolls back."""
        try:
            yield
        except psycopg.Error as error:
            self.close()
            raise self._explained(error) from None
        except BaseException:
            self.close()
            raise

    def _explained(self, error: psycopg.Error) -> SpamoddsError:
        reason = str(error).partition("\n")[0] or "no answer"
        if isinstance(error, psycopg.errors.DiskFull):
            return StorageError(f"cannot write {self.location}: {reason}")
        if isinstance(error, psycopg.errors.InsufficientPrivilege):
            return AccessError(f"{self.location}: {reason}; make this user the owner of the database")
        if isinstance(error, psycopg.errors.DuplicateTable):
            return ConfigError(f"{self.location}: {reason}; give spamodds a database of its own")
        # Class 25 covers a standby that is not yet promoted, and a turn to write that timed out.
        if isinstance(error, psycopg.OperationalError) or (error.sqlstate or "").startswith("25"):
            return UnavailableError(f"cannot reach {self.location}: {reason}")
        return DamagedLedgerError(self.location, reason)


def _parse(address: str) -> dict[str, Any]:
    """The connection parameters. No error quotes the address, since any part of it may be the password."""
    unreadable = ConfigError(
        "ledger: write the address as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
        "with any @ / ? % or space in the password percent-encoded (@ is %40)"
    )
    # libpq would take the rest of such a password for a host or a database, and name it in errors.
    if not re.fullmatch(r"postgres(ql)?://([^@/?]*@)?[^@]*", address):
        raise unreadable
    try:
        parameters = conninfo_to_dict(address)
    except (psycopg.Error, UnicodeError):
        raise unreadable from None
    if not re.fullmatch(r"[\d,]*", str(parameters.get("port", ""))):
        raise unreadable
    return parameters

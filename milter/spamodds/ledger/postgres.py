"""A ledger in PostgreSQL, shared by several hosts."""

import os
import re
import ssl
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.abc import RV, PQGen
from psycopg.conninfo import conninfo_to_dict

from spamodds.clock import HOUR
from spamodds.errors import AccessError, ConfigError, SpamoddsError, StorageError, UnavailableError
from spamodds.ledger.database import DamagedLedgerError, Database, Row, query_failed

TABLES = (
    *("spamodds", "head", "batches", "lessons", "messages", "extracts"),
    *("remains", "changes", "contacts", "facts"),
)
# The address can override these.
CONNECTION_DEFAULTS = {"connect_timeout": "3", "application_name": "spamodds", "client_encoding": "utf8"}
READ_PATIENCE_SECONDS = 10
WRITE_PATIENCE_SECONDS = 60
BEGIN_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
# Writers take turns, so positions are handed out in commit order. One that is cut off loses its turn.
BEGIN_WRITING = """
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '15s';
    SET LOCAL lock_timeout = '30s';
    SELECT pg_advisory_xact_lock({})
"""
# SQLSTATE: corrupt data, a corrupt index, a missing table and a missing column.
SIGNS_OF_DAMAGE = ("XX001", "XX002", "42P01", "42703")
# How a database that is not in UTF-8 stores a character that it lacks. Our own text has no ESC.
ESCAPED_CHARACTER = re.compile("\x1b([0-9a-f]{6})")


class Connection(psycopg.Connection[Row]):
    """Gives up on a server that has gone silent, which TCP cannot see behind a proxy."""

    patience_seconds: float | None = READ_PATIENCE_SECONDS

    def wait(self, gen: PQGen[RV], interval: float = 0.1, timeout: float | None = None) -> RV:
        return super().wait(gen, interval, timeout or self.patience_seconds)


class Postgres(Database):
    grace_seconds = HOUR
    is_shared = True
    key_type = "BIGINT PRIMARY KEY"
    bytes_type = "BYTEA"
    lock_number = int.from_bytes(b"spamodds")
    personal_tables = "extracts, remains, batches, lessons, messages, contacts"

    def __init__(self, address: str) -> None:
        self._parameters: dict[str, Any] = CONNECTION_DEFAULTS | _parse(address)
        self._connection: Connection | None = None
        # The database's encoding, if it cannot hold all of Unicode.
        self._narrow_encoding: str | None = None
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
        self.run(BEGIN_WRITING.format(self.lock_number) if write else BEGIN_READING)

    def _connect(self) -> Connection:
        if not self._connection:
            parameters = _default_authorities(self._parameters) | self._parameters
            self._connection = Connection.connect(autocommit=True, prepare_threshold=None, **parameters)
            self._narrow_encoding = None
            encoding = self._connection.info.parameter_status("server_encoding")
            if encoding not in ("UTF8", "SQL_ASCII"):
                self.run("SELECT set_config('client_encoding', ?, false)", encoding)
                self._narrow_encoding = self._connection.info.encoding
        return self._connection

    def _escaped(self, row: Row) -> Row:
        if not (encoding := self._narrow_encoding):
            return row
        return [_escape(value, encoding) if isinstance(value, str) else value for value in row]

    def run(self, sql: str, *parameters: object) -> list[Row]:
        assert self._connection
        values = self._escaped(parameters) or None
        cursor = self._connection.execute(sql.replace("?", "%s"), values, binary=bool(values))
        rows = cursor.fetchall() if cursor.description else []
        return [tuple(map(_unescape, row)) for row in rows] if self._narrow_encoding else rows

    def run_many(self, sql: str, rows: Iterable[Row]) -> None:
        assert self._connection
        self._connection.cursor().executemany(sql.replace("?", "%s"), map(self._escaped, rows))

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        assert self._connection
        if rows:
            with self._connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(self._escaped(row))

    def has_table(self, name: str) -> bool:
        query = "SELECT 1 FROM pg_class WHERE relname = ? AND pg_table_is_visible(oid)"
        return bool(self.run(query, name))

    def size(self) -> int:
        return int(self.run("SELECT " + " + ".join(f"pg_total_relation_size('{t}')" for t in TABLES))[0][0])

    def verify(self) -> None:
        """The server checks its own pages as it reads them."""

    def empty_log(self) -> bool:
        """The server manages its own log."""
        return True

    def rewrite(self) -> None:
        with self._translating():
            self._connect().patience_seconds = None
            self.run(f"VACUUM {self.personal_tables}")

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
            return AccessError(f"{self.location}: {reason}. Fix: make this user the owner of the database")
        if isinstance(error, psycopg.errors.DuplicateTable):
            return ConfigError(f"{self.location}: {reason}. Fix: give spamodds a database of its own")
        # Class 25 covers a standby that is not yet promoted, and a turn to write that timed out.
        if isinstance(error, psycopg.OperationalError) or (error.sqlstate or "").startswith("25"):
            return UnavailableError(f"cannot reach {self.location}: {reason}")
        if error.sqlstate in SIGNS_OF_DAMAGE:
            return DamagedLedgerError(self.location, reason)
        return query_failed(self.location, reason)


def _escape(text: str, encoding: str) -> str:
    if text.isascii():
        return text
    return "".join(char if char.encode(encoding, "ignore") else f"\x1b{ord(char):06x}" for char in text)


def _unescape(value: object) -> object:
    if not isinstance(value, str):
        return value
    return ESCAPED_CHARACTER.sub(lambda found: chr(int(found[1], 16)), value)


def _default_authorities(parameters: dict[str, Any]) -> dict[str, Any]:
    """With verify-full, trust the system's certificate authorities unless libpq has been given others."""
    if parameters.get("sslmode") != "verify-full" or "service" in parameters:
        return {}
    if {"PGSSLROOTCERT", "PGSERVICE"} & os.environ.keys():
        return {}
    if os.access(os.path.expanduser("~/.postgresql/root.crt"), os.R_OK):  # noqa: PTH111
        return {}
    # Not `sslrootcert=system`: the OpenSSL inside psycopg's wheel has its own idea of where those are.
    system = ssl.get_default_verify_paths().cafile
    return {"sslrootcert": system} if system else {}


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

"""The little that the ledger needs from SQLite and PostgreSQL."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

from spamodds.errors import DataError, StorageError

Row = Sequence[Any]
VALUES_PER_QUERY = 500


class DamagedLedgerError(DataError):
    def __init__(self, location: str, reason: object) -> None:
        super().__init__(
            f"{location} is damaged ({reason}). It was not changed. Fix: run `spamodds restore BACKUP`"
        )
        self.location, self.reason = location, str(reason)

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        # A worker process sends it back by pickle.
        return type(self), (self.location, self.reason)


def query_failed(location: str, reason: object) -> StorageError:
    """For an SQL error that is no sign of damage, where restoring a backup would only lose data."""
    return StorageError(f"a query failed in {location}: {reason}")


class Database(ABC):
    """One connection, opened on first use. SQL takes `?` parameters and runs inside `transaction`."""

    # Where it is, for people to read. Never holds a password.
    location: str
    # How long other hosts get to subtract a removed message before its last trace goes.
    grace_seconds: int
    is_shared = False
    # The two column types that the databases spell differently.
    key_type: str
    bytes_type: str

    @abstractmethod
    def exists(self) -> bool:
        """False if there is nothing to read until the first write."""

    @abstractmethod
    def transaction(self, *, write: bool) -> AbstractContextManager[None]:
        """A consistent snapshot or, to write, a turn that no other writer shares.

        A driver's error leaves the block as a `SpamoddsError`.
        """

    @abstractmethod
    def run(self, sql: str, *parameters: object) -> list[Row]: ...

    @abstractmethod
    def run_many(self, sql: str, rows: Iterable[Row]) -> None: ...

    @abstractmethod
    def insert(self, table: str, rows: Sequence[Row]) -> None: ...

    @abstractmethod
    def has_table(self, name: str) -> bool: ...

    @abstractmethod
    def size(self) -> int:
        """Bytes on disk."""

    @abstractmethod
    def verify(self) -> None:
        """Raise `DamagedLedgerError` if the storage is unsound."""

    @abstractmethod
    def empty_log(self) -> bool:
        """Drop the old images of pages, outside a transaction. False if a reader was in the way."""

    @abstractmethod
    def rewrite(self) -> None:
        """Clear every trace of deleted rows out of the tables, outside a transaction. This is slow."""

    @abstractmethod
    def set_aside(self) -> str | None:
        """Move a damaged ledger out of the way, if that can be done, and say where to."""

    def for_reading(self) -> "Database":
        """This connection or, if its storage cannot be written, one that only reads."""
        return self

    @abstractmethod
    def close(self) -> None: ...

    def among(self, sql: str, values: Sequence[object]) -> Iterator[Row]:
        """The rows of a query whose `IN ({})` is filled with `values`, a few hundred at a time."""
        for start in range(0, len(values), VALUES_PER_QUERY):
            some = values[start : start + VALUES_PER_QUERY]
            yield from self.run(sql.format(marks(len(some))), *some)


def marks(count: int) -> str:
    return ",".join("?" * count)

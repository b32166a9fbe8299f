"""The ledger's transactions, whichever database holds it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from spamodds.errors import ConfigError
from spamodds.ledger import schema
from spamodds.ledger.database import Database
from spamodds.ledger.read_transaction import ReadTransaction
from spamodds.ledger.write_transaction import WriteTransaction
from spamodds.state import StateFolder


class _RollBack(Exception):
    pass


class Ledger:
    """For one thread at a time. The first transaction creates or migrates the tables."""

    def __init__(self, database: Database) -> None:
        self.database = database

    @contextmanager
    def reading(self) -> Iterator[ReadTransaction]:
        with self.database.transaction(write=False):
            if self._is_current():
                yield ReadTransaction(self.database)
                return
        with self.writing():
            pass
        with self.reading() as reader:
            yield reader

    @contextmanager
    def writing(self, *, dry_run: bool = False) -> Iterator[WriteTransaction]:
        """All of the block's changes are durable when it ends, or none is made."""
        with suppress(_RollBack), self.database.transaction(write=True):
            if not self._is_current():
                schema.migrate(self.database)
            writer = WriteTransaction(self.database)
            yield writer
            if dry_run:
                raise _RollBack
            writer.save()

    def _is_current(self) -> bool:
        # Asked every time, since another host may have upgraded a shared ledger.
        return schema.stored_format(self.database) == len(schema.MIGRATIONS)


def open_ledger(address: str | None, folder: StateFolder) -> Ledger:
    """The ledger at a postgresql:// address or, with none, in the state folder. Connects to nothing yet."""
    if address is None:
        from spamodds.ledger.sqlite import Sqlite

        return Ledger(Sqlite(folder))
    try:
        from spamodds.ledger.postgres import Postgres
    except ImportError as error:
        raise ConfigError(f"ledger: PostgreSQL needs `pip install 'spamodds[postgres]'` ({error})") from error
    return Ledger(Postgres(address))

"""Erase mail from the copies of the ledger that lie in the state folder."""

import re
from contextlib import closing

from spamodds.ledger import training
from spamodds.ledger.database import DamagedLedgerError
from spamodds.ledger.ledger import Ledger
from spamodds.ledger.person import Person
from spamodds.ledger.records import Batch
from spamodds.ledger.sqlite import LEDGER_NAME, Sqlite
from spamodds.state import StateFolder

# The ledger and the copies that `restore` keeps of it, and what is set aside as damaged.
LEDGER_FILE = re.compile(rf"{re.escape(LEDGER_NAME)}(\.replaced-[\dT-]+)?")
DAMAGED_FILE = re.compile(r".+\.damaged(-.+)?")


def erase_from_copies(
    folder: StateFolder, in_use: Ledger, batch: Batch, wanted: Person | list[bytes]
) -> None:
    """Erase a person or some messages from each SQLite ledger in the folder that is not in use."""
    for name in filter(LEDGER_FILE.fullmatch, folder.names()):
        with closing(Sqlite(folder, name)) as database:
            try:
                if database.location != in_use.database.location:
                    _erase_from_copy(
                        Ledger(database), Batch(batch.kind, batch.source, batch.reporter), wanted
                    )
            except DamagedLedgerError:
                database.set_aside()


def damaged_files(folder: StateFolder) -> list[str]:
    """These may hold mail, but cannot be searched."""
    return [str(folder.path / name) for name in filter(DAMAGED_FILE.fullmatch, folder.names())]


def _erase_from_copy(copy: Ledger, batch: Batch, wanted: Person | list[bytes]) -> None:
    with copy.writing() as writer:
        identities = wanted.identities(writer) if isinstance(wanted, Person) else wanted
        # No model follows a copy, so no token keys are left for one.
        found = training.erase(writer, batch, identities, lambda _: b"", "")
        if isinstance(wanted, Person):
            wanted.remove_from_history(writer, batch)
    if found or isinstance(wanted, Person):
        copy.database.rewrite()

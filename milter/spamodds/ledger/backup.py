"""Backups. One is a SQLite ledger, whichever database it came from."""

import os
from collections import Counter
from contextlib import closing
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from spamodds.errors import DataError, NoInputError, UsageError
from spamodds.label import Label
from spamodds.ledger.database import DamagedLedgerError
from spamodds.ledger.ledger import Ledger
from spamodds.ledger.read_transaction import ReadTransaction
from spamodds.ledger.records import Head
from spamodds.ledger.schema import new_ledger_id
from spamodds.ledger.sqlite import LEDGER_NAME, Sqlite
from spamodds.ledger.write_transaction import WriteTransaction
from spamodds.state import StateFolder, sync_folder

# The other two tables only serve models that follow this very ledger.
COPIED = {"batches": 5000, "lessons": 5000, "messages": 5000, "extracts": 100}
DROPPED = ("changes", "remains")
SQLITE_MAGIC = b"SQLite format 3\0"


class Restored(Struct):
    spam: int
    ham: int
    replaced_messages: int | None
    damaged_ledger: str | None


def back_up(ledger: Ledger, target: Path, state: StateFolder) -> Head:
    """Write a verified snapshot, which replaces an earlier backup only once it is whole."""
    target = target.parent.resolve() / target.name
    _require_replaceable(target, state)
    folder = StateFolder(target.parent, shared=True)
    folder.sweep(f"{target.name}.")
    with (
        folder.scratch(target.name) as (path, _),
        closing(Sqlite(folder, path.name, location=str(target))) as copy,
    ):
        copy.initialise()
        with ledger.reading() as view, Ledger(copy).writing() as edit:
            verify(view)
            _copy(view, edit)
        copy.close()
        path.replace(target)
    sync_folder(target.parent)
    return edit.head


def _require_replaceable(target: Path, state: StateFolder) -> None:
    if not target.parent.is_dir():
        raise UsageError(f"{target.parent}: no such folder")
    if target == state.path.resolve() / LEDGER_NAME:
        raise UsageError(f"{target} is the ledger itself; name another file")
    if target.is_dir():
        raise UsageError(f"{target} is a folder; name a file, such as {target / 'spamodds.backup'}")
    if os.path.lexists(target) and (target.is_symlink() or not _may_be_a_backup(target)):
        raise UsageError(f"{target} exists and is not a backup; name another file")


def _may_be_a_backup(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(1 << 15)
    return not start or (start.startswith(SQLITE_MAGIC) and b"CREATE TABLE spamodds" in start)


def restore(ledger: Ledger, source: Path, state: StateFolder) -> Restored:
    """Verify a backup, then replace the ledger's contents in one transaction."""
    if not source.exists():
        raise NoInputError(f"{source}: no such file")
    if not _may_be_a_backup(source):
        raise DataError(f"{source} is not a spamodds backup (if it is compressed, unpack it first)")
    # Work on a copy, which can be migrated and which no one changes after the check.
    with state.locked("restore"):
        state.sweep("restore")
        with (
            state.scratch("restore") as (path, _),
            closing(Sqlite(state, path.name, location=str(source))) as copy,
        ):
            try:
                copy.load(source)
                with Ledger(copy).reading() as view:
                    verify(view)
            except DamagedLedgerError as error:
                raise DataError(f"{source} is damaged ({error.reason}); nothing was replaced") from error
            replaced, aside = _make_way(ledger)
            with ledger.writing() as edit, Ledger(copy).reading() as view:
                _copy(view, edit)
    return Restored(edit.head.spam, edit.head.ham, replaced, aside)


def _make_way(ledger: Ledger) -> tuple[int | None, str | None]:
    """How many messages the ledger holds or, if it is damaged, where it was moved to."""
    try:
        with ledger.reading() as view:
            verify(view)
            return view.head.spam + view.head.ham, None
    except DamagedLedgerError as error:
        if aside := ledger.database.set_aside():
            return None, aside
        raise DataError(
            f"{ledger.database.location} is damaged ({error.reason}); restore into an empty database"
        ) from error


def verify(view: ReadTransaction) -> None:
    """Read every page and every extract, and hold the totals to them."""
    view.database.verify()
    found: Counter[Label | None] = Counter()
    for _, label, packed in view.everything():
        view.open_extract(packed)
        found[label] += 1
    view.require_totals(found[Label.SPAM], found[Label.HAM])


def _copy(source: ReadTransaction, target: WriteTransaction) -> None:
    for table in (*COPIED, *DROPPED):
        target.database.run(f"DELETE FROM {table}")
    for table, rows_at_once in COPIED.items():
        query, last = f"SELECT id, {table}.* FROM {table} WHERE id > ? ORDER BY 1 LIMIT ?", 0
        while rows := source.database.run(query, last, rows_at_once):
            target.database.insert(table, [row[1:] for row in rows])
            last = rows[-1][0]
    # Under a new id, every host sees that its model belongs to another ledger.
    target.head = replace(source.head, id=new_ledger_id())
    target.save_head()

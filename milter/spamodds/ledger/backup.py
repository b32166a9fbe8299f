"""Backup and restore. A backup is a SQLite ledger, whichever database it came from.

Neither destroys learning. What would be overwritten is kept as NAME.replaced-TIME, unless the thing that
replaces it has all of its history.
"""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from spamodds.errors import DataError, NoInputError, SpamoddsError, UsageError
from spamodds.label import Label
from spamodds.ledger.database import DamagedLedgerError
from spamodds.ledger.ledger import Ledger
from spamodds.ledger.read_transaction import ReadTransaction
from spamodds.ledger.schema import MIGRATIONS, new_ledger_id, stored_format
from spamodds.ledger.spool import Spool
from spamodds.ledger.sqlite import LEDGER_NAME, ReadOnlySqlite, Sqlite, dated_name
from spamodds.ledger.write_transaction import WriteTransaction
from spamodds.state import StateFolder, sync_folder

# The other two tables only serve models that follow this very ledger.
COPIED = {
    "batches": 5000,
    "lessons": 5000,
    "messages": 5000,
    "extracts": 100,
    "contacts": 5000,
    "facts": 5000,
}
DROPPED = ("changes", "remains")
SQLITE_MAGIC = b"SQLite format 3\0"
REPLACED = "replaced"


class BackedUp(Struct):
    spam: int
    ham: int
    # Where the earlier backup is now, if it has learning that the ledger lacks.
    earlier_backup: str | None
    # Reports that are not in the ledger yet, and so not in the backup.
    waiting_reports: int


class Restored(Struct):
    spam: int
    ham: int
    replaced_messages: int | None
    damaged_ledger: str | None
    # Where the replaced contents are now, if they have learning that the backup lacks.
    replaced_ledger: str | None


def back_up(ledger: Ledger, target: Path, state: StateFolder) -> BackedUp:
    """Write a verified snapshot, which replaces an earlier backup only once it is whole."""
    target = target.parent.resolve() / target.name
    _require_replaceable(target, state)
    with _new_copy(StateFolder(target.parent, shared=True), target) as (path, copy):
        with (
            _readable(ledger, target) as source,
            source.reading() as reader,
            Ledger(copy).writing() as writer,
        ):
            verify(reader)
            _copy(reader, writer)
            keep_earlier = target.exists() and not _supersedes(reader, target)
        copy.close()
        earlier = str(target.rename(dated_name(target, REPLACED))) if keep_earlier else None
        path.replace(target)
    return BackedUp(writer.head.spam, writer.head.ham, earlier, len(Spool(state)))


@contextmanager
def _readable(ledger: Ledger, target: Path) -> Iterator[Ledger]:
    """The ledger or, if it is in an older format and cannot be written, a copy that can be migrated."""
    database = ledger.database.for_reading()
    if isinstance(database, ReadOnlySqlite):
        with database.transaction(write=False):
            is_old = stored_format(database) < len(MIGRATIONS)
        if is_old:
            folder = StateFolder(target.parent, shared=True)
            with folder.scratch(target.name) as (path, _), closing(Sqlite(folder, path.name)) as copy:
                copy.load(database)
                yield Ledger(copy)
            return
    yield Ledger(database)


@contextmanager
def _new_copy(folder: StateFolder, target: Path) -> Iterator[tuple[Path, Sqlite]]:
    """An empty ledger in a scratch file, which the block fills, closes and renames to `target`."""
    folder.remove_abandoned(f"{target.name}.")
    with (
        folder.scratch(target.name) as (path, _),
        closing(Sqlite(folder, path.name, location=str(target))) as copy,
    ):
        copy.initialise()
        yield path, copy
    sync_folder(folder.path)


def _supersedes(reader: ReadTransaction, backup: Path) -> bool:
    """Whether the backup can be overwritten without a loss. One that cannot be read may be repairable."""
    database = ReadOnlySqlite(StateFolder(backup.parent, shared=True), backup.name)
    try:
        with database.transaction(write=False):
            return _continues(reader, ReadTransaction(database))
    except SpamoddsError:
        return not backup.stat().st_size


def _continues(later: ReadTransaction, earlier: ReadTransaction) -> bool:
    """Whether one ledger has all the history of the other. Ids cannot tell, as each copy gets a new one."""
    if later.head.position < earlier.head.position or later.head.last_serial < earlier.head.last_serial:
        return False
    return all(
        later.batches("id = ? AND started = ?", last.id, last.started) for last in earlier.batches(limit=1)
    )


def _require_replaceable(target: Path, state: StateFolder) -> None:
    if not target.parent.is_dir():
        raise UsageError(f"{target.parent}: no such folder")
    if target == state.path.resolve() / LEDGER_NAME:
        raise UsageError(f"{target} is the ledger itself. Name another file")
    if target.is_dir():
        raise UsageError(f"{target} is a folder. Name a file, such as {target / 'spamodds.backup'}")
    if os.path.lexists(target) and (target.is_symlink() or not _may_be_a_backup(target)):
        raise UsageError(f"{target} exists and is not a backup. Name another file")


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
        state.remove_abandoned("restore")
        with (
            state.scratch("restore") as (path, _),
            closing(Sqlite(state, path.name, location=str(source))) as copy,
        ):
            try:
                copy.load(source)
                with Ledger(copy).reading() as reader:
                    verify(reader)
            except DamagedLedgerError as error:
                raise DataError(f"{source} is damaged ({error.reason}). Nothing was replaced") from error
            replaced, aside = _make_way(ledger)
            with ledger.writing() as writer, Ledger(copy).reading() as reader:
                # In the same transaction, so that no report falls between the two.
                kept = None if _continues(reader, writer) else _keep(writer, state)
                _copy(reader, writer)
    return Restored(writer.head.spam, writer.head.ham, replaced, aside, kept)


def _keep(reader: ReadTransaction, state: StateFolder) -> str:
    target = dated_name(state.path / LEDGER_NAME, REPLACED)
    with _new_copy(state, target) as (path, copy):
        with Ledger(copy).writing() as writer:
            _copy(reader, writer)
        copy.close()
        return str(path.rename(target))


def _make_way(ledger: Ledger) -> tuple[int | None, str | None]:
    """How many messages the ledger holds or, if it is damaged, where it was moved to."""
    try:
        with ledger.reading() as reader:
            verify(reader)
            return reader.head.spam + reader.head.ham, None
    except DamagedLedgerError as error:
        if aside := ledger.database.set_aside():
            return None, aside
        raise DataError(
            f"{ledger.database.location} is damaged ({error.reason}). Fix: restore into an empty database"
        ) from error


def verify(reader: ReadTransaction) -> None:
    """Read every page and every extract, and check the totals against them."""
    reader.database.verify()
    found: Counter[Label | None] = Counter()
    for message, packed in reader.everything():
        reader.open_extract(packed)
        found[message.label] += 1
    reader.require_totals(found[Label.SPAM], found[Label.HAM])


def _copy(source: ReadTransaction, target: WriteTransaction) -> None:
    for table in (*COPIED, *DROPPED):
        target.database.run(f"DELETE FROM {table}")
    for table, rows_at_once in COPIED.items():
        query, last = f"SELECT id, {table}.* FROM {table} WHERE id > ? ORDER BY 1 LIMIT ?", 0
        while rows := source.database.run(query, last, rows_at_once):
            target.database.insert(table, [row[1:] for row in rows])
            last = rows[-1][0]
    # Under a new id, every host sees that its model belongs to another ledger.
    target.head = replace(source.head, id=new_ledger_id(), restored=1)
    target.save_head()

"""The index's tables, in SQL that both databases accept. docs/storage.md describes them."""

from collections.abc import Iterator
from contextlib import contextmanager

from spamodds.errors import DataError
from spamodds.ledger.database import Database

# Step n turns format n - 1 into format n. A released step never changes.
MIGRATIONS = [
    """
    CREATE TABLE decision_format (format INTEGER NOT NULL);
    INSERT INTO decision_format VALUES (0);

    CREATE TABLE decisions (
        id {key}, action TEXT NOT NULL, score DOUBLE PRECISION, denied INTEGER NOT NULL,
        senders TEXT NOT NULL, recipients TEXT NOT NULL, login TEXT NOT NULL, subject TEXT NOT NULL
    );
    CREATE TABLE decision_records (id {key}, host TEXT NOT NULL, record {bytes} NOT NULL);
    CREATE TABLE decision_keys (hash BIGINT NOT NULL, id BIGINT NOT NULL, PRIMARY KEY (hash, id)) {clustered};

    CREATE TABLE decision_files (
        host TEXT NOT NULL, name TEXT NOT NULL, inode TEXT NOT NULL, size BIGINT NOT NULL,
        position BIGINT NOT NULL, first_id BIGINT, last_id BIGINT, PRIMARY KEY (host, name)
    );

    CREATE TABLE decision_totals (
        series TEXT NOT NULL, period BIGINT NOT NULL, domain TEXT NOT NULL, name TEXT NOT NULL,
        host TEXT NOT NULL, amount BIGINT NOT NULL, version BIGINT NOT NULL,
        PRIMARY KEY (series, period, domain, name, host)
    ) {clustered};
    CREATE INDEX decision_totals_by_version ON decision_totals (version);

    CREATE TABLE decision_hosts (
        host TEXT PRIMARY KEY, seen DOUBLE PRECISION NOT NULL, totals_version BIGINT NOT NULL,
        last_erasure BIGINT NOT NULL
    );
    CREATE TABLE decision_erasures (id {key}, requested DOUBLE PRECISION NOT NULL, mentions {bytes})
    """,
]


@contextmanager
def transaction(database: Database, *, write: bool = False) -> Iterator[None]:
    """The first one creates or migrates the tables."""
    with database.transaction(write=write):
        if (found := _stored_format(database)) == len(MIGRATIONS) or write:
            _migrate(database, found)
            yield
            return
    with transaction(database, write=True):
        pass
    with transaction(database):
        yield


def _stored_format(database: Database) -> int:
    if not database.has_table("decision_format"):
        return 0
    found = int(database.run("SELECT MAX(format) FROM decision_format")[0][0])
    if found > len(MIGRATIONS):
        raise DataError(f"the index in {database.location} is from a newer spamodds. Upgrade spamodds")
    return found


def _migrate(database: Database, found: int) -> None:
    clustered = "" if database.is_shared else "WITHOUT ROWID"
    for number, step in enumerate(MIGRATIONS[found:], found + 1):
        for statement in step.split(";"):
            database.run(
                statement.format(key=database.key_type, bytes=database.bytes_type, clustered=clustered)
            )
        database.run("UPDATE decision_format SET format = ?", number)

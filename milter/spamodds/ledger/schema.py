"""The ledger's tables, in SQL that both databases accept. docs/storage.md describes them."""

import os

from msgspec.structs import astuple

from spamodds.errors import DataError
from spamodds.ledger.database import DamagedLedgerError, Database
from spamodds.ledger.records import Head

# Step n turns format n - 1 into format n. A released step never changes.
MIGRATIONS = [
    """
    CREATE TABLE spamodds (format INTEGER NOT NULL);
    INSERT INTO spamodds VALUES (0);

    CREATE TABLE head (
        id TEXT NOT NULL, position BIGINT NOT NULL, mark BIGINT NOT NULL,
        last_batch BIGINT NOT NULL, last_serial BIGINT NOT NULL, spam BIGINT NOT NULL, ham BIGINT NOT NULL,
        corrections_spam BIGINT NOT NULL, corrections_ham BIGINT NOT NULL, last_learned DOUBLE PRECISION
    );

    CREATE TABLE batches (
        kind TEXT NOT NULL, source TEXT NOT NULL, reporter TEXT NOT NULL, id {key},
        started DOUBLE PRECISION NOT NULL, ended DOUBLE PRECISION NOT NULL,
        spam BIGINT NOT NULL, ham BIGINT NOT NULL, relabelled BIGINT NOT NULL, confirmed BIGINT NOT NULL,
        removed BIGINT NOT NULL, undone_by BIGINT
    );
    CREATE INDEX batches_by_reporter ON batches (reporter, ended);

    CREATE TABLE lessons (id {key}, batch BIGINT NOT NULL, identity {bytes} NOT NULL, label TEXT);
    CREATE INDEX lessons_by_batch ON lessons (batch);
    CREATE INDEX lessons_by_identity ON lessons (identity);

    CREATE TABLE messages (
        id {key}, identity {bytes}, label TEXT, position BIGINT NOT NULL,
        discard_after DOUBLE PRECISION
    );
    CREATE INDEX messages_by_identity ON messages (identity);
    CREATE INDEX messages_by_label ON messages (label, identity);
    CREATE INDEX messages_by_age ON messages (label, position);
    CREATE INDEX messages_to_discard ON messages (discard_after) WHERE discard_after IS NOT NULL;

    CREATE TABLE extracts (id {key}, packed {bytes} NOT NULL);

    CREATE TABLE remains (id {key}, tokenizer TEXT NOT NULL, keys {bytes} NOT NULL);

    CREATE TABLE changes (
        position {key}, after_mark BIGINT NOT NULL, message BIGINT NOT NULL,
        previous TEXT, label TEXT
    )
    """
]


def new_ledger_id() -> str:
    return os.urandom(8).hex()


def stored_format(database: Database) -> int:
    """The format of the ledger, 0 if there is none. A newer one than ours is refused."""
    if not database.has_table("spamodds"):
        return 0
    found = database.run("SELECT MAX(format) FROM spamodds")[0][0]
    if not isinstance(found, int):
        raise DamagedLedgerError(database.location, "it has no format number")
    if found > len(MIGRATIONS):
        raise DataError(
            f"{database.location} has format {found}, from a newer spamodds; "
            f"this one reads up to format {len(MIGRATIONS)}. Upgrade spamodds"
        )
    return found


def migrate(database: Database) -> None:
    """Create the tables or bring them up to date, within the caller's write transaction."""
    found = stored_format(database)
    for step in MIGRATIONS[found:]:
        for statement in step.split(";"):
            database.run(statement.format(key=database.key_type, bytes=database.bytes_type))
    if found == 0:
        database.insert("head", [astuple(Head(new_ledger_id()))])
    database.run("UPDATE spamodds SET format = ?", len(MIGRATIONS))

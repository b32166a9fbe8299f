"""The ledger's tables, in SQL that both databases accept. docs/storage.md describes them."""

import os

from msgspec.structs import astuple

from spamodds.errors import DataError
from spamodds.ledger.database import DamagedLedgerError, Database
from spamodds.ledger.records import Head
from spamodds.site_key import new_secret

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
    """,
    # In format 1 the last lesson decided, so a label that was later reported gets the strength of a report.
    """
    ALTER TABLE head ADD secret {bytes};
    ALTER TABLE head ADD count_changes BIGINT NOT NULL DEFAULT 0;
    ALTER TABLE head ADD restored BIGINT NOT NULL DEFAULT 0;
    UPDATE head SET count_changes = position;

    ALTER TABLE batches ADD noted BIGINT NOT NULL DEFAULT 0;

    ALTER TABLE lessons ADD username TEXT NOT NULL DEFAULT '';
    ALTER TABLE lessons ADD strength INTEGER NOT NULL DEFAULT 50;
    ALTER TABLE lessons ADD trust INTEGER NOT NULL DEFAULT 2;
    ALTER TABLE lessons ADD score DOUBLE PRECISION;
    ALTER TABLE lessons ADD learned DOUBLE PRECISION NOT NULL DEFAULT 0;
    ALTER TABLE lessons ADD personal INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE lessons ADD sender BIGINT;
    ALTER TABLE lessons ADD traits BIGINT;
    ALTER TABLE lessons ADD alias BIGINT;
    UPDATE lessons SET
        learned = batches.ended,
        strength = CASE kind WHEN 'report' THEN 40 WHEN 'mailbox' THEN 20 ELSE 50 END,
        username = CASE WHEN kind = 'report' AND reporter NOT IN ('unknown', '(erased)')
            THEN LOWER(reporter) ELSE '' END
    FROM batches WHERE batches.id = batch;
    UPDATE lessons SET strength = 40 WHERE strength = 50 AND EXISTS (
        SELECT 1 FROM lessons AS later
        WHERE later.identity = lessons.identity AND later.id > lessons.id AND later.strength = 40
    );
    UPDATE lessons SET traits = -1 WHERE label = 'ham' AND strength <> 40;
    CREATE INDEX lessons_by_user ON lessons (username, strength, learned);
    CREATE INDEX lessons_by_sender ON lessons (sender, strength) WHERE sender IS NOT NULL;
    CREATE INDEX lessons_with_taste ON lessons (learned) WHERE strength = 40 AND sender IS NOT NULL;

    ALTER TABLE messages ADD username TEXT NOT NULL DEFAULT '';
    ALTER TABLE messages ADD strength INTEGER NOT NULL DEFAULT 50;
    ALTER TABLE messages ADD trust INTEGER NOT NULL DEFAULT 2;
    ALTER TABLE messages ADD alias BIGINT;
    UPDATE messages SET username = deciding.username, strength = deciding.strength FROM (
        SELECT identity, label, username, strength,
            ROW_NUMBER() OVER (PARTITION BY identity, label ORDER BY strength DESC, lessons.id DESC) AS place
        FROM lessons JOIN batches ON batches.id = batch WHERE undone_by IS NULL
    ) AS deciding
    WHERE place = 1 AND deciding.identity = messages.identity AND deciding.label = messages.label
        AND deciding.strength < 50;
    CREATE INDEX messages_by_user ON messages (username, label, strength, trust);
    CREATE INDEX messages_by_alias ON messages (alias, username) WHERE alias IS NOT NULL;

    ALTER TABLE changes ADD previous_trust INTEGER NOT NULL DEFAULT 2;
    ALTER TABLE changes ADD trust INTEGER NOT NULL DEFAULT 2;

    CREATE TABLE contacts (
        id {key}, batch BIGINT NOT NULL, username TEXT NOT NULL, address BIGINT NOT NULL,
        fact BIGINT NOT NULL, expires DOUBLE PRECISION NOT NULL
    );
    CREATE INDEX contacts_by_batch ON contacts (batch);
    CREATE INDEX contacts_by_fact ON contacts (fact);
    CREATE INDEX contacts_by_expiry ON contacts (expires);

    CREATE TABLE facts (id {key}, value BIGINT NOT NULL, position BIGINT NOT NULL, sender BIGINT);
    CREATE INDEX facts_by_sender ON facts (sender) WHERE sender IS NOT NULL;
    CREATE INDEX facts_by_position ON facts (position)
    """,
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
    create_tables(database, found)
    if found == 0:
        database.insert("head", [astuple(Head(new_ledger_id()))])
    if found < 2:
        database.run("UPDATE head SET secret = ?", new_secret())


def create_tables(database: Database, found: int) -> None:
    """Run the steps that come after the format that was found."""
    for step in MIGRATIONS[found:]:
        for statement in step.split(";"):
            database.run(statement.format(key=database.key_type, bytes=database.bytes_type))
    database.run("UPDATE spamodds SET format = ?", len(MIGRATIONS))

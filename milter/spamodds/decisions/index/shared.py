"""The index that several hosts share, beside their ledger. Importing this needs the `postgres` extra."""

from spamodds.ledger.postgres import Postgres


class SharedIndex(Postgres):
    # Not the ledger's lock, so that learning and indexing never wait for each other.
    lock_number = int.from_bytes(b"decision")
    personal_tables = "decisions, decision_records, decision_keys, decision_erasures"

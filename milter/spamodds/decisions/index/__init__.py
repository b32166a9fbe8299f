"""The index of the decision records, and their totals.

Workers only append to the record files. Whoever needs the index next copies the new lines into it: the
daemon's indexer twice a second, and each search before it looks. The place reached in each file is saved in
the same transaction as the rows, so a crash or an outage neither loses nor repeats a record.

Every host has an index of its own records in SQLite. Hosts that share a ledger also fill one in PostgreSQL.
The `tables` are the same in both. `rows` and `series` say what a record adds to them, `writer` adds it,
`reader` opens the index for queries, and `erasure` removes a person from it on every host.
"""

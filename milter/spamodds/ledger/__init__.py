"""The ledger: the record of what was learned, in SQLite or PostgreSQL. The model is derived from it.

Each run of a command, or burst of reports, is a *batch*. A batch holds *lessons*, and each lesson gives
one message a label or removes it. A message has the label of its strongest lesson that is not undone.
Its text is stored as an *extract*, so that it can be counted again or subtracted. Every change of a label
gets the next *position*, and a model follows the ledger by applying the changes after its own position.
What scoring must know about users and senders goes to the model as *facts*: numbers under keyed hashes.

    ledger, read_transaction, write_transaction    all access, in transactions; writers take turns
    training, rules, undo, retention               learning, precedence, undo and expiry
    reporters, disputes                            users' records; moves that others disagree with
    swept, contacts                                expiry of sweeps; whom users write to
    aliases                                        which mailboxes an address leads to
    opinions, tastes                               each user's taste in senders, and personal moves
    person, copies, vacuum                         finding one person's mail; removing traces from disk
    backup, spool                                  copies of the ledger; reports that wait for it
    records                                        the types that go in and come out
    database, sqlite, postgres, schema             the two databases and their tables
"""

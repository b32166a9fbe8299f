"""Remember to whom users write, and recognise the mail that comes back.

`links` says what a sent message is worth remembering for. A worker puts those links into a `pending` file,
where the host's other workers see them at once. `recording` moves them into the ledger as keyed hashes, and
deletes the file when the model has them. `relations` looks in both places, and never in the ledger.
"""

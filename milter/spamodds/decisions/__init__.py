"""The decision log: what the daemon did with each message, and why.

Workers append `records` to hourly files in the state folder, and the master deletes the expired files.
The `index/` follows those files. `search`, `totals`, `recent` and `report` query it, and the report adds
users' `corrections`. `shadow` sums up shadow mode, and `sentences` explains one decision.

`kept/` holds the mail that was not delivered, and `doubt` ranks it for review. `bursts` counts the spam
that each login sends.
"""

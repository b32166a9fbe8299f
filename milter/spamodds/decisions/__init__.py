"""The decision log: what the daemon did with each message, and why.

Workers append `records` to hourly files in the state folder, and the master deletes the expired files.
The `index` follows those files. `search`, `totals`, `summary` and `report` query it, and `sentences` explains
one decision. `kept` holds the mail that was not delivered.
"""

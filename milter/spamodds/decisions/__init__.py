"""The decision log: what the daemon did with each message, and why.

Workers append `records` to hourly files in the state folder, and the master deletes the expired files.
`explain` looks up single records, and `summary` adds them up for `status`.
"""

"""The daemon, which scores mail in transit.

`process/` holds the master, which opens the sockets and supervises the forked processes. `milter/` and
`spamd/` each read a message into a `Transaction` and pass it to the `Pipeline`. That scores it, asks the
policy, and logs, counts and records the decision. The protocol then applies the result.
"""

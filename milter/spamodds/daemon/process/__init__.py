"""The daemon's processes.

The `master` takes its sockets from `listeners` or `systemd`, and answers signals. Its `supervisor` forks a
`child` for each job, and replaces one that dies or stops its heartbeat. Besides those that serve a socket,
the `follower` keeps the model up with the ledger, and the `indexer` copies decisions into the index.
"""

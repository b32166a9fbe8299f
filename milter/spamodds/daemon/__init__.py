"""The daemon, which scores mail in transit.

`process/` holds the master, which opens the sockets and supervises the forked processes. `milter/` and
`spamd/` each read a message into a `Transaction` and pass it to the `Pipeline`. That has the `scanner` score
it, asks the policy, and logs, counts and records the decision. The protocol then applies the result.

The pipeline leaves sent mail to `outgoing`, refused and quarantined mail to `kept_mail`, and each recipient's
own verdict to `delivery`. Processes share `counters`, which `metrics` serves, and a `shared_table`.
"""

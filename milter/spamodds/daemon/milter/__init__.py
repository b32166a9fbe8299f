"""The milter.

Each `worker` process runs `libmilter`, whose threads call `session` for each step of an SMTP session. At the
end of a message, the session asks the pipeline for a decision and tells the mail server. `balancer` spreads
the connections over the workers, and `reinjection` recognises mail that a content filter hands back.
`client` speaks the mail server's side, for `spamodds check`.
"""

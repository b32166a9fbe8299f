"""Refused and quarantined mail, kept whole so that it can be released. See docs/kept.md.

Each message is one file in the subfolder `kept`, written once and never changed (`entry`). The daemon adds
files within the bounds that `space` enforces, and `store` lists, reads and deletes them.

`release` sends a message to the mail server over SMTP (`submission`), which needs no privileges. It then
passes the filter again, where a single-use ticket lets it through and records that it passed (`tickets`).
"""

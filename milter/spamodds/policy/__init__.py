"""Decide what is done with a message. There is no I/O here.

`rules.Policy` takes the envelope and the score, decides for each recipient, and combines the decisions,
since SMTP has one answer for all. `lists` matches the allow and deny entries, `taste_rules` applies users'
moves, and `headers` words the result. `decision` has the types.
"""

"""What `spamodds check` looks at.

`run.check_all` is the entry point. It sends a `probe` through the milter, reads the state folder
(`learning`), and asks whether `postfix` or `sendmail` gives incoming mail to the milter, after any
`verifiers`. Each check yields findings and changes nothing. A finding has a level, says what was found, and
says how to fix it.
"""

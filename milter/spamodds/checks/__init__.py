"""What `spamodds check` looks at.

`run.check_all` is the entry point. It sends a `probe` through the milter, reads the `state` folder, and asks
whether `postfix` or `sendmail` gives incoming mail to the milter, after any `verifiers`. The other modules
each look at one feature. A check yields findings and changes nothing. A `finding` has a level, says what was
found, and says how to fix it.
"""

"""Learn from what users did with their mail, in every mailbox of a server.

    sample        lists a mailbox, and picks the newest messages that no earlier sweep has seen
    judge         reads and scores them, and asks `filter.sweep_rule` what each one teaches
    memory        what earlier sweeps on this host saw, and which users have gone since
    run           the whole sweep, in order

A mailbox's folders of every role are known in `sample`, also those that teach no label, such as Sent.
"""

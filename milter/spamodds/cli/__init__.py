"""The `spamodds` command.

`main` loads the settings, imports the one module that is named after the command, and turns errors into
messages and exit statuses. A command only parses its arguments, calls an operation in a lower package, and
prints the result. It opens no ledger transaction, so that other front ends can do all that it does.

The modules that are not in `main.COMMANDS` hold arguments and wording that several commands share.
"""

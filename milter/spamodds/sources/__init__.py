"""Read messages from files, folders, mailboxes, indexes and tables, as a stream.

`read` yields an Item for each message, and a Problem for whatever it skips; bad input never raises.
`paths` opens a path and picks the reader by the first bytes (`kinds`), after `stream` has
decompressed them. `account` reads a whole mailbox, and labels its mail by folder. `server` finds
all the mailboxes of a server.
"""

from spamodds.sources.columns import TableOptions
from spamodds.sources.item import Entry, Item, Problem
from spamodds.sources.paths import read, read_index, read_table

__all__ = ["Entry", "Item", "Problem", "TableOptions", "read", "read_index", "read_table"]

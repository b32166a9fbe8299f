"""Read messages from files, folders, mailboxes, indexes and tables, as a stream."""

from spamodds.mail.sources.columns import TableOptions
from spamodds.mail.sources.item import Entry, Item, Problem
from spamodds.mail.sources.paths import read, read_index, read_table

__all__ = ["Entry", "Item", "Problem", "TableOptions", "read", "read_index", "read_table"]

"""Read messages from files, folders, mailboxes, indexes and tables, as a stream."""

from spamodds.sources.columns import TableOptions
from spamodds.sources.item import Entry, Item, Problem
from spamodds.sources.paths import read, read_index, read_table

__all__ = ["Entry", "Item", "Problem", "TableOptions", "read", "read_index", "read_table"]

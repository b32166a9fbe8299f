"""Starting a batch from the command line, and showing batches."""

import os
import pwd
from contextlib import suppress

from spamodds.cli.output import table
from spamodds.filter.history import effects
from spamodds.ledger.records import Batch, Kind
from spamodds.printable import printable
from spamodds.wording import local_time


def new_batch(kind: Kind, source: str, reporter: str | None = None) -> Batch:
    return Batch(kind, printable(source), printable(reporter or user_name()))


def user_name() -> str:
    """Who is at the keyboard, also under sudo."""
    with suppress(KeyError):
        return os.environ.get("SUDO_USER") or pwd.getpwuid(os.getuid()).pw_name
    return str(os.getuid())


def batch_table(batches: list[Batch]) -> str:
    rows = [("BATCH", "TIME", "KIND", "REPORTER", "MESSAGES", "SOURCE")]
    for batch in batches:
        undone = f" (undone by {batch.undone_by})" if batch.undone_by else ""
        when = local_time(batch.started)
        rows.append((str(batch.id), when, batch.kind, batch.reporter, effects(batch) + undone, batch.source))
    return table(rows)

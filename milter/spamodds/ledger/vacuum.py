"""Removing the last traces of erased text from the database's files.

SQLite zeroes a deleted row. But when it moved that row between pages earlier, it may have left a copy in
a page's unused part, which only rewriting the file removes. That is too slow for one `forget` on a large
ledger, so a marker leaves it to the daemon.
"""

import os
import time
from contextlib import suppress

from spamodds.ledger.ledger import Ledger
from spamodds.state import StateFolder

MARKER = "ledger.unscrubbed"
REWRITTEN_AT_ONCE_BYTES = 16 << 20
REWRITE_AFTER_SECONDS = 600


def _mark(folder: StateFolder) -> None:
    os.close(folder.open(MARKER, os.O_RDONLY | os.O_CREAT))


def after_erasing(ledger: Ledger, folder: StateFolder) -> None:
    _mark(folder)
    with ledger.reading():
        small = ledger.database.size() <= REWRITTEN_AT_ONCE_BYTES
    if small:
        rewrite(ledger, folder)


def finish(ledger: Ledger, folder: StateFolder, *, after_seconds: float = 0) -> None:
    """Rewrite the ledger if something was erased at least this long ago."""
    with suppress(FileNotFoundError):
        if abs(time.time() - (folder.path / MARKER).lstat().st_mtime) >= after_seconds:
            rewrite(ledger, folder)


def rewrite(ledger: Ledger, folder: StateFolder) -> None:
    # Removed first, so that an erasure during the rewrite leaves a marker of its own.
    folder.remove(MARKER)
    try:
        ledger.database.rewrite()
    except BaseException:
        _mark(folder)
        raise
    ledger.database.empty_log()

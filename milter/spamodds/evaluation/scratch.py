"""Keep what is large in unnamed temporary files, so that a big evaluation fits in memory."""

import mmap
import os
import tempfile
import weakref
from typing import NamedTuple

from spamodds.model.counts import Counts

# A small evaluation writes no file.
IN_MEMORY_BYTES = 16 << 20


def folder() -> str | None:
    """Not /tmp if it can be helped, as that is often held in memory."""
    return None if "TMPDIR" in os.environ or not os.access("/var/tmp", os.W_OK) else "/var/tmp"


class Scratch:
    """Byte strings that are written once and read many times."""

    def __init__(self) -> None:
        self.file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES, buffering=0, dir=folder())  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    def add(self, data: bytes) -> "Saved":
        start = self.file.seek(0, os.SEEK_END)
        if self.file.write(data) < len(data):
            raise OSError("there is no room for a temporary file; set TMPDIR to a folder that has some")
        return Saved(self, start, len(data))


class Saved(NamedTuple):
    scratch: Scratch
    start: int
    size: int

    def read(self) -> bytes:
        self.scratch.file.seek(self.start)
        return self.scratch.file.read(self.size)


def mapped(counts: Counts) -> Counts:
    """The same table, in pages that can be given back while its successor is built."""
    if counts.slots.nbytes < IN_MEMORY_BYTES:
        return counts
    with tempfile.TemporaryFile(dir=folder()) as file:
        file.write(counts.slots)
        file.flush()
        pages = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    return Counts.over(pages, spam=counts.spam, ham=counts.ham, tokens=counts.tokens)

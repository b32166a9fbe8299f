"""A message that arrives as plain bytes: read for scoring, and copied without its forged headers."""

import io
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from spamodds.daemon.milter.incoming_headers import OURS, REMOVED
from spamodds.daemon.milter.session import Transaction
from spamodds.daemon.spamd.wire import CHUNK_BYTES
from spamodds.mail.mime import FILE_PREFIX

OPENING_BYTES = 2048


class Arrival:
    """Read the head, then the body. Both go to the transaction, and to a `copy` for the reply."""

    def __init__(self, chunks: Iterator[bytes], transaction: Transaction) -> None:
        self._transaction = transaction
        opening = b""
        while len(opening) < OPENING_BYTES and (chunk := next(chunks, None)) is not None:
            opening += chunk
        prefix = found[0] if (found := FILE_PREFIX.match(opening)) else b""
        # Exim and procmail put an mbox separator first, and it has to stay there.
        self.separator = prefix if b"From " in prefix else b""
        self.line_end = b"\r\n" if opening.partition(b"\n")[0].endswith(b"\r") else b"\n"
        self._source = io.BufferedReader(ChunkFile(itertools.chain([opening[len(prefix) :]], chunks)))

    def read_head(self, copy: Callable[[bytes], object], only_ours: bool) -> None:
        """Read through the blank line."""
        removed = OURS if only_ours else REMOVED
        dropping, at_line_start = False, True
        while line := self._source.readline(CHUNK_BYTES):
            self._transaction.feed(line)
            if at_line_start and not line.startswith((b" ", b"\t")):
                name, _, value = line.partition(b":")
                folded = name.decode("latin-1").lower()
                dropping = folded.startswith(removed)
                self._transaction.foreign.note(folded, value)
            if not dropping:
                copy(line)
            if at_line_start and line in (b"\n", b"\r\n"):
                return
            at_line_start = line.endswith(b"\n")

    def read_body(self, copy: Callable[[bytes], object]) -> None:
        while chunk := self._source.read(CHUNK_BYTES):
            self._transaction.feed(chunk)
            copy(chunk)


class ChunkFile(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = filter(None, chunks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(rest))
        buffer[:size], self._rest = rest[:size], rest[size:]
        return size

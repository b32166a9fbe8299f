"""A message that arrives as plain bytes: read for scoring, and copied without its forged headers."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

from spamodds.daemon.incoming_headers import OURS, REMOVED
from spamodds.daemon.spamd.wire import CHUNK_BYTES
from spamodds.daemon.transaction import Transaction
from spamodds.mail.mime import FILE_PREFIX
from spamodds.sources.stream import as_file, peek

# Exim writes the envelope between the separator and its own Received header, where no sender can.
ENVELOPE_SENDER, ENVELOPE_RECIPIENTS = b"X-Envelope-From: ", b"X-Envelope-To: "
MAX_ENVELOPE_BYTES = 4_000_000
# A quoted local part may have a comma.
LISTED_ADDRESS = re.compile(rb'(?:"(?:[^"\\]|\\.){0,256}"|[^,\s])+')


class RawMessage:
    """Read the head, then the body. Both go to the transaction, and to a `copy` for the reply."""

    def __init__(self, chunks: Iterator[bytes], transaction: Transaction) -> None:
        self._transaction = transaction
        transaction.via_spamd = True
        opening, chunks = peek(chunks)
        prefix = found[0] if (found := FILE_PREFIX.match(opening)) else b""
        # Exim and procmail put an mbox separator first, and it has to stay there.
        self.separator = prefix if b"From " in prefix else b""
        self.line_end = b"\r\n" if opening.partition(b"\n")[0].endswith(b"\r") else b"\n"
        self._source = as_file(chunks)
        self._source.read(len(prefix))

    def read_head(self, copy: Callable[[bytes], object], only_ours: bool) -> None:
        """Read through the blank line."""
        removed = OURS if only_ours else REMOVED
        dropping, at_line_start = False, True
        first = self._read_envelope(copy)
        for line in chain([first], iter(partial(self._source.readline, CHUNK_BYTES), b"")):
            self._transaction.feed(line)
            if at_line_start and not line.startswith((b" ", b"\t")):
                name, _, value = line.partition(b":")
                folded = name.decode("latin-1").lower()
                dropping = folded.startswith(removed)
                self._transaction.incoming_headers.note(folded, value)
            if not dropping:
                copy(line)
            if at_line_start and line in (b"\n", b"\r\n"):
                return
            at_line_start = line.endswith(b"\n")

    def _read_envelope(self, copy: Callable[[bytes], object]) -> bytes:
        """Returns the first line that is not part of it."""
        line = self._source.readline(CHUNK_BYTES)
        if self.separator and line.startswith(ENVELOPE_SENDER) and line.endswith(b"\n"):
            self._transaction.raw_sender = line.removeprefix(ENVELOPE_SENDER).strip()
            copy(line)
            line = self._source.readline(CHUNK_BYTES)
        if self.separator and line.startswith(ENVELOPE_RECIPIENTS):
            if not line.endswith(b"\n"):
                line += self._source.readline(MAX_ENVELOPE_BYTES)
            self._transaction.raw_recipients = LISTED_ADDRESS.findall(line, len(ENVELOPE_RECIPIENTS))
            copy(line)
            line = self._source.readline(CHUNK_BYTES)
        return line

    def read_body(self, copy: Callable[[bytes], object]) -> None:
        while chunk := self._source.read(CHUNK_BYTES):
            self._transaction.feed(chunk)
            copy(chunk)

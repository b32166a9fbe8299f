"""Split an mbox into its messages, holding only a chunk of it at a time."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from spamodds.label import Label
from spamodds.mail.sources.item import Item, gather
from spamodds.mail.sources.stream import CHUNK_BYTES, peek

# Some writers leave "From " unquoted in bodies, so a separator also needs a date and a header after it.
# Some Thunderbird releases write nothing after the word.
FROM_LINE = rb"From (?:[^\n]{0,300}?\d:\d\d[^\n]{0,60}|[^\s]{0,300} ?\r?)\n(?:>From [^\n]{0,360}\n)?"
SEPARATOR = re.compile(rb"\n" + FROM_LINE + rb"(?=[!-9;-~]{1,80}:)")
SEPARATOR_BYTES = 1024
QUOTED = re.compile(rb"\n>(?=>{0,100}From )")
HEADER_END = re.compile(rb"\n\r?\n")
MOZILLA_STATUS = re.compile(rb"^X-Mozilla-Status: *([0-9a-f]{4})\s*$", re.IGNORECASE | re.MULTILINE)
MOZILLA_EXPUNGED = 0x0008


def read_mbox(name: str, label: Label | None, chunks: Iterable[bytes]) -> Iterator[Item]:
    """The messages, named NAME:1, NAME:2 and so on; a lone message keeps the file's name."""
    held = None
    for number, pieces in groupby(numbered_pieces(chunks), itemgetter(0)):
        if held:
            yield held
        head, message = peek(map(itemgetter(1), pieces))
        held = Item(f"{name}:{number}", label, gather(message)) if is_live(head) else None
    if held:
        yield Item(name, label, held.content) if number == 1 else held


def numbered_pieces(chunks: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """The file without separators and quoting, each piece with the number of its message."""
    number, text, rest = 1, b"", iter(chunks)
    first_line = True
    while True:
        chunk = next(rest, None)
        text += chunk or b""
        if chunk is not None and len(text) < CHUNK_BYTES:
            continue
        start = text.find(b"\n") + 1 if first_line else 0
        first_line = False
        for separator in SEPARATOR.finditer(text, start):
            yield number, last_piece(text[start : separator.start() + 1])
            number, start = number + 1, separator.end()
        if chunk is None:
            yield number, last_piece(text[start:])
            return
        # Keep back what might be the start of a separator, cutting only before a line break if there is one.
        end = max(start, len(text) - SEPARATOR_BYTES)
        if (line_break := text.rfind(b"\n", max(start, end - SEPARATOR_BYTES), end)) >= 0:
            end = line_break
        yield number, QUOTED.sub(b"\n", text[start:end])
        text = text[end:]


def last_piece(text: bytes) -> bytes:
    """The end of a message, without the blank line that the mbox adds."""
    for blank in (b"\r\n", b"\n"):
        if text.endswith(b"\n" + blank):
            return QUOTED.sub(b"\n", text[: -len(blank)])
    return QUOTED.sub(b"\n", text)


def is_live(head: bytes) -> bool:
    """False for deleted mail that Thunderbird has yet to compact away, and for an IMAP server's notes."""
    headers = head[: end.end()] if (end := HEADER_END.search(head)) else head
    if b"Mozilla" in headers and (status := MOZILLA_STATUS.search(headers)):
        return not int(status[1], 16) & MOZILLA_EXPUNGED
    return bool(head.strip()) and not (b"\nX-IMAP: " in headers and b"FOLDER INTERNAL DATA" in headers)

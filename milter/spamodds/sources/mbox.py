"""Split an mbox into its messages, holding only a chunk of it at a time."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from operator import itemgetter

from spamodds.label import Label
from spamodds.mail.scan import search
from spamodds.mail.values import header_text
from spamodds.sources.account.roles import DISCARDED, NAMES, letters_of
from spamodds.sources.item import Entry, Item, Problem, gather
from spamodds.sources.kinds import KNOWN_HEADER
from spamodds.sources.stream import peek

FIRST_SEPARATOR = re.compile(rb"\s*From (?![ \t]*:)[^\r\n]*(?:\r\n?|\n)")
# Some writers leave "From " unquoted in bodies, and some put no date after it. So a separator is a line
# with a date before any header, or a line with no more than an address before what only a header can be.
DATED = rb"[^\n]{0,300}?\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? +(?:[A-Z]\w\w +\d|\d\d? [A-Z])[^\n]{0,60}\n"
UNDATED = rb"\S{0,300} ?\r?\n|\S{1,300} [^\n]{0,20}\d:\d\d:\d\d[^\n]{0,20}\n"
SEPARATOR = re.compile(
    rb"\nFrom (?:%b(?:>From [^\n]{0,360}\n)?(?=[!-9;-~]{1,80}:)|(?:%b)(?=(?i:%b|x-[\w-]{1,60}:)))"
    % (DATED, UNDATED, KNOWN_HEADER)
)
SEPARATOR_BYTES = 1024
QUOTED = re.compile(rb"\n>(?=>{0,100}From )")
HEADER_END = re.compile(rb"\n\r?\n")
MOZILLA_STATUS = re.compile(rb"^X-Mozilla-Status: *([0-9a-f]{4})\s*$", re.IGNORECASE | re.MULTILINE)
MOZILLA_EXPUNGED = 0x0008
GMAIL_LABELS = re.compile(rb"\nX-Gmail-Labels:(.*(?:\n[ \t].*)*)")


def read_mbox(name: str, label: Label | None, chunks: Iterable[bytes]) -> Iterator[Entry]:
    """The messages, named NAME:1, NAME:2 and so on; a lone message keeps the file's name."""
    held, left_out = None, 0
    for number, pieces in groupby(numbered_pieces(chunks), itemgetter(0)):
        if held:
            yield held
        head, message = peek(map(itemgetter(1), pieces))
        unwanted = label is Label.HAM and is_discarded_in_gmail(head)
        left_out += unwanted
        held = Item(f"{name}:{number}", label, gather(message)) if is_live(head) and not unwanted else None
    if held:
        yield Item(name, label, held.content) if number == 1 else held
    if left_out:
        yield Problem(name, f"{left_out:,} of its messages were in Gmail's Spam or Trash", os.EX_OK)


def numbered_pieces(chunks: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """The file without separators and quoting, each piece with the number of its message."""
    _, rest = peek(chunks)
    number, text = 1, FIRST_SEPARATOR.sub(b"", next(rest), 1)
    for chunk in chain(rest, [None]):
        text, start = text + (chunk or b""), 0
        for separator in separators(text):
            yield number, last_piece(text[start : separator.start() + 1])
            number, start = number + 1, separator.end()
        if chunk is None:
            yield number, last_piece(text[start:])
            return
        # Keep back what might be the start of a separator, cutting only before a line break if there is one.
        end = max(start, len(text) - SEPARATOR_BYTES)
        if (line_break := text.rfind(b"\n", max(start, end - SEPARATOR_BYTES), end)) >= 0:
            end = line_break
        yield number, unquoted(text[start:end])
        text = text[end:]


def separators(text: bytes) -> Iterator[re.Match[bytes]]:
    at = 0
    while (at := search(text, b"\nFrom ", at)) >= 0:
        if separator := SEPARATOR.match(text, at):
            yield separator
        at = separator.end() if separator else at + 1


def unquoted(text: bytes) -> bytes:
    return QUOTED.sub(b"\n", text) if search(text, b">From ") >= 0 else text


def last_piece(text: bytes) -> bytes:
    """The end of a message, without the blank line that the mbox adds."""
    for blank in (b"\r\n", b"\n"):
        if text.endswith(b"\n" + blank):
            return unquoted(text[: -len(blank)])
    return unquoted(text)


def is_live(head: bytes) -> bool:
    """False for deleted mail that Thunderbird has yet to compact away, and for an IMAP server's notes."""
    if search(head, b"Mozilla") < 0 and search(head, b"\nX-IMAP: ") < 0:
        return bool(head.strip())
    headers = head[: end.end()] if (end := HEADER_END.search(head)) else head
    if b"Mozilla" in headers and (status := MOZILLA_STATUS.search(headers)):
        return not int(status[1], 16) & MOZILLA_EXPUNGED
    return bool(head.strip()) and not (b"\nX-IMAP: " in headers and b"FOLDER INTERNAL DATA" in headers)


def is_discarded_in_gmail(head: bytes) -> bool:
    """Google Takeout puts all folders in one mbox, and each message's labels at its top."""
    found = GMAIL_LABELS.search(head, 0, SEPARATOR_BYTES)
    labels = header_text(found[1]).decode(errors="replace").split(",") if found else []
    return any(NAMES.get(letters_of(label)) in DISCARDED for label in labels)

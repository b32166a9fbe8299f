"""Messages as other programs print or keep them: doveadm fetch, postcat, Apple Mail and MMDF."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from spamodds.label import Label
from spamodds.mail.limits import MAX_MESSAGE_BYTES
from spamodds.sources.item import Entry, Item, Problem, gather
from spamodds.sources.kinds import KNOWN_HEADER, is_mail

# A separator, with what it looks ahead at, is shorter than this.
SEPARATOR_BYTES = 4096
HEADERS = rb"(?:(?:[!-9;-~]++:|[ \t])[^\n]*+\n){0,40}?(?i:%b)" % KNOWN_HEADER
# The fields of doveadm-fetch(1) that take one line.
FIELD = (
    rb"(?:user|username|mailbox|mailbox-guid|seq|uid|guid|flags|modseq|refcount|storageid"
    rb"|(?:date|size|hdr|imap|pop3)\.[\w.-]+): ?[^\n]*\n"
)
TEXT = rb"(?:text|text\.utf8|hdr):[ \t\r]*\n"
FETCHED = (
    rb"(?:%b)*+(?:hdr:\s*(?P<head>(?s:.*?)\n\r?\n)body:[ \t\r]*\n|%b)"
    rb"(?P<body>(?s:.*?))(?:^(?!user)%b){0,20}+\Z"
) % (FIELD, TEXT, FIELD)


class Export(NamedTuple):
    """Regular expressions for how a file starts, what divides its records, and a record's message."""

    opening: bytes
    separator: bytes
    # The groups `head` and `body`, joined, are the message.
    message: bytes


EXPORTS = (
    # If doveadm prints a one-line field first, it puts a form feed between messages.
    Export(rb"(?:%b)++%b" % (FIELD, TEXT), rb"\f[ \t\r]*\n(?=(?:%b)++%b)" % (FIELD, TEXT), FETCHED),
    # Otherwise it may put nothing there, not even a line end that the message lacks.
    Export(
        TEXT + HEADERS,
        rb"(?<=\n)(?:\f[ \t\r]*\n)?(?=%b%b)|(?<=\S)(?=%b(?:Return-Path|Received):)" % (TEXT, HEADERS, TEXT),
        FETCHED,
    ),
    Export(
        rb"\*\*\* (?:ENVELOPE RECORDS|MESSAGE CONTENTS) ",
        rb"\n(?=\*\*\* ENVELOPE RECORDS )",
        rb"(?>(?s:.*?)^\*\*\* MESSAGE CONTENTS (.*) \*\*\*[ \t\r]*\n)"
        rb"(?P<body>(?s:.*?))^\*\*\* HEADER EXTRACTED \1 ",
    ),
    # An .emlx file has the message's length before it, and a property list after it.
    Export(
        rb"\d{1,12}[ \t\r]*\n%b" % HEADERS,
        rb"(?!)",
        rb"\d+[ \t\r]*\n(?P<body>(?s:.*)(?=<\?xml [^>]{0,80}>\s*<!DOCTYPE plist )|(?s:.*))",
    ),
    Export(
        rb"\x01{4}[ \t\r]*\n",
        rb"\x01{4}[ \t\r]*\n\x01{4}(?=[ \t\r]*\n)",
        rb"\x01*[ \t\r]*\n(?P<body>(?s:.*?))(?:\x01{4}\s*)?\Z",
    ),
)


def export_format(head: bytes) -> Export | None:
    return next((export for export in EXPORTS if re.match(export.opening, head.lstrip())), None)


def read_export(name: str, label: Label | None, chunks: Iterable[bytes], export: Export) -> Iterator[Entry]:
    """The messages, named as in an mbox."""
    pattern = re.compile(export.message, re.MULTILINE)
    rest = iter(chunks)
    chunks = chain([next(rest).lstrip()], rest)
    for number, (record, last) in enumerate(records(chunks, re.compile(export.separator)), 1):
        place = name if last and number == 1 else f"{name}:{number}"
        found = pattern.match(record)
        raw = b"".join(found.groupdict(b"").values()) if found else b""
        yield Item(place, label, gather([raw])) if is_mail(raw) else Problem(place, "not a whole message")


def records(chunks: Iterable[bytes], separator: re.Pattern[bytes]) -> Iterator[tuple[bytes, bool]]:
    """Each record, and whether it is the last. One past the size limit loses its middle."""
    held = bytearray()
    for chunk in chunks:
        # From 1, so that a separator of no length cannot be found twice.
        start = max(1, len(held) - SEPARATOR_BYTES)
        held += chunk
        while found := separator.search(held, start):
            yield bytes(held[: found.start()]), False
            del held[: found.end()]
            start = 1
        del held[MAX_MESSAGE_BYTES:-SEPARATOR_BYTES]
    yield bytes(held), True

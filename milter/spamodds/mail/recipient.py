"""The address that a delivered message was sent to, before aliases were expanded."""

import re

from spamodds.mail.comments import without_comments
from spamodds.mail.headers import Header, HeaderSplitter, first
from spamodds.mail.received import receiver_in
from spamodds.settings.addresses import canonical_address, without_tag

# A client can word parts of the header, so the clause counts only outside comments and just before the date.
FOR_CLAUSE = re.compile(rb"[^;]*\sfor\s++<?([^\s<>;@]{1,64}@[^\s<>;@]{1,255})>?\s*;[^;]*")
MAX_ADDRESS_BYTES = 320


def original_recipient(opening: bytes) -> str:
    splitter = HeaderSplitter()
    splitter.read(opening, 0, len(opening))
    return recipient_in(splitter.take())


def recipient_in(headers: list[Header]) -> str:
    """Empty if it is not shown. The sender wrote all below the mail server's own Received header."""
    added = []
    received_for = b""
    for name, value in headers:
        if name == "received" and not receiver_in(value)[0].startswith(b"lmtp"):
            received_for = found[1] if (found := FOR_CLAUSE.fullmatch(without_comments(value))) else b""
            break
        added.append((name, value))
    address = first(added, "x-original-to") or received_for or first(added, "delivered-to")
    if b"@" not in address:
        return ""
    return without_tag(canonical_address(address[:MAX_ADDRESS_BYTES].decode(errors="replace")))

"""Tell whether two copies are the same message."""

import hashlib
import re

from spamodds.mail.contents import stable_bytes
from spamodds.mail.headers import first
from spamodds.mail.message import Message
from spamodds.mail.scan import search
from spamodds.mail.values import mailbox

# The ledger is keyed by identity, so any change to this module needs a migration.
NAMING_HEADERS = ("message-id", "date", "subject")
MBOX_QUOTING = re.compile(rb"^>++(?=From )", re.M)


def identity(message: Message) -> bytes:
    """A hash of what the sender wrote and delivery leaves alone, white space aside."""
    if message.identity:
        return message.identity
    pieces = [first(message.headers, name) for name in NAMING_HEADERS]
    pieces.append(mailbox(first(message.headers, "from"))[1])
    for part in message.parts:
        text = MBOX_QUOTING.sub(b"", part.text) if search(part.text, b">From ") >= 0 else part.text
        pieces.append(part.digest.hex().encode() or text)
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(stable_bytes(piece))
        digest.update(b"\0")
    return digest.digest()[:16]

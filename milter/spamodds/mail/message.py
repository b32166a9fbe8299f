"""A message as the filter keeps it: headers, structure and text, with at most an excerpt of attachments."""

import msgspec

from spamodds.mail.headers import Header, first
from spamodds.mail.received import SmtpClient
from spamodds.mail.values import header_text


class Part(msgspec.Struct, array_like=True):
    """One MIME entity. The ledger stores these fields by position, so only ever append to them."""

    headers: list[Header]
    parent: int = -1
    content_type: str = "text/plain"
    # Freed of its transfer encoding but still in its own charset. For an attachment, an excerpt in UTF-8.
    text: bytes = b""
    # Marks an attachment, and stands in for its contents.
    digest: bytes = b""


class Arrival(msgspec.Struct, array_like=True):
    """What the site knew as the message came in. See `mail.arrival`. Only ever append to these fields."""

    client: SmtpClient | None = None
    # The Authentication-Results headers that the sender cannot have written. None if nobody looked.
    results: list[bytes] | None = None
    # Those that count only under `tokens.mta_removes_forged_results`.
    unproven_results: list[bytes] = []


class Message(msgspec.Struct, array_like=True):
    """The parts in reading order, the whole message first."""

    parts: list[Part]
    limits: list[str] = []
    own_verdict: str = ""
    # Kept by a stored message that has lost some of the text that its identity was made from.
    identity: bytes = b""
    # None if the headers still tell it. Read it through `arrival.arrival_of`.
    arrival: Arrival | None = None
    # The text of attachments that are too long for their excerpts, in pieces. The ledger stores none of it.
    sections: list[bytes] = []
    # For the delivered copy of a message that was scored, the address that it was sent to. It is not stored.
    recipient: str = ""

    @property
    def headers(self) -> list[Header]:
        return self.parts[0].headers

    def header(self, name: str) -> str:
        return header_text(first(self.headers, name.lower())).decode(errors="replace").strip()

    def note_limit(self, name: str) -> None:
        if name not in self.limits:
            self.limits.append(name)

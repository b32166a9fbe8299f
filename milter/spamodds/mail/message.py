"""A message as the filter keeps it: headers, structure and text, but no attachment contents."""

import msgspec

from spamodds.mail.headers import Header, first
from spamodds.mail.values import header_text


class Part(msgspec.Struct, array_like=True):
    """One MIME entity. The ledger stores these fields by position, so only ever append to them."""

    headers: list[Header]
    parent: int = -1
    content_type: str = "text/plain"
    # Freed of its transfer encoding but still in its own charset; empty for an attachment.
    text: bytes = b""
    # Stands in for the contents of an attachment.
    digest: bytes = b""


class Message(msgspec.Struct, array_like=True):
    """The parts in reading order, the whole message first."""

    parts: list[Part]
    limits: list[str] = []
    own_verdict: str = ""

    @property
    def headers(self) -> list[Header]:
        return self.parts[0].headers

    def header(self, name: str) -> str:
        return header_text(first(self.headers, name.lower())).decode(errors="replace").strip()

    def note_limit(self, name: str) -> None:
        if name not in self.limits:
            self.limits.append(name)

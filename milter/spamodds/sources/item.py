"""What a source yields: a message, or the reason that there is none."""

import os
from collections.abc import Iterable
from itertools import chain

import msgspec

from spamodds.label import Label
from spamodds.mail import limits, mime
from spamodds.mail.attached import may_have_attached
from spamodds.mail.message import Message

# A longer message is parsed as it is read, which drops its attachments and so bounds what an item holds.
MAX_RAW_BYTES = 256 * 1024
# Unless a message is attached to it: that can only be taken out of the bytes.
MAX_HELD_BYTES = 32 * 1024 * 1024


class Item(msgspec.Struct):
    name: str
    label: Label | None
    content: bytes | Message

    def message(self) -> Message:
        return mime.parse(self.content) if isinstance(self.content, bytes) else self.content

    @property
    def size(self) -> int:
        """Roughly the memory that the item takes, for those who batch items."""
        return len(self.content) if isinstance(self.content, bytes) else 8 * MAX_RAW_BYTES


class Problem(msgspec.Struct):
    """Something skipped. Its status is 0 if it only lay in a folder and nobody took it for mail."""

    name: str
    reason: str
    status: int = os.EX_DATAERR

    @classmethod
    def unreadable(cls, name: str, error: OSError) -> "Problem":
        statuses = {FileNotFoundError: os.EX_NOINPUT, PermissionError: os.EX_NOPERM}
        return cls(name, error.strerror or str(error), statuses.get(type(error), os.EX_IOERR))


Entry = Item | Problem


def gather(chunks: Iterable[bytes]) -> bytes | Message:
    """The content of an item, from one message's bytes."""
    rest, held, size, limit = iter(chunks), [], 0, MAX_RAW_BYTES
    for chunk in rest:
        held.append(chunk)
        size += len(chunk)
        if size > limit == MAX_RAW_BYTES and may_have_attached(b"".join(held)):
            limit = MAX_HELD_BYTES
        if size > limit:
            return parse_stream(chain(held, rest))
    return b"".join(held)


def parse_stream(chunks: Iterable[bytes]) -> Message:
    reader, size = mime.Reader(), 0
    for chunk in chunks:
        reader.feed(chunk)
        size += len(chunk)
        if size > limits.MAX_MESSAGE_BYTES:
            break
    return reader.finish()

"""The form in which the ledger stores a message: MessagePack, compressed with Zstandard."""

import threading

import msgspec
import zstandard
from msgspec.structs import replace

from spamodds.errors import DataError
from spamodds.mail.attachments import with_excerpts
from spamodds.mail.identity import identity
from spamodds.mail.message import Message

DECODER = msgspec.msgpack.Decoder(Message)


class _Codec(threading.local):
    """Costly to make, and not to be shared between threads."""

    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=1, write_checksum=True).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


CODEC = _Codec()


def pack(message: Message) -> bytes:
    stored = with_excerpts(message)
    if stored is not message:
        stored.identity = identity(message)
    if stored.sections or stored.recipient:
        stored = replace(stored, sections=[], recipient="")
    return CODEC.compress(msgspec.msgpack.encode(stored))


def unpack(extract: bytes) -> Message:
    try:
        return DECODER.decode(CODEC.decompress(extract))
    except (zstandard.ZstdError, msgspec.DecodeError) as error:
        raise DataError(f"a stored message is damaged: {error}") from error

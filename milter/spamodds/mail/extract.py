"""The form in which the ledger stores a message: MessagePack, compressed with Zstandard."""

import msgspec
import zstandard

from spamodds.errors import DataError
from spamodds.mail.message import Message

DECODER = msgspec.msgpack.Decoder(Message)


def pack(message: Message) -> bytes:
    compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
    return compressor.compress(msgspec.msgpack.encode(message))


def unpack(extract: bytes) -> Message:
    try:
        return DECODER.decode(zstandard.decompress(extract))
    except (zstandard.ZstdError, msgspec.DecodeError) as error:
        raise DataError(f"a stored message is damaged: {error}") from error

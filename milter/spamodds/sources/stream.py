"""A file's bytes in chunks, with any compression undone."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

import webencodings

from spamodds.errors import DataError

if TYPE_CHECKING:
    from zstandard import ZstdDecompressor

CHUNK_BYTES = 64 * 1024
# These few bytes can unpack to 8 MB.
ZSTD_STEP_BYTES = 256
MAX_LINE_CHARACTERS = 16_000_000
COMPRESSED = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bzip2>BZh\d1AY)|(?P<xz>\xfd7zXZ\0)|(?P<zstd>\x28\xb5\x2f\xfd)"
)


class ChunkFile(io.RawIOBase):
    """Chunks as a file, since a pipe cannot be rewound after a look at its start."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self.chunks = filter(None, chunks)
        self.held = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self.held.readinto(buffer):
            return count
        self.held = io.BytesIO(next(self.chunks, b""))
        return self.held.readinto(buffer)


def as_file(chunks: Iterable[bytes]) -> io.BufferedReader:
    return io.BufferedReader(ChunkFile(chunks))


def peek(chunks: Iterable[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Enough of the start to tell what a file is, and the whole of it."""
    rest, head = iter(chunks), b""
    while len(head) < CHUNK_BYTES and (chunk := next(rest, None)) is not None:
        head += chunk
    return head, chain([head], rest)


def decompressed(chunks: Iterable[bytes]) -> Iterator[bytes]:
    head, chunks = peek(chunks)
    method = COMPRESSED.match(head)
    return decompress(str(method.lastgroup), as_file(chunks)) if method else chunks


def decompress(method: str, file: io.BufferedReader) -> Iterator[bytes]:
    import bz2
    import gzip
    import lzma
    import zlib

    import zstandard

    openers: dict[str, Any] = {"gzip": gzip.open, "bzip2": bz2.open, "xz": lzma.open}
    try:
        if method == "zstd":
            yield from zstd_chunks(file, zstandard.ZstdDecompressor())
            return
        with openers[method](file, "rb") as plain:
            yield from iter(partial(plain.read1, CHUNK_BYTES), b"")
    except (EOFError, OSError, zlib.error, lzma.LZMAError, zstandard.ZstdError) as error:
        raise DataError(f"damaged {method} data: {error}") from error


def zstd_chunks(file: io.BufferedReader, decompressor: "ZstdDecompressor") -> Iterator[bytes]:
    """The library's own file reader takes a truncated file for a whole one."""
    frame = decompressor.decompressobj()
    while data := (frame.unused_data or file.read(ZSTD_STEP_BYTES)):
        if frame.eof:
            frame = decompressor.decompressobj()
        yield frame.decompress(data)
    if not frame.eof:
        raise EOFError("the file ends too soon")


def as_utf8(chunks: Iterable[bytes], encoding: str | None = None) -> Iterator[bytes]:
    """Text without its byte order mark. Bytes that are not UTF-8 pass, for the mail parser to read."""
    codec = codecs.lookup(encoding or "utf-8")
    try:
        texts, _ = webencodings.iter_decode(
            chunks, webencodings.Encoding(codec.name, codec), "surrogateescape"
        )
        for text in texts:
            yield text.encode(errors="surrogateescape")
    except UnicodeError as error:
        raise DataError(f"damaged text: {error}") from error


def text_lines(chunks: Iterable[bytes], encoding: str | None = None) -> Iterator[str]:
    file = io.TextIOWrapper(as_file(as_utf8(chunks, encoding)), "utf-8", "surrogateescape")
    while line := file.readline(MAX_LINE_CHARACTERS):
        if len(line) == MAX_LINE_CHARACTERS:
            raise DataError(f"a line has {MAX_LINE_CHARACTERS:,} characters or more")
        yield line

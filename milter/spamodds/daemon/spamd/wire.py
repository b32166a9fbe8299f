"""Read one spamd request and write its reply, within bounds on size and time."""

import contextlib
import os
import re
import socket
import time
import zlib
from collections.abc import Iterator, Mapping

from msgspec import Struct

from spamodds.errors import DataError, SpamoddsError, TemporaryError
from spamodds.printable import printable
from spamodds.settings.spamd import SpamdSettings

REQUEST_LINE = re.compile(r"([A-Z_]{1,20}) SPAMC/(\d{1,3})\.(\d{1,3})\s*")
MAX_HEAD_BYTES = 8192
CHUNK_BYTES = 65536
MEGABYTE = 1024 * 1024
PONG = b"SPAMD/1.5 0 PONG\r\n"


class ProtocolError(SpamoddsError):
    status = os.EX_PROTOCOL


class Request(Struct):
    verb: str
    version: tuple[int, int]
    # By lower-case name.
    headers: dict[str, str]


class SpamdConnection:
    def __init__(self, link: socket.socket, settings: SpamdSettings) -> None:
        self._link = link
        self._settings = settings
        self._deadline = time.monotonic() + settings.request_seconds
        self._unread = b""
        self._head_room = MAX_HEAD_BYTES

    def request(self) -> Request | None:
        """The request without its message, or None if the client disconnected without sending one."""
        self._unread = self._receive(CHUNK_BYTES)
        if not self._unread:
            return None
        if not (found := REQUEST_LINE.fullmatch(self._line())):
            raise ProtocolError("the first line must be like CHECK SPAMC/1.5")
        request = Request(found[1], (int(found[2]), int(found[3])), {})
        # Monitoring scripts send a PING with no blank line after it.
        while request.verb != "PING" and (line := self._line()):
            name, colon, value = line.partition(":")
            if not colon:
                raise ProtocolError("a blank line must follow the request's headers")
            request.headers[name.strip().lower()] = value.strip()
        return request

    def message(self, request: Request) -> Iterator[bytes]:
        """The message in chunks. One that is cut short raises an error, so it is never taken as whole."""
        length = request.headers.get("content-length")
        if length is not None and not re.fullmatch("[0-9]{1,18}", length):
            raise ProtocolError("Content-length must be a number")
        self._check_size(int(length or 0))
        chunks = self._until_closed() if length is None else self._exactly(int(length))
        if "compress" in request.headers:
            chunks = inflate(chunks, request.headers["compress"])
        size = 0
        for chunk in chunks:
            self._check_size(size := size + len(chunk))
            yield chunk

    def send(self, data: bytes) -> None:
        self._set_timeout()
        self._link.sendall(data)

    def refuse(self, error: SpamoddsError) -> None:
        # No blank line follows: spamc ignores the code, and would take a complete reply for success.
        self._link.setblocking(False)
        with contextlib.suppress(OSError):
            self._link.send(f"SPAMD/1.1 {error.status} {printable(str(error))}\r\n".encode())

    def _check_size(self, size: int) -> None:
        if size > (most := self._settings.max_message_megabytes) * MEGABYTE:
            raise DataError(f"the message is over spamd.max_message_megabytes ({most})")

    def _line(self) -> str:
        while (end := self._unread.find(b"\n", 0, self._head_room)) < 0:
            if len(self._unread) >= self._head_room:
                raise ProtocolError(f"the request's headers are over {MAX_HEAD_BYTES} bytes")
            if not (more := self._receive(CHUNK_BYTES)):
                raise ProtocolError("the request ended in its headers")
            self._unread += more
        line, self._unread = self._unread[:end], self._unread[end + 1 :]
        self._head_room -= end + 1
        return line.decode(errors="replace").removesuffix("\r")

    def _exactly(self, length: int) -> Iterator[bytes]:
        chunk = self._unread[:length]
        while length := length - len(chunk):
            yield chunk
            if not (chunk := self._receive(min(length, CHUNK_BYTES))):
                raise ProtocolError("the message is shorter than its Content-length")
        yield chunk

    def _until_closed(self) -> Iterator[bytes]:
        yield self._unread
        while chunk := self._receive(CHUNK_BYTES):
            yield chunk

    def _receive(self, most: int) -> bytes:
        try:
            self._set_timeout()
            return self._link.recv(most)
        except TimeoutError:
            raise TemporaryError("timed out waiting for the request") from None

    def _set_timeout(self) -> None:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        self._link.settimeout(min(left, self._settings.idle_seconds))


def inflate(chunks: Iterator[bytes], method: str) -> Iterator[bytes]:
    if method.lower() != "zlib":
        raise ProtocolError("the only compression is zlib")
    stream = zlib.decompressobj()
    try:
        for chunk in chunks:
            # A bounded step, since a few kilobytes can inflate to megabytes.
            while not stream.eof and (inflated := stream.decompress(chunk, CHUNK_BYTES)):
                yield inflated
                chunk = stream.unconsumed_tail
    except zlib.error:
        raise DataError("the compressed message is damaged") from None
    if not stream.eof:
        raise DataError("the compressed message is cut short")


def success(headers: Mapping[str, object]) -> bytes:
    lines = ["SPAMD/1.1 0 EX_OK", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
    return "\r\n".join(lines).encode()

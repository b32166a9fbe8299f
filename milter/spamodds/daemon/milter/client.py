"""The mail server's side of the milter protocol, for the probe of `check`, the demo and the tests."""

import re
import socket
import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

from spamodds.settings.sockets import Address

# Mail on this service is scored, but not logged, counted or recorded.
PROBE_SERVICE = "spamodds-check"
# The reply to a probe has this header while nothing reads the daemon's log.
STALLED_LOG_HEADER = "X-Spamodds-Log"

VERSION, ALL_ACTIONS, ALL_STEPS = 6, 0x1FF, 0x1FFFFF
# A command -> the flag by which the milter waives it, and the flag by which it waives its reply.
WAIVERS = {
    b"C": (0x1, 0x1000),
    b"H": (0x2, 0x2000),
    b"M": (0x4, 0x4000),
    b"R": (0x8, 0x8000),
    b"T": (0x200, 0x10000),
    b"L": (0x20, 0x80),
    b"N": (0x40, 0x40000),
    b"B": (0x10, 0x80000),
}
LEADING_SPACE = 0x100000
CANNED_REPLIES = {
    b"a": "",
    b"c": "",
    b"d": "",
    b"r": "550 5.7.1 Command rejected",
    b"t": "451 4.7.1 Try again later",
}
CHUNK_BYTES = 65535
MAX_REPLY_BYTES = 1 << 20
HEADER = re.compile(rb"^([!-9;-~]+)[ \t]*:(.*(?:\n[ \t].*)*)", re.MULTILINE)


@dataclass
class MilterReply:
    # The SMTP reply that refuses or defers the message; empty if it is accepted.
    refusal: str = ""
    added: dict[str, str] = field(default_factory=dict)
    # Each removed header's name, and its number among those of that name.
    removed: list[tuple[str, int]] = field(default_factory=list)
    removed_recipients: list[str] = field(default_factory=list)
    quarantine: str | None = None
    # The sender is told 250, but the mail server is to drop the message.
    discarded: bool = False


def connect(address: Address, timeout: float) -> socket.socket:
    if not isinstance(address, str):
        return socket.create_connection(address, timeout)
    link = socket.socket(socket.AF_UNIX)
    try:
        link.settimeout(timeout)
        link.connect(address)
    except OSError:
        link.close()
        raise
    return link


def strings(*values: str | bytes) -> bytes:
    return b"".join(
        (value if isinstance(value, bytes) else value.encode(errors="surrogateescape")).replace(b"\0", b"")
        + b"\0"
        for value in values
    )


class MilterClient:
    """One SMTP session. `client` is the sender's address and port, or None for local mail."""

    def __init__(
        self,
        address: Address,
        client: tuple[str, int] | None = ("192.0.2.7", 49152),
        *,
        service: str = "smtp",
        name: str = "client.invalid",
        helo: str = "client.invalid",
        timeout: float = 30.0,
    ) -> None:
        self.link = connect(address, timeout)
        self._replies = self.link.makefile("rb")
        self._unsent = bytearray()
        try:
            self._queue(b"O", struct.pack("!III", VERSION, ALL_ACTIONS, ALL_STEPS))
            command, data = self._reply()
            if command != b"O" or len(data) < 12:
                raise ConnectionError("it does not speak the milter protocol")
            (self._steps,) = struct.unpack_from("!I", data, 8)
            origin = b"U"
            if client:
                origin = (
                    (b"6" if ":" in client[0] else b"4") + struct.pack("!H", client[1]) + strings(client[0])
                )
            self._queue(b"D", b"C" + strings("{daemon_name}", service))
            self._step(b"C", strings(name) + origin)
            self._step(b"H", strings(helo))
        except OSError:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._replies.close()
        self.link.close()

    def deliver(
        self,
        message: bytes,
        sender: str = "sender@example.org",
        recipients: Sequence[str] = ("user@example.test",),
        *,
        queue_id: str = "",
        login: str = "",
    ) -> MilterReply:
        self.begin(sender, recipients, login=login)
        self.send(message)
        return self.finish(queue_id)

    def begin(self, sender: str, recipients: Iterable[str], *, login: str = "") -> None:
        self._queue(b"D", b"M" + strings("{auth_authen}", login))
        self._step(b"M", strings(f"<{sender}>"))
        for recipient in recipients:
            self._step(b"R", strings(f"<{recipient}>"))
        self._step(b"T")

    def send(self, message: bytes) -> None:
        head, _, body = message.replace(b"\r\n", b"\n").partition(b"\n\n")
        for name, value in HEADER.findall(head):
            self._step(
                b"L", strings(name, value if self._steps & LEADING_SPACE else value.removeprefix(b" "))
            )
        self._step(b"N")
        self.send_body(body.replace(b"\n", b"\r\n"))

    def send_body(self, body: bytes) -> None:
        for start in range(0, len(body), CHUNK_BYTES):
            self._step(b"B", body[start : start + CHUNK_BYTES])

    def abort(self) -> None:
        self._queue(b"A")

    def finish(self, queue_id: str = "") -> MilterReply:
        self._queue(b"D", b"E" + strings("i", queue_id))
        self._queue(b"E")
        reply = MilterReply()
        while True:
            command, data = self._reply()
            index, data = (int.from_bytes(data[:4]), data[4:]) if command in b"im" else (0, data)
            text, _, value = data.removesuffix(b"\0").decode(errors="replace").partition("\0")
            if command in b"hi":
                reply.added[text] = value.removeprefix(" ") if self._steps & LEADING_SPACE else value
            elif command == b"m" and not value:
                reply.removed.append((text, index))
            elif command == b"-":
                reply.removed_recipients.append(text)
            elif command == b"q":
                reply.quarantine = text
            elif command == b"y" or command in CANNED_REPLIES:
                reply.refusal = CANNED_REPLIES.get(command, text)
                reply.discarded = command == b"d"
                return reply
            elif command != b"p":
                raise ConnectionError(f"it answered with {command!r}, which spamodds never does")

    def _step(self, command: bytes, data: bytes = b"") -> None:
        waived, unanswered = WAIVERS[command]
        if self._steps & waived:
            return
        self._queue(command, data)
        if not self._steps & unanswered and self._reply()[0] != b"c":
            raise ConnectionError("it decided before the end of the message, which spamodds never does")

    def _queue(self, command: bytes, data: bytes = b"") -> None:
        self._unsent += struct.pack("!I", len(data) + 1) + command + data
        if len(self._unsent) > CHUNK_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._unsent:
            self.link.sendall(self._unsent)
            self._unsent.clear()

    def _reply(self) -> tuple[bytes, bytes]:
        self.flush()
        size = int.from_bytes(self._replies.read(4))
        if size > MAX_REPLY_BYTES:
            raise ConnectionError("it does not speak the milter protocol")
        packet = self._replies.read(size)
        if not size or len(packet) < size:
            raise ConnectionError("it hung up")
        return packet[:1], packet[1:]

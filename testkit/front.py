"""A small mail server on loopback that asks a milter about each message, as Postfix would."""

import asyncio
import contextlib
import mailbox
import os
import re
import socket
from collections import Counter
from collections.abc import Iterator
from email.utils import formatdate
from pathlib import Path

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP, Envelope, Session

from spamodds.daemon.milter.client import MilterClient, MilterReply
from spamodds.settings.sockets import Address

NAME = "front.example.test"
HELD = "Held"


class Front:
    """Delivers to one Maildir, whoever the recipient is. Quarantined mail goes to its folder Held."""

    def __init__(self, milter: Address, maildir: Path, port: int) -> None:
        self.port = port
        self.maildir = maildir
        self._milter = milter
        self._inbox = mailbox.Maildir(maildir)
        self._held = self._inbox.add_folder(HELD)

    async def handle_DATA(self, _server: SMTP, session: Session, envelope: Envelope) -> str:
        return await asyncio.to_thread(self._receive, session.peer, session.host_name or "", envelope)

    def _receive(self, peer: tuple[str, int], helo: str, envelope: Envelope) -> str:
        queue_id = os.urandom(5).hex().upper()
        message = envelope.original_content.replace(b"\r\n", b"\n")
        sender = envelope.mail_from.strip("<>")
        try:
            with MilterClient(self._milter, peer, name="unknown", helo=helo) as client:
                outcome = client.deliver(message, sender, envelope.rcpt_tos, queue_id=queue_id)
        except OSError:
            return "451 4.7.1 The filter does not answer; try again later"
        if outcome.refusal:
            return outcome.refusal
        origin = f"{re.sub(r'[^!-~]|[()]', '?', helo)} (unknown [{peer[0]}])"
        trace = f"Received: from {origin}\n\tby {NAME} with ESMTP id {queue_id};\n\t{formatdate()}\n"
        folder = self._inbox if outcome.quarantine is None else self._held
        if not outcome.discarded:
            folder.add(trace.encode() + edited(message, outcome))
        return f"250 2.0.0 Queued as {queue_id}"


def edited(message: bytes, outcome: MilterReply) -> bytes:
    """The message with the milter's changes to its headers."""
    head, blank, body = message.partition(b"\n\n")
    removed = {(name.lower().encode(), number) for name, number in outcome.removed}
    headers = [f"{name}: {value}".encode() for name, value in reversed(outcome.added.items())]
    seen: Counter[bytes] = Counter()
    for header in re.split(rb"\n(?![ \t])", head):
        name = header.partition(b":")[0].rstrip().lower()
        seen[name] += 1
        if (name, seen[name]) not in removed:
            headers.append(header)
    return b"\n".join(headers) + blank + body


class LongLines(SMTP):
    # Real mail breaks the limit of 1,000 bytes, and real servers take it.
    line_length_limit = 1 << 20


class Listener(Controller):
    def factory(self) -> SMTP:
        return LongLines(self.handler, **self.SMTP_kwargs)


@contextlib.contextmanager
def smtp_front(milter: Address, maildir: Path, port: int = 0) -> Iterator[Front]:
    with socket.create_server(("127.0.0.1", port)) as probe:
        front = Front(milter, maildir, probe.getsockname()[1])
    listener = Listener(front, hostname="127.0.0.1", port=front.port, server_hostname=NAME)
    listener.start()
    try:
        yield front
    finally:
        listener.stop()

"""Both ends of SMTP: a sender that can say anything, and a next hop that keeps what it gets."""

import contextlib
import re
import smtplib
from typing import NamedTuple

from aiosmtpd.controller import Controller

from testkit.basics import free_port

SENDER = "sender@example.org"
RECIPIENT = "user@example.test"


class Reply(NamedTuple):
    code: int
    text: str


class Sender(smtplib.SMTP):
    """A session on loopback. Surrogate escapes in an address or greeting go out as raw bytes."""

    def __init__(self, port, helo="client.example.org", timeout=60):
        super().__init__("127.0.0.1", port, local_hostname="client.example.org", timeout=timeout)
        self.ehlo(helo)

    def send(self, data):
        super().send(data.encode(errors="surrogateescape") if isinstance(data, str) else data)

    def pose_as(self, **attributes):
        """Take another client's address, name or login. Only Postfix offers this."""
        code, text = self.docmd("XCLIENT", " ".join(f"{name}={value}" for name, value in attributes.items()))
        assert code == 220, text
        self.ehlo()

    def start(self, sender=SENDER, recipients=(RECIPIENT,)):
        """Send the envelope. The result is the first refusal, or the last reply."""
        for command in (f"MAIL FROM:<{sender}>", *(f"RCPT TO:<{address}>" for address in recipients)):
            if (reply := as_reply(self.docmd(command))).code != 250:
                break
        return reply

    def submit(self, message, sender=SENDER, recipients=(RECIPIENT,)):
        if (reply := self.start(sender, recipients)).code != 250:
            return reply
        try:
            return as_reply(self.data(re.sub(rb"\r?\n", b"\r\n", message)))
        except smtplib.SMTPDataError as refusal:
            return as_reply(refusal.args)


def as_reply(pair):
    return Reply(pair[0], pair[1].decode(errors="replace"))


def send(port, message, sender=SENDER, recipients=(RECIPIENT,)):
    with Sender(port) as session:
        return session.submit(message, sender, recipients)


class NextHop:
    def __init__(self):
        self.port = free_port()
        self.envelopes = []

    async def handle_DATA(self, server, session, envelope):
        self.envelopes.append(envelope)
        return "250 OK"

    def mail(self):
        return [envelope.content.replace(b"\r\n", b"\n") for envelope in self.envelopes]


@contextlib.contextmanager
def next_hop():
    hop = NextHop()
    controller = Controller(hop, hostname="127.0.0.1", port=hop.port, server_hostname="next.example.test")
    controller.start()
    try:
        yield hop
    finally:
        controller.stop()

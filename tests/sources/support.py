"""Small mail, the containers that it is kept in, and the real command."""

import json
import os
import subprocess
import time

from spamodds.cli.main import main
from spamodds.filter.trainer import Trainer
from spamodds.mail.identity import identity
from spamodds.settings.schema import Settings
from spamodds.sources import Item, Problem
from testkit.ledger import learned_messages
from testkit.spamodds import PROGRAM

MONTH_AGO = int(time.time()) - 30 * 86400
SEPARATOR = b"From ann@example.org Mon Jan  5 10:00:00 2026\n"


def mail(subject, body="Some words.\n", headers=""):
    return f"{headers}From: ann@example.org\nSubject: {subject}\n\n{body}".encode()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return str(path)


def deliver(folder, message, flags="S", arrived=MONTH_AGO):
    for name in ("cur", "new", "tmp"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    name = f"{int(arrived)}.M{time.monotonic_ns()}.host"
    path = folder / "new" / name if flags is None else folder / "cur" / f"{name}:2,{flags}"
    os.utime(write(path, message), (arrived, arrived))
    return path


def subjects(entries):
    return [entry.message().header("subject") for entry in entries if isinstance(entry, Item)]


def identities(entries):
    return [identity(entry.message()) for entry in entries]


def problems(entries):
    return [entry for entry in entries if isinstance(entry, Problem)]


def spamodds(state, *arguments, input="", environment=None):
    command = [*PROGRAM, "--state", state, *arguments]
    return subprocess.run(
        command, input=input, capture_output=True, text=True, env=os.environ | (environment or {})
    )


class Account:
    def __init__(self, folder, capsys):
        self.folder, self.state, self.capsys = folder, folder / "state", capsys

    def run(self, *arguments, status=0):
        assert main(["--state", str(self.state), *map(str, arguments)]) == status
        return self.capsys.readouterr()

    def learn(self, *options):
        return json.loads(self.run("learn", *self.options, "--json", *options).out)

    def learned(self):
        with Trainer(Settings(state=str(self.state))) as trainer:
            return {message.header("subject"): label for _, message, label in learned_messages(trainer)}


OUTSIDE = b"Received: from spam.example (unknown [203.0.113.9])\n\tby mx.example.org (Postfix) with ESMTP\n"
NAMING = b"From: Prize Desk <desk@example.org>\nSubject: Notice\nMessage-ID: <a1@example.org>\n"
ORIGINAL = OUTSIDE + NAMING + b"\nClaim your prize today.\n"


def multipart(headers, *parts):
    body = b"".join(b"--b\n%b\n" % part for part in parts)
    return headers + b'Content-Type: multipart/mixed; boundary="b"\n\nA preamble.\n' + body + b"--b--\n"


def wrapper(original=ORIGINAL, kind=b"message/rfc822"):
    """As SpamAssassin makes it with `report_safe` 1, or with 2 if `kind` is text/plain."""
    headers = b"Received: from localhost by mx.example.org\n\twith SpamAssassin (version 4.0.1)\n" + NAMING
    report = b"Content-Type: text/plain\n\nThe filter thinks that this is spam."
    return multipart(headers, report, b"Content-Type: %b; x-spam-type=original\n\n%b" % (kind, original))


def forward(*messages):
    headers = b"Received: from ws7 ([198.51.100.7]) by mx with ESMTPSA\nFrom: ann@example.org\nSubject: Fwd\n"
    parts = [
        b"Content-Type: message/rfc822\n\n" + message.replace(b"--b", b"--c").replace(b'y="b"', b'y="c"')
        for message in messages
    ]
    return multipart(headers, b"\nAnother one for you.", *parts)

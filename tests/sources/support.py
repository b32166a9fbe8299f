"""Small mail, the containers that it is kept in, and the real command."""

import os
import subprocess
import time

from spamodds.mail.identity import identity
from spamodds.sources import Item, Problem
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

"""A kept message's file: its name, then a line of JSON with the envelope, then the message as it came."""

import fcntl
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import BinaryIO, NamedTuple

import msgspec

from spamodds.mail.message import Arrival, Message
from spamodds.settings.addresses import canonical_address
from spamodds.state import StateFolder

FOLDER = "kept"
SUFFIX = ".mail"
MAX_SUBJECT_CHARS = 300
ID_BYTES = 6
ID_PATTERN = "[0-9a-f]{12}"


class Reason(StrEnum):
    """Why a message is kept. The values are stored."""

    REFUSED = "refused"
    QUARANTINED = "quarantined"
    # The copy of recipients who were removed by a deny entry, while the others got theirs.
    DENIED = "denied"
    # It was delivered, and is kept only for review.
    BORDERLINE = "borderline"

    @property
    def is_protected(self) -> bool:
        """The sender was answered with 250, and this is the only copy."""
        return self in (Reason.QUARANTINED, Reason.DENIED)


NAME = re.compile(
    rf"(\d+),({ID_PATTERN}),({'|'.join(Reason)}),(\d+),(-?\d+\.\d+)?,([\w.-]+){re.escape(SUFFIX)}"
)


class KeptFile(NamedTuple):
    """What the name tells, so that sorting, counting and expiry open no file."""

    microseconds: int
    id: str
    reason: Reason
    size: int
    log_odds: float | None
    queue_id: str

    @property
    def time(self) -> float:
        return self.microseconds / 1e6

    @property
    def name(self) -> str:
        score = "" if self.log_odds is None else f"{self.log_odds:.2f}"
        return f"{self.microseconds:017},{self.id},{self.reason},{self.size},{score},{self.queue_id}{SUFFIX}"


def kept_files(names: Iterable[str]) -> Iterator[KeptFile]:
    for found in filter(None, map(NAME.fullmatch, names)):
        moment, kept_id, reason, size, score, queue_id = found.groups()
        yield KeptFile(
            int(moment), kept_id, Reason(reason), int(size), float(score) if score else None, queue_id
        )


class KeptEnvelope(msgspec.Struct, omit_defaults=True):
    """Later releases must read this, so only add fields, with defaults."""

    # As the SMTP client wrote them.
    mail_from: bytes = b""
    rcpt_to: list[bytes] = []
    # The canonical addresses of the recipients that a deny entry removed.
    denied: list[str] = []
    client: str = ""
    author: str = ""
    subject: str = ""
    arrival: Arrival | None = None

    @property
    def sender(self) -> str:
        return _canonical(self.mail_from)

    @property
    def recipients(self) -> dict[str, bytes]:
        """Each canonical address, and how it was written."""
        return {_canonical(written): written for written in self.rcpt_to}


def subject_of(message: Message) -> str:
    return message.header("subject")[:MAX_SUBJECT_CHARS]


def _canonical(address: bytes) -> str:
    return canonical_address(address.decode(errors="replace"))


class Release(msgspec.Struct):
    time: float
    by: str
    recipients: list[str]
    # False if the filter let it through, but the mail server's final answer is unknown.
    confirmed: bool = False


class KeptMessage(msgspec.Struct):
    id: str
    time: float
    reason: Reason
    queue_id: str
    log_odds: float | None
    size: int
    sender: str
    author: str
    subject: str
    client: str
    recipients: list[str]
    denied: list[str]
    # The recipients who have no copy yet.
    waiting: list[str]
    # Those whose latest release is not confirmed.
    unconfirmed: list[str]
    releases: list[Release]

    @property
    def is_released(self) -> bool:
        return bool(self.releases) and not self.waiting and not self.unconfirmed

    @property
    def state(self) -> str:
        return "unconfirmed" if self.unconfirmed else "released" if self.is_released else self.reason


def described(file: KeptFile, envelope: KeptEnvelope, releases: list[Release]) -> KeptMessage:
    recipients = [*envelope.recipients]
    served = {to: release.confirmed for release in releases for to in release.recipients}
    unconfirmed = [to for to, confirmed in served.items() if not confirmed]
    waiting = [] if file.reason is Reason.BORDERLINE else [to for to in recipients if to not in served]
    facts = file.id, file.time, file.reason, file.queue_id, file.log_odds, file.size
    origin = envelope.sender, envelope.author, envelope.subject, envelope.client
    return KeptMessage(*facts, *origin, recipients, envelope.denied, waiting, unconfirmed, releases)


@contextmanager
def locked_file(folder: StateFolder, file: KeptFile, *, wait: bool = True) -> Iterator[BinaryIO]:
    """Whoever releases or deletes a message holds this. Raises BlockingIOError rather than wait."""
    with folder.open_file(file.name) as opened:
        fcntl.flock(opened, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        # It may have been deleted while we waited.
        (folder.path / file.name).lstat()
        yield opened


def read_envelope(opened: BinaryIO, file: KeptFile) -> KeptEnvelope | None:
    """None if the file is damaged. Otherwise the message is next to be read."""
    try:
        envelope = msgspec.json.decode(opened.readline(), type=KeptEnvelope)
    except ValueError:
        return None
    return envelope if os.fstat(opened.fileno()).st_size == file.size else None

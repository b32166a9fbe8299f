"""What goes into the ledger and comes out of it."""

from enum import StrEnum

from msgspec import Struct

from spamodds.label import Label


class Kind(StrEnum):
    """What a batch did. The values are stored."""

    LEARN = "learn"
    MAILBOX = "mailbox"
    REPORT = "report"
    FORGET = "forget"
    UNDO = "undo"
    EXPIRE = "expire"


class Outcome(StrEnum):
    """What became of one message."""

    LEARNED = "learned"
    RELABELLED = "relabelled"
    KNOWN = "known"
    # A correction, an undo or a forget takes precedence over the mailbox's label.
    OVERRULED = "overruled"
    FORGOTTEN = "forgotten"
    UNKNOWN = "unknown"
    SPOOLED = "spooled"
    REFUSED = "refused"

    @property
    def changed(self) -> bool:
        return self in (Outcome.LEARNED, Outcome.RELABELLED, Outcome.FORGOTTEN, Outcome.SPOOLED)


class Head(Struct):
    """The ledger's one summary row, which is also the lock that writers take in turn."""

    id: str
    # The number of the last change, and a random number drawn by the transaction that made it. The mark
    # tells this history from another that reached the same position, as after a database's failover.
    position: int = 0
    mark: int = 0
    last_batch: int = 0
    last_serial: int = 0
    spam: int = 0
    ham: int = 0
    corrections_spam: int = 0
    corrections_ham: int = 0
    last_learned: float | None = None


class Batch(Struct):
    """One run of a command, or one burst of reports. Its id is 0 until it has something to record."""

    kind: Kind
    source: str
    reporter: str
    id: int = 0
    started: float = 0.0
    ended: float = 0.0
    spam: int = 0
    ham: int = 0
    relabelled: int = 0
    confirmed: int = 0
    removed: int = 0
    undone_by: int | None = None


class Claim(Struct, frozen=True):
    """A request to give a message a label or, with None, to remove its label."""

    identity: bytes
    label: Label | None
    extract: bytes
    # What the filter said on delivery, if the message shows it.
    verdict: Label | None = None


class Lesson(Struct, frozen=True):
    """A claim that was recorded, with its batch."""

    label: Label | None
    kind: Kind
    source: str
    reporter: str
    undone: bool


class StoredMessage(Struct):
    """A row of `messages`. It has no label while it waits to be discarded."""

    id: int
    identity: bytes | None
    label: Label | None
    position: int = 0
    discard_after: float | None = None


class Move(Struct):
    """The net effect of some changes on one stored message."""

    previous: Label | None
    label: Label | None


def label_of(stored: str | None) -> Label | None:
    return None if stored is None else Label(stored)

"""What goes into the ledger and comes out of it."""

from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from spamodds.label import Label
from spamodds.strength import Strength, Trust
from spamodds.taste import Sender


class Kind(StrEnum):
    """What a batch did. The values are stored."""

    LEARN = "learn"
    MAILBOX = "mailbox"
    SWEEP = "sweep"
    REPORT = "report"
    SENT = "sent"
    FORGET = "forget"
    UNDO = "undo"
    EXPIRE = "expire"


class Outcome(StrEnum):
    """What became of one message."""

    LEARNED = "learned"
    RELABELLED = "relabelled"
    KNOWN = "known"
    # A stronger lesson, an undo or a forget takes precedence over the mailbox's label.
    OVERRULED = "overruled"
    # The lesson is recorded, but the message does not get its label: it is weaker, or not trusted.
    NOTED = "noted"
    FORGOTTEN = "forgotten"
    UNKNOWN = "unknown"
    SPOOLED = "spooled"
    REFUSED = "refused"

    @property
    def changed(self) -> bool:
        return self not in (Outcome.KNOWN, Outcome.OVERRULED, Outcome.UNKNOWN, Outcome.REFUSED)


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
    # For `SiteKey`.
    secret: bytes = b""
    # How many of the changes altered the token counts.
    count_changes: int = 0
    # 1 if the contents came from a backup, and 0 if the ledger began empty under this id.
    restored: int = 0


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
    # Lessons that gave no message its label, and contacts.
    noted: int = 0


class Claim(Struct, frozen=True):
    """A request to give a message a label or, with None, to remove its label."""

    identity: bytes
    label: Label | None
    extract: bytes
    # What the filter said on delivery, if the message shows it.
    verdict: Label | None = None
    strength: Strength = Strength.LABELLED
    # Whose mail it is, in `canonical_user` form. An administrator's examples have none.
    user: str = ""
    # The message's log-odds just before the lesson, if the model was trained.
    score: float | None = None
    # Only for a lesson that says what its user thinks of the sender.
    sender: Sender | None = None
    # The address that a user's message was sent to, if it shows one.
    alias: str = ""


class About(NamedTuple):
    """What a lesson records of a claim's sender: a keyed hash, and packed `Traits`."""

    sender: int | None = None
    traits: int | None = None


class Lesson(Struct, frozen=True):
    """A claim that was recorded, with its batch."""

    label: Label | None
    kind: Kind
    source: str
    reporter: str
    undone: bool = False
    user: str = ""
    strength: Strength = Strength.LABELLED
    trust: Trust = Trust.FULL
    score: float | None = None
    time: float = 0.0
    # A move that counts only for its user, whatever its trust.
    personal: bool = False
    # The keyed hash of the claim's alias.
    alias: int | None = None

    @property
    def counts(self) -> bool:
        return bool(self.trust) and not self.personal


class StoredMessage(Struct):
    """A row of `messages`. It has no label while it waits to be discarded."""

    id: int
    identity: bytes | None
    label: Label | None
    position: int = 0
    discard_after: float | None = None
    # From the lesson that decides its label.
    user: str = ""
    strength: Strength = Strength.LABELLED
    trust: Trust = Trust.FULL
    alias: int | None = None


class Move(Struct):
    """The net effect of some changes on one stored message."""

    previous: Label | None
    label: Label | None
    previous_trust: Trust = Trust.FULL
    trust: Trust = Trust.FULL


def label_of(stored: str | None) -> Label | None:
    return None if stored is None else Label(stored)

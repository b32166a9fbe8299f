"""The policy's input and output."""

from collections.abc import Callable
from enum import IntEnum, StrEnum

from msgspec import Struct

from spamodds.label import Label
from spamodds.settings.policy import Thresholds


class Action(StrEnum):
    ACCEPT = "accept"
    TAG = "tag"
    QUARANTINE = "quarantine"
    REJECT = "reject"
    TEMPFAIL = "tempfail"


class Rule(StrEnum):
    """What decided, in the order of precedence."""

    RELEASE = "release"
    OUTGOING = "outgoing"
    ALLOW = "allow"
    DENY = "deny"
    GTUBE = "gtube"
    ERROR = "error"
    TASTE = "taste"
    ANSWER = "answer"
    OTHER_FILTER = "other_filter"
    UNTRAINED = "untrained"
    THRESHOLD = "threshold"


# What another filter's flag overrules, where they would accept the message.
YIELDING_TO_OTHER_FILTER = (Rule.UNTRAINED, Rule.THRESHOLD)


class Relation(IntEnum):
    """What a message is to its recipient."""

    STRANGER = 0
    # The recipient has written to its From address.
    CORRESPONDENT = 1
    # It also quotes the Message-ID of such a message.
    ANSWER = 2


class Envelope(Struct):
    """What the mail server says about a message. Addresses are canonical."""

    client: str = ""
    sender: str = ""
    recipients: list[str] = []
    # Authenticated, or on an ORIGINATING service.
    submitted: bool = False
    # Not received over SMTP, so that refusing it would make a bounce.
    local: bool = False
    # There were more recipients than are kept.
    incomplete: bool = False
    # Handed back by a content filter, so that refusing it would make a bounce.
    reinjected: bool = False
    # The name under which the client authenticated, in lower case.
    login: str = ""
    # For spamd: a `User` that is not an address.
    user: str = ""
    # Outgoing, from a login that has sent a burst of spam.
    in_burst: bool = False
    # For kept mail that an administrator has released: what its ticket calls for.
    release: Action | None = None


class SenderTaste(Struct, frozen=True):
    """What users have asked for by moving mail from a message's From address."""

    # What applies to this message for every one of its recipients.
    label: Label | None
    # The labels that users have given this sender's mail.
    labels_given: list[Label]
    # These are seldom needed, and take time. The first tells whether some user wants the message, who may be
    # behind any recipient's address. The second gives what delivery needs to ask for one user's taste.
    is_wanted: Callable[[], bool]
    note: Callable[[], str]


class ScanResult(Struct):
    """What scoring found. `log_odds` is None if it is untrained, or failed."""

    log_odds: float | None = None
    gtube: bool = False
    failed: bool = False
    # The From address, and whether DKIM or DMARC vouches for it.
    author: str = ""
    is_vouched: bool = False
    # It came with another filter's header that says spam. No header can take that back.
    flagged_by_other: bool = False
    relation: Relation = Relation.STRANGER
    taste: SenderTaste | None = None
    # The recipients for whom the result is another, as a whole. Only what the headers say is not repeated.
    by_recipient: "dict[str, ScanResult]" = {}

    def reaches(self, score: float) -> bool:
        return self.gtube or (self.log_odds is not None and self.log_odds >= score)


class Decision(Struct, omit_defaults=True):
    action: Action
    rule: Rule
    thresholds: Thresholds
    log_odds: float | None = None
    # The list entry or the override that applied.
    entry: str = ""
    # Why the action was downgraded: "local", "reinjected", "relay", "recipients", "correspondent",
    # "taste" or an allow entry.
    spared_by: str = ""
    # Recipients that get no copy because of a deny entry, while the others do.
    removed_recipients: list[str] = []

    @property
    def is_spam(self) -> bool:
        return self.action in (Action.TAG, Action.QUARANTINE, Action.REJECT)

    @property
    def yields_to_other_filter(self) -> bool:
        return self.action is Action.ACCEPT and self.rule in YIELDING_TO_OTHER_FILTER

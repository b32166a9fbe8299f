"""Which swept mail to learn, and at what strength.

Mail that no user moved is learned only where the model agrees with its place, so that the filter does not
train on its own mistakes. bench/twin.py compares other limits than these.
"""

from collections.abc import Set
from typing import NamedTuple

from spamodds.label import Label
from spamodds.sources.account.plan import MARKED_JUNK, MARKED_NOT_JUNK
from spamodds.sources.account.roles import FolderRole
from spamodds.sources.account.store import ANSWERED, DELETED, DRAFT, SEEN
from spamodds.strength import CLEAR_SPAM, Strength

# Users have had this long to read or move a message before its place counts.
SETTLING_DAYS = 3

# Junk that we tagged is learned from this score on, and Junk that something else put there from the second.
OWN_JUNK_FROM, OTHER_JUNK_FROM = 2.2, -1.0
# Mail outside Junk is learned under these scores. Some spam is opened and left in the inbox.
# Without the unread mail, a site whose users do nothing would learn only spam, and tag more and more ham.
UNREAD_UNDER, READ_UNDER, FILED_UNDER = -3.0, 0.0, 2.2


class SweptLesson(NamedTuple):
    label: Label
    strength: Strength


def lesson_for(
    role: FolderRole, flags: Set[str], tagged: bool | None, log_odds: float | None
) -> SweptLesson | None:
    """What a settled message teaches, if anything.

    `flags` are in lower case. `tagged` is our verdict on delivery, or None if the message shows none.
    `log_odds` is `views.log_odds_for_learning` now, or None while the model is untrained.
    """
    if role.label is None or DELETED in flags or DRAFT in flags:
        return None
    if role.label == Label.SPAM:
        strength = _as_spam(flags, tagged, log_odds)
    else:
        strength = _as_ham(role, flags, tagged, log_odds)
    return SweptLesson(role.label, strength) if strength else None


def _as_spam(flags: Set[str], tagged: bool | None, log_odds: float | None) -> Strength | None:
    if ANSWERED in flags or flags & MARKED_NOT_JUNK:
        return None
    if tagged is False:
        return Strength.MOVED
    if log_odds is None or log_odds >= (OWN_JUNK_FROM if tagged else OTHER_JUNK_FROM):
        return Strength.UNCHALLENGED
    return None


def _as_ham(
    role: FolderRole, flags: Set[str], tagged: bool | None, log_odds: float | None
) -> Strength | None:
    if flags & MARKED_JUNK and not flags & MARKED_NOT_JUNK:
        return None
    if tagged and flags & MARKED_NOT_JUNK:
        return Strength.MOVED
    if ANSWERED in flags:
        return Strength.ANSWERED
    if SEEN not in flags:
        return Strength.UNCHALLENGED if log_odds is not None and log_odds < UNREAD_UNDER else None
    if tagged:
        # It was probably rescued from Junk. Clear spam was more likely filed by a user's own rule.
        return Strength.MOVED if log_odds is None or log_odds < CLEAR_SPAM else None
    limit = READ_UNDER if role == FolderRole.INBOX else FILED_UNDER
    return Strength.READ if log_odds is None or log_odds < limit else None

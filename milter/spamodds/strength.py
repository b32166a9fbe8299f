"""How much a lesson is worth: what kind of evidence it is, and how far it is believed."""

from enum import IntEnum

from spamodds.label import Label

# Beyond these scores a user's move is more often a slip, or Junk used as a delete key, than a correction.
CLEAR_HAM, CLEAR_SPAM = -3.0, 6.9
# A spam report on mail under this score is doubted. One ham learned as spam does much more harm than one
# spam left unlearned.
DOUBTED_UNDER = -2.0
# A reporter is unreliable if, in this many days, at least this many of their moves with one label
# contradict the model, and those are at least this share of them.
RECORD_DAYS, UNRELIABLE_MOVES, UNRELIABLE_SHARE = 30, 30, 0.5


class Strength(IntEnum):
    """A stronger lesson overrules a weaker one. The values are stored."""

    # Nobody touched it: it lay in Junk, or unread in the inbox.
    UNCHALLENGED = 10
    READ = 20
    ANSWERED = 30
    # A user moved it into or out of Junk, whether it was reported or a sweep found it there.
    MOVED = 40
    # An administrator's label.
    LABELLED = 50


class Trust(IntEnum):
    """What a lesson changes in the model. The values are stored."""

    # Nothing. It stays in its reporter's record.
    NONE = 0
    # Only the message's fingerprints, which decide its copies and no other mail.
    COPIES = 1
    FULL = 2


def contradicts(label: Label, log_odds: float | None) -> bool:
    """`log_odds` is None if the model was untrained."""
    if log_odds is None:
        return False
    return log_odds < CLEAR_HAM if label == Label.SPAM else log_odds >= CLEAR_SPAM


def is_unreliable(moves: int, contradicting: int) -> bool:
    """Judge one reporter's moves with one label in the last RECORD_DAYS."""
    return contradicting >= max(UNRELIABLE_MOVES, UNRELIABLE_SHARE * moves)


def trust_in_move(label: Label, log_odds: float | None, *, unreliable: bool) -> Trust:
    """A rescued message counts in full whatever its score, because losing good mail is the worse fault."""
    if unreliable:
        return Trust.NONE
    doubted = label == Label.SPAM and log_odds is not None and log_odds < DOUBTED_UNDER
    return Trust.COPIES if doubted else Trust.FULL

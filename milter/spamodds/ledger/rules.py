"""Which lesson takes precedence. A message's lessons are given oldest first."""

from collections.abc import Sequence
from itertools import takewhile

from msgspec.structs import replace

from spamodds.label import Label
from spamodds.ledger.records import Batch, Claim, Kind, Lesson
from spamodds.strength import Strength, Trust

MAX_REPEATS = 3


def in_effect(lessons: Sequence[Lesson]) -> list[Lesson]:
    """The lessons that are not undone, newest first."""
    return [lesson for lesson in reversed(lessons) if not lesson.undone]


def standing_lessons(lessons: Sequence[Lesson]) -> list[Lesson]:
    """The lessons in effect since the message was last removed, newest first."""
    return list(takewhile(lambda lesson: lesson.label, in_effect(lessons)))


def deciding(lessons: Sequence[Lesson]) -> Lesson | None:
    """The strongest trusted lesson that stands, and the newest among equals."""
    standing = standing_lessons(lessons)
    if len(standing) == 1:
        return standing[0] if standing[0].counts else None
    trusted = [
        lesson
        for at, lesson in enumerate(standing)
        if lesson.counts and not any(_retracts(newer, lesson) for newer in standing[:at])
    ]
    best = max(trusted, key=lambda lesson: lesson.strength, default=None)
    if best and best.trust is Trust.COPIES:
        agreeing = {one.user for one in trusted if (one.label, one.strength) == (best.label, best.strength)}
        return replace(best, trust=Trust.FULL) if len(agreeing) > 1 else best
    return best


def _retracts(newer: Lesson, older: Lesson) -> bool:
    """Whether a user has changed their mind. A sweep only saw where the message lay at that time."""
    if not older.user or newer.user != older.user or newer.label == older.label:
        return False
    return newer.strength == older.strength == Strength.MOVED or (older.kind is Kind.SWEEP and newer.counts)


def _was_undone(lessons: Sequence[Lesson], label: Label | None) -> bool:
    return any(lesson.undone and lesson.label == label for lesson in lessons)


def sweep_may_label(lessons: Sequence[Lesson], label: Label | None) -> bool:
    """A sweep never learns again what was undone, forgotten or pushed out."""
    return not _was_undone(lessons, label) and all(lesson.label for lesson in in_effect(lessons)[:1])


def is_expired(lessons: Sequence[Lesson]) -> bool:
    return any(lesson.kind is Kind.EXPIRE for lesson in in_effect(lessons)[:1])


def is_repeat(lessons: Sequence[Lesson], batch: Batch, claim: Claim) -> bool:
    """Whether recording the claim would add nothing.

    Agreement is recorded so that it outlives an undo of the first lesson, but a nightly job must not
    add a row for every message each night.
    """
    if claim.user:
        own = [lesson for lesson in standing_lessons(lessons) if lesson.user == claim.user]
        agreeing = takewhile(lambda lesson: lesson.label == claim.label, own)
        return any(
            lesson.strength >= claim.strength and (lesson.kind is batch.kind or batch.kind is Kind.SWEEP)
            for lesson in agreeing
        )
    agreeing = takewhile(lambda lesson: lesson.label == claim.label, in_effect(lessons))
    own = [lesson for lesson in agreeing if (lesson.kind, lesson.reporter) == (batch.kind, batch.reporter)]
    return len(own) >= MAX_REPEATS or any(lesson.source == batch.source for lesson in own)


def mailbox_may_label(lessons: Sequence[Lesson], source: str, label: Label | None) -> bool:
    """Whether a mailbox may change a message's label. Every stronger lesson takes precedence."""
    if _was_undone(lessons, label):
        return False
    current = in_effect(lessons)
    if deliberate := [one for one in current if one.counts and one.strength > Strength.READ]:
        return deliberate[0].label == label
    # Only a message that is new or has moved, or two mailboxes that disagree would relabel it every night.
    own = [lesson for lesson in current if lesson.source == source]
    return not own or own[0].label != label or current[0].label == label

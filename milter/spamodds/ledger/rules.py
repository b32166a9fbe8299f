"""Which lesson takes precedence. A message's lessons are given oldest first."""

from collections.abc import Sequence
from itertools import takewhile

from spamodds.label import Label
from spamodds.ledger.records import Batch, Kind, Lesson

MAX_REPEATS = 3


def in_effect(lessons: Sequence[Lesson]) -> list[Lesson]:
    """The lessons that are not undone, newest first."""
    return [lesson for lesson in reversed(lessons) if not lesson.undone]


def label_from(lessons: Sequence[Lesson]) -> Label | None:
    """The last lesson that is not undone decides."""
    return next((lesson.label for lesson in in_effect(lessons)), None)


def is_expired(lessons: Sequence[Lesson]) -> bool:
    return any(lesson.kind is Kind.EXPIRE for lesson in in_effect(lessons)[:1])


def is_repeat(lessons: Sequence[Lesson], batch: Batch, label: Label | None) -> bool:
    """Whether recording agreement with the current label would add nothing.

    Agreement is recorded so that it outlives an undo of the first lesson, but a nightly job must not
    add a row for every message each night.
    """
    agreeing = takewhile(lambda lesson: lesson.label == label, in_effect(lessons))
    own = [lesson for lesson in agreeing if (lesson.kind, lesson.reporter) == (batch.kind, batch.reporter)]
    return len(own) >= MAX_REPEATS or any(lesson.source == batch.source for lesson in own)


def mailbox_may_label(lessons: Sequence[Lesson], source: str, label: Label | None) -> bool:
    """Whether a mailbox may change a message's label. Every other kind of lesson takes precedence."""
    if any(lesson.undone and lesson.label == label for lesson in lessons):
        return False
    current = in_effect(lessons)
    if deliberate := [lesson for lesson in current if lesson.kind is not Kind.MAILBOX]:
        return deliberate[0].label == label
    # Only a message that is new or has moved, or two mailboxes that disagree would relabel it every night.
    own = [lesson for lesson in current if lesson.source == source]
    return not own or own[0].label != label or current[0].label == label

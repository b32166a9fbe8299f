"""Users' moves that the model or other users disagree with, and that no administrator has settled."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spamodds.ledger import rules
from spamodds.ledger.read_transaction import ReadTransaction
from spamodds.ledger.records import Lesson
from spamodds.ledger.reporters import CONTRADICTS
from spamodds.strength import Strength, contradicts

# Of a busy site's disputes, only the newest are looked at.
MAX_DISPUTES = 2000
DISPUTED = f"""
    SELECT identity FROM lessons AS move WHERE strength = {Strength.MOVED} AND learned >= ? AND (
        {CONTRADICTS} OR EXISTS (
            SELECT 1 FROM lessons WHERE identity = move.identity AND label <> move.label
                AND username <> move.username AND strength >= {Strength.ANSWERED}
        )
    ) ORDER BY id DESC LIMIT {MAX_DISPUTES}
"""


class Dispute(NamedTuple):
    identity: bytes
    move: Lesson
    # Otherwise only the model disagrees.
    among_users: bool


def disputes(reader: ReadTransaction, since: float) -> Iterator[Dispute]:
    identities = [row[0] for row in reader.database.run(DISPUTED, since)]
    for identity, lessons in reader.lessons(identities).items():
        if is_settled(lessons):
            continue
        standing = rules.standing_lessons(lessons)
        # Each user's last word. Mail that merely lay in a folder is nobody's opinion.
        opinions = {one.user: one for one in reversed(standing) if one.strength >= Strength.ANSWERED}.values()
        moves = [one for one in opinions if one.strength is Strength.MOVED and one.trust]
        among_users = len({one.label for one in opinions if one.trust}) > 1
        disputed = [one for one in moves if among_users or (one.label and contradicts(one.label, one.score))]
        if disputed:
            yield Dispute(identity, max(disputed, key=lambda one: one.time), among_users)


def is_settled(lessons: Sequence[Lesson]) -> bool:
    """Whether an administrator's label stands."""
    return any(lesson.strength is Strength.LABELLED for lesson in rules.standing_lessons(lessons))

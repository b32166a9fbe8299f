"""How the filter did on the mail that it really sorted: its recorded decisions, against later labels.

Users correct only some mistakes, and nothing shows how many. So each result is a range, from users who
correct every mistake to users who correct few. bench/evaluate.py compares the ranges with the truth.
"""

from array import array
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from spamodds.decisions.records import Record, bare_message_id
from spamodds.evaluation.cases import Case
from spamodds.evaluation.figures import Scores
from spamodds.evaluation.thresholds import upper_bound
from spamodds.label import Label
from spamodds.policy.decision import Rule
from spamodds.strength import Trust

# The least that users are assumed to correct: of the spam in their inboxes, and of the good mail in Junk.
FEWEST_REPORTED, FEWEST_RESCUED = 1 / 5, 1 / 10
# With fewer corrections than this, a good filter cannot be told from users who do nothing.
ENOUGH_CORRECTIONS = 5
BY_THE_MODEL = (Rule.THRESHOLD, Rule.ANSWER, Rule.OTHER_FILTER)


class Range(msgspec.Struct):
    low: float
    high: float


class Deliveries(msgspec.Struct):
    since: float
    flagged: int
    passed: int
    # Passed, and then labelled spam. The doubted reports are on mail that looked clearly good.
    missed_spam: int
    doubted_reports: int
    # Flagged, and then labelled ham.
    false_positives: int
    # Flagged under `policy.other_filter: either` and not rescued: spam that we alone would have missed.
    left_to_other_filter: int = 0
    # None if there are too few corrections to tell.
    recall: Range | None = None
    false_positive_rate: Range | None = None


class History(NamedTuple):
    deliveries: Deliveries
    # The scores at delivery: of all that was flagged and not rescued, and of what was rescued.
    spam_scores: Scores
    rescued: list[tuple[float, Case]]


def look_back(newest_first: Iterable[Record], cases: Sequence[Case]) -> History | None:
    """Messages are matched by Message-ID, so that one host of several counts only its own mistakes."""
    labelled = {bare_message_id(case.name): case for case in cases}
    found, spam_scores, rescued = Deliveries(0, 0, 0, 0, 0, 0), array("d"), []
    for record in newest_first:
        decision = record.decision
        if record.shadow or decision.rule not in BY_THE_MODEL or decision.log_odds is None:
            continue
        if not record.message_id:
            continue
        found.since = record.time
        # One correction stands for one delivery, however many had that Message-ID.
        case = labelled.get(record.message_id)
        if decision.rule is Rule.OTHER_FILTER:
            found.left_to_other_filter += not case or case.label is Label.SPAM
            continue
        found.flagged += decision.is_spam
        found.passed += not decision.is_spam
        if not case or (case.label is Label.SPAM) == decision.is_spam:
            spam_scores.extend([decision.log_odds] * decision.is_spam)
            continue
        del labelled[record.message_id]
        if decision.is_spam:
            rescued.append((decision.log_odds, case))
        elif case.lesson.trust is Trust.FULL:
            found.missed_spam += 1
        else:
            found.doubted_reports += 1
    if not found.since:
        return None
    found.false_positives = len(rescued)
    if found.missed_spam + found.doubted_reports + found.false_positives >= ENOUGH_CORRECTIONS:
        found.recall, found.false_positive_rate = recall(found), false_positive_rate(found)
    return History(found, np.array(spam_scores), rescued)


def most_mistakes(corrected: int, messages: int, share_corrected: float) -> float:
    return min(messages, messages * upper_bound(corrected, messages) / share_corrected) if messages else 0


def recall(found: Deliveries) -> Range | None:
    caught = found.flagged - found.false_positives
    if not caught + found.missed_spam:
        return None
    missed = most_mistakes(found.missed_spam, found.passed, FEWEST_REPORTED) + found.doubted_reports
    spam = caught + found.left_to_other_filter
    return Range(caught / (spam + missed), caught / (spam + found.missed_spam))


def false_positive_rate(found: Deliveries) -> Range | None:
    passed = found.passed - found.missed_spam
    if not passed:
        return None
    lost = most_mistakes(found.false_positives, found.flagged, FEWEST_RESCUED)
    return Range(found.false_positives / (passed + found.false_positives), lost / (passed + lost))

"""The totals that records add up to. They name no person, and outlive the records."""

import math
import time
from collections import Counter
from collections.abc import Iterable
from datetime import date
from enum import StrEnum
from functools import lru_cache

from spamodds.decisions.index.rows import word_of
from spamodds.decisions.records import Record
from spamodds.policy.decision import Rule

# Hours and scores are kept for this long. The other series are kept for good.
DETAIL_DAYS = 35
SCORE_STEPS = 100
MAX_SCORE = 100
MAX_DOMAIN_CHARS = 255

# Series, period, domain and name.
TotalKey = tuple[str, int, str, str]


class Series(StrEnum):
    """The period of HOUR is its start in seconds, and of the others the ordinal of the local date."""

    # These three name the action and the rule, and then `shadow` if it was not acted on.
    HOUR = "hour"
    DAY = "day"
    DOMAIN = "domain"
    # Mail that the site's thresholds decided: the action, and the score in steps.
    SCORE = "score"
    # Users' moves, by their label. They are copied from the ledger, which drops them in time.
    CORRECTIONS = "corrections"


def hour_and_day(moment: float) -> tuple[int, int]:
    """In local time, whose hours need not begin when those of UTC do."""
    return _hour_and_day(int(moment) // 60 * 60, time.tzname)


@lru_cache(maxsize=64)
def _hour_and_day(minute: int, _zone: object) -> tuple[int, int]:
    local = time.localtime(minute)
    return minute - 60 * local.tm_min, date(*local[:3]).toordinal()


def name_of(record: Record) -> str:
    return f"{record.decision.action} {record.decision.rule}{' shadow' * record.shadow}"


def domain_of(address: str) -> str:
    return word_of(address.rpartition("@")[2][:MAX_DOMAIN_CHARS]) if "@" in address else ""


def count_totals(records: Iterable[Record]) -> Counter[TotalKey]:
    found: list[TotalKey] = []
    for record in records:
        decision, name, (hour, day) = record.decision, name_of(record), hour_and_day(record.time)
        found += (Series.HOUR, hour, "", name), (Series.DAY, day, "", name)
        ours = [record.sender] if decision.rule is Rule.OUTGOING else record.recipients
        found += [(Series.DOMAIN, day, domain, name) for domain in {*map(domain_of, ours)} if domain]
        is_plain = decision.rule is Rule.THRESHOLD and not (decision.entry or decision.spared_by)
        if is_plain and decision.log_odds is not None:
            steps = score_steps(decision.log_odds)
            found.append((Series.SCORE, day, "", f"{decision.action} {steps}"))
    return Counter(found)


def score_steps(score: float) -> int:
    # The addition keeps 4.6 from falling into the step below 460.
    return math.floor(min(MAX_SCORE, max(-MAX_SCORE, score)) * SCORE_STEPS + 1e-9)

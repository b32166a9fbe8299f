"""How much mail there was and what was done with it: by hour, day or domain, and under other thresholds."""

import math
import time
from collections import Counter, defaultdict
from datetime import date, datetime, timedelta

from msgspec import Struct
from msgspec.structs import astuple

from spamodds.clock import HOUR
from spamodds.decisions.index.reader import DecisionIndex
from spamodds.decisions.index.series import SCORE_STEPS, Series, hour_and_day
from spamodds.errors import ConfigError
from spamodds.ledger.database import Row
from spamodds.policy.decision import Action, Rule
from spamodds.policy.rules import SEVERITY, action_for
from spamodds.settings.policy import Thresholds

OUTCOMES = {
    Action.ACCEPT: "delivered",
    Action.TAG: "tagged",
    Action.QUARANTINE: "quarantined",
    Action.REJECT: "refused",
    Action.TEMPFAIL: "deferred",
}
HISTOGRAM_EDGE = 15


class Volume(Struct):
    """Numbers of messages. In shadow mode they count by what would have been done."""

    delivered: int = 0
    tagged: int = 0
    quarantined: int = 0
    refused: int = 0
    deferred: int = 0
    # Neither is incoming mail.
    outgoing: int = 0
    released: int = 0
    # Each is a part of the incoming mail.
    shadow: int = 0
    untrained: int = 0
    failed: int = 0

    @property
    def spam(self) -> int:
        return self.tagged + self.quarantined + self.refused

    @property
    def incoming(self) -> int:
        return self.delivered + self.spam + self.deferred

    def __add__(self, other: "Volume") -> "Volume":
        return Volume(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def count(self, name: str, amount: int) -> None:
        """Add one of the index's totals."""
        action, rule, *shadow = name.split()
        if rule == Rule.OUTGOING:
            self.outgoing += amount
        elif rule == Rule.RELEASE:
            self.released += amount * (action == Action.ACCEPT)
        else:
            self.count_action(Action(action), amount)
            self.shadow += amount * len(shadow)
            self.untrained += amount * (rule == Rule.UNTRAINED)
            self.failed += amount * (rule == Rule.ERROR)

    def count_action(self, action: Action, amount: int) -> None:
        setattr(self, OUTCOMES[action], getattr(self, OUTCOMES[action]) + amount)


class Hour(Struct):
    start: float
    volume: Volume


class Day(Struct):
    date: date
    volume: Volume


class WhatIf(Struct):
    first: date
    actual: Volume
    proposed: Volume
    # Messages that would have met a harsher or a milder action.
    harsher: int
    milder: int
    # Incoming messages that a list, an override or a user's own mail decided or spared, or that had no score.
    unaffected: int
    # How many of the others scored from each whole number up to the next. The outer bars take all beyond.
    histogram: list[tuple[int, int]]


def midnight(day: date) -> float:
    return datetime.combine(day, datetime.min.time()).timestamp()


def summed(
    index: DecisionIndex, series: Series, by: str, first: int, last: int, domain: str = ""
) -> list[Row]:
    """Rows of the column `by`, the total's name and its amount."""
    query = f"""
        SELECT {by}, name, CAST(SUM(amount) AS BIGINT) FROM decision_totals
        WHERE series = ? AND period BETWEEN ? AND ? {"AND domain = ?" if domain else ""} GROUP BY {by}, name
    """
    parameters = [str(series), first, last, *filter(None, [domain])]
    since = first if series is Series.HOUR else midnight(date.fromordinal(first))
    return index.read(lambda database: database.run(query, *parameters), since) or []


def by_hour(index: DecisionIndex, hours: int = 24) -> list[Hour]:
    """The oldest first. The last is the present hour."""
    first = hour_and_day(time.time())[0] - (hours - 1) * HOUR
    found = [Hour(first + number * HOUR, Volume()) for number in range(hours)]
    for start, name, amount in summed(index, Series.HOUR, "period", first, first + hours * HOUR - 1):
        found[(start - first) // HOUR].volume.count(name, amount)
    return found


def by_day(index: DecisionIndex, first: date, last: date, domain: str = "") -> list[Day]:
    """With a `domain`: the mail to it, and the outgoing mail from it."""
    start, end = first.toordinal(), last.toordinal()
    found = [Day(date.fromordinal(day), Volume()) for day in range(start, end + 1)]
    for day, name, amount in summed(
        index, Series.DOMAIN if domain else Series.DAY, "period", start, end, domain
    ):
        found[day - start].volume.count(name, amount)
    return found


def by_domain(index: DecisionIndex, first: date, last: date) -> dict[str, Volume]:
    """The busiest first. A message to two domains counts for each."""
    found: dict[str, Volume] = defaultdict(Volume)
    for domain, name, amount in summed(index, Series.DOMAIN, "domain", first.toordinal(), last.toordinal()):
        found[domain].count(name, amount)
    return dict(sorted(found.items(), key=lambda item: (-item[1].incoming, item[0])))


def what_if(index: DecisionIndex, thresholds: Thresholds, days: int = 7) -> WhatIf:
    """What the mail of the last `days`, today included, would have met with the scores that it had."""
    try:
        thresholds.check_order("thresholds")
    except ValueError as error:
        raise ConfigError(str(error)) from None
    last = date.today()
    first = last - timedelta(days - 1)
    actual = sum((day.volume for day in by_day(index, first, last)), Volume())
    result, bars = WhatIf(first, actual, actual + Volume(), 0, 0, actual.incoming, []), Counter[int]()
    for _, name, amount in summed(index, Series.SCORE, "series", first.toordinal(), last.toordinal()):
        action, steps = name.split()
        was, score = Action(action), int(steps) / SCORE_STEPS
        would = action_for(score, thresholds)
        result.proposed.count_action(was, -amount)
        result.proposed.count_action(would, amount)
        result.harsher += amount * (SEVERITY.index(would) > SEVERITY.index(was))
        result.milder += amount * (SEVERITY.index(would) < SEVERITY.index(was))
        result.unaffected -= amount
        bars[min(HISTOGRAM_EDGE, max(-HISTOGRAM_EDGE, math.floor(score)))] += amount
    result.histogram = [(score, bars[score]) for score in range(-HISTOGRAM_EDGE, HISTOGRAM_EDGE + 1)]
    return result

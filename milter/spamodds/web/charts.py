"""The figures behind a bar chart. templates/charts.html draws it."""

import math
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from flask import url_for

from spamodds.decisions.totals import OUTCOMES, Hour, Volume
from spamodds.web.wording import moment

MAX_LABELS = 6


class Bar(NamedTuple):
    label: str
    # From the bottom of the stack up.
    counts: dict[str, int]
    link: str = ""


class Chart(NamedTuple):
    # What one bar stands for.
    unit: str
    bars: list[Bar]

    @property
    def outcomes(self) -> list[str]:
        return [name for name in OUTCOMES.values() if any(bar.counts.get(name) for bar in self.bars)]

    @property
    def top(self) -> int:
        """A round number at or above the highest bar, whose half is whole."""
        highest = max([2, *(sum(bar.counts.values()) for bar in self.bars)])
        power: int = 10 ** int(math.log10(highest))
        tops = (power * tenths // 10 for tenths in (10, 12, 16, 20, 30, 40, 50, 60, 80, 100))
        return next(top for top in tops if top >= highest and top % 2 == 0)

    @property
    def labelled(self) -> range:
        """The bars that are named on the axis."""
        step = math.ceil(len(self.bars) / MAX_LABELS) or 1
        return range(step // 2, len(self.bars), step)


def counts(volume: Volume) -> dict[str, int]:
    return {name: getattr(volume, name) for name in OUTCOMES.values()}


def hourly(hours: Sequence[Hour]) -> Chart:
    return Chart("Hour", [Bar(moment(hour.start, "%H:%M"), counts(hour.volume)) for hour in hours])


def by_period(unit: str, periods: Sequence[tuple[date, date, Volume]], domain: str = "") -> Chart:
    """Each bar runs from a first to a last day, and leads to that mail."""

    def bar(first: date, last: date, volume: Volume) -> Bar:
        link = url_for("search.results", since=first, until=last, to=domain or None)
        return Bar(first.strftime("%b %y" if unit == "Month" else "%-d %b"), counts(volume), link)

    return Chart(unit, [bar(*period) for period in periods])

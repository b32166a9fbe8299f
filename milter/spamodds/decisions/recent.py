"""The verdicts of the last day, for `spamodds status`."""

import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile

from msgspec import Struct

from spamodds.clock import DAY, HOUR
from spamodds.decisions.index.reader import DecisionIndex
from spamodds.decisions.index.rows import MICROSECONDS, decoded, id_at
from spamodds.decisions.index.series import Series, hour_and_day, name_of
from spamodds.decisions.records import Record, Records
from spamodds.decisions.shadow import ShadowReport, compare
from spamodds.errors import SpamoddsError
from spamodds.ledger.database import Database
from spamodds.policy.decision import Rule
from spamodds.settings.schema import Settings
from spamodds.wording import local_time


def listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


class RecentVerdicts(Struct):
    recording: bool
    messages: int
    since: float | None
    actions: dict[str, int]
    rules: dict[str, int]
    shadow: ShadowReport | None

    def lines(self) -> list[str]:
        first, *rest = self._phrases()
        return [f"{'Verdicts:':<15}{first}", *(f"{'':<15}{line}" for line in rest)]

    def _phrases(self) -> list[str]:
        if self.since is None:
            return [
                "none in the last 24 hours" if self.recording else "not recorded (decisions.enabled is off)"
            ]
        lines = [f"{self.messages:,} since {local_time(self.since)}: {listed(self.actions)}"]
        if others := {rule: count for rule, count in self.rules.items() if rule != Rule.THRESHOLD}:
            lines.append(f"not decided by a threshold: {listed(others)}")
        if shadow := self.shadow:
            disputed = shadow.only_spamodds_flagged.count + shadow.only_other_flagged.count
            lines.append(
                f"{shadow.messages:,} in shadow mode, so not acted on: "
                f"would reject {shadow.would_reject.count:,}, "
                f"and disagrees with the other filter on {disputed:,} (see `status --shadow`)"
            )
        return lines


def recent_verdicts(settings: Settings) -> RecentVerdicts:
    """This host's, in the last 24 hours."""
    yesterday, records = time.time() - DAY, Records(settings)

    def recent(newest_first: Iterable[Record]) -> Iterable[Record]:
        return takewhile(lambda record: record.time >= yesterday, newest_first)

    counted = None
    with suppress(SpamoddsError, OSError), DecisionIndex(settings, all_hosts=False) as index:
        counted = index.read(lambda database: _count_since(database, yesterday), yesterday)
    # The files take longer to read, but need no free space.
    names, since = counted if counted and index.is_current else _count(recent(records.newest_first()))
    actions, rules = Counter[str](), Counter[str]()
    for name, amount in names.items():
        actions[name.split()[0]] += amount
        rules[name.split()[1]] += amount
    has_shadow = any(name.endswith(" shadow") for name in names)
    return RecentVerdicts(
        recording=settings.decisions.enabled,
        messages=names.total(),
        since=since,
        actions=dict(actions.most_common()),
        rules=dict(rules.most_common()),
        shadow=compare(recent(records.in_shadow())) if has_shadow else None,
    )


def _count(newest_first: Iterable[Record]) -> tuple[Counter[str], float | None]:
    """The totals by name, and the time of the first decision."""
    names, since = Counter[str](), None
    for record in newest_first:
        names[name_of(record)] += 1
        since = record.time
    return names, since


def _count_since(database: Database, since: float) -> tuple[Counter[str], float | None]:
    """The same from the index, where whole hours come from the totals."""
    whole = hour_and_day(since)[0] + HOUR
    query = "SELECT record FROM decision_records WHERE id >= ? AND id < ?"
    stored = database.run(query, id_at(since), id_at(whole))
    names, _ = _count(record for (line,) in stored if (record := decoded(line)))
    query = "SELECT name, SUM(amount) FROM decision_totals WHERE series = ? AND period >= ? GROUP BY name"
    for name, amount in database.run(query, str(Series.HOUR), whole):
        names[name] += amount
    first = database.run("SELECT MIN(id) FROM decisions WHERE id >= ?", id_at(since))[0][0]
    return names, (first / MICROSECONDS if first else since) if names else None

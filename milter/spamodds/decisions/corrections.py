"""Count the mail that users moved into or out of Junk, by day."""

import time
from collections import Counter, defaultdict
from contextlib import closing
from datetime import date, timedelta

from msgspec import Struct

from spamodds.clock import DAY
from spamodds.decisions.index.host import HostIndexes
from spamodds.decisions.index.reader import DecisionIndex
from spamodds.decisions.index.series import DETAIL_DAYS, Series, TotalKey, domain_of, hour_and_day
from spamodds.decisions.index.tables import transaction
from spamodds.decisions.totals import midnight, summed
from spamodds.errors import SpamoddsError
from spamodds.label import Label
from spamodds.ledger.ledger import open_ledger
from spamodds.ledger.reporters import RECENT_MOVES
from spamodds.settings.schema import Settings
from spamodds.state import StateFolder

# A day's corrections are saved after this long. Until then an undo still takes them back.
SETTLED_DAYS = 7
# In the place of a host's name, since all hosts count the same corrections.
COUNTED_BY = "ledger"
# The domain under which all corrections are counted.
ALL = "*"


class Corrections(Struct):
    missed_spam: int = 0
    false_positives: int = 0

    @property
    def total(self) -> int:
        return self.missed_spam + self.false_positives

    def __add__(self, other: "Corrections") -> "Corrections":
        return Corrections(self.missed_spam + other.missed_spam, self.false_positives + other.false_positives)


def corrections_by_day(
    index: DecisionIndex, first: date, last: date, domain: str = ""
) -> dict[date, Corrections]:
    """A user belongs to a domain only if their name is an address there."""
    series, domain = Series.CORRECTIONS, domain or ALL
    saved = summed(index, series, "period", first.toordinal(), last.toordinal(), domain)
    amounts: Counter[TotalKey] = Counter(
        {(series, day, domain, label): amount for day, label, amount in saved}
    )
    try:
        amounts |= _in_ledger(index.settings, midnight(first), midnight(last + timedelta(1)))
    except SpamoddsError as error:
        index.warn(f"Users' latest corrections are missing: {error}.")
    return {
        date.fromordinal(day): Corrections(
            amounts[series, day, domain, Label.SPAM], amounts[series, day, domain, Label.HAM]
        )
        for _, day, _, _ in amounts
    }


def save_corrections(indexes: HostIndexes) -> bool:
    now = time.time()
    if amounts := _in_ledger(indexes.settings, now - DETAIL_DAYS * DAY, now - SETTLED_DAYS * DAY):
        with transaction(indexes.own.database, write=True):
            indexes.own.raise_totals(indexes.own.totals_of(amounts, COUNTED_BY))
    return True


def _in_ledger(settings: Settings, since: float, until: float) -> Counter[TotalKey]:
    ledger = open_ledger(settings.ledger, StateFolder(settings.state))
    if not ledger.database.exists():
        return Counter()
    query = f"SELECT identity, username, label, learned {RECENT_MOVES} AND learned < ? ORDER BY lessons.id"
    moves = defaultdict(list)
    with closing(ledger.database), ledger.reading() as reader:
        for identity, user, label, learned in reader.database.run(query, since, until):
            moves[identity, user].append((label, learned))
    return Counter(
        (Series.CORRECTIONS, hour_and_day(made[0][1])[1], domain, made[0][0])
        for (_, user), made in moves.items()
        # A message that was moved back was no mistake of the filter's.
        if made[0][0] == made[-1][0]
        for domain in filter(None, (ALL, domain_of(user)))
    )

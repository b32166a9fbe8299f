import argparse
from datetime import UTC, datetime

import pytest

from spamodds.cli.dates import past_moment, period_end

WEDNESDAY = datetime(2026, 3, 18, 12, 0)
SPELLINGS = {
    datetime(2026, 3, 14): [
        *("2026-03-14", "2026/3/14", "20260314", "14.03.2026", "14/3/26", "3/14/2026", " 14 March "),
        *("March 14th, 2026", "14-MAR-2026", "Sat, 14 Mar 2026", "saturday", "last Sat"),
    ],
    datetime(2026, 3, 4): ["2026-03-04", "4 March", "04.03.2026"],
    datetime(2026, 3, 3): ["03/03/2026"],
    datetime(2026, 3, 14, 21, 30): ["2026-03-14 21:30", "2026-03-14T21:30:00", "14 March 9:30 pm"],
    datetime(2026, 3, 14, 20, 30, tzinfo=UTC): ["2026-03-14T20:30Z", "14 Mar 2026 21:30 +0100", "1773520200"],
    datetime(2026, 3, 18): ["today", "Wednesday"],
    datetime(2026, 3, 18, 9, 30): ["09:30", "today 9:30", "150 min"],
    datetime(2026, 3, 17): ["Yesterday"],
    datetime(2026, 3, 17, 12): ["1d", "24h", "a day ago", "yesterday 12:00"],
    datetime(2026, 3, 17, 18): ["18:00"],
    datetime(2026, 3, 11): ["last wednesday"],
    datetime(2026, 3, 11, 12): ["7 days ago", "last week", "1w"],
    datetime(2026, 2, 18, 12): ["1 month ago", "last month"],
    datetime(2026, 2, 1): ["February", "2026-02"],
    datetime(2025, 12, 24): ["24 December"],
}


@pytest.mark.parametrize(
    ("text", "meant"), [(text, day) for day, texts in SPELLINGS.items() for text in texts]
)
def test_a_date_is_read_as_people_spell_it(text, meant):
    assert past_moment(text, WEDNESDAY) == meant.timestamp()


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("01/02/2026", "could be 2026-01-02 or 2026-02-01"),
        ("2026-04-01", "future"),
        ("3m", "minutes or months"),
        *((text, "cannot read") for text in ("", "soon", "7", "2026-13-45", "9" * 30, "14 March 10:00 XYZ")),
    ],
)
def test_a_doubtful_date_is_refused_with_the_reason(text, reason):
    with pytest.raises(argparse.ArgumentTypeError, match=reason):
        past_moment(text, WEDNESDAY)


def test_a_weekday_that_begins_a_month_is_not_taken_for_the_whole_year():
    # 1 June and 28 December 2026 are both Mondays.
    assert period_end("monday", datetime(2026, 6, 3)) == datetime(2026, 6, 2).timestamp()

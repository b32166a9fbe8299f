"""A moment in the past, as people type it."""

import re
import warnings
from argparse import ArgumentTypeError
from contextlib import suppress
from datetime import MAXYEAR, datetime, timedelta

UNITS = ("seconds", "minutes", "hours", "days", "weeks", "months", "years")
SPAN = re.compile(r"(\d{1,6}|an? |last ) ?([a-z]+)( ago)?")
SHORT_UNITS = {"secs": "seconds", "mins": "minutes", "hr": "hours", "hrs": "hours"}
NAMED_DAYS = {"today": 0, "yesterday": 1, "tomorrow": -1}
TIME_OF_DAY = re.compile(r":|\d{9}|\d ?[ap]m", re.IGNORECASE)
EXAMPLES = "write it like 2026-03-14, '2026-03-14 09:30', '14 March', monday, yesterday or '3 days ago'"


def past_moment(text: str, now: datetime | None = None) -> float:
    """Seconds since the epoch. A date alone means its start, in local time."""
    now = now or datetime.now()
    if (seconds := _seconds(text, now)) > now.timestamp():
        raise ArgumentTypeError(f"{text!r} is in the future")
    return seconds


def period_end(text: str, now: datetime | None = None) -> float:
    """The first moment after a period that lasts until `text`. A day, month or year alone is included."""
    start = datetime.fromtimestamp(seconds := _seconds(text, now or datetime.now()))
    if start.time() != datetime.min.time() or TIME_OF_DAY.search(text) or start.year == MAXYEAR:
        return seconds
    # Text without a day takes the default's. It takes two defaults to tell, as a weekday can match one.
    with suppress(ValueError, OverflowError, Warning):
        other, filled = (_read(text, start.replace(month=12, day=day)) for day in (27, 28))
        if (other.day, filled.day) == (27, 28):
            return (filled + timedelta(4)).replace(day=1).timestamp()
    return (start + timedelta(1)).timestamp()


def _seconds(text: str, now: datetime) -> float:
    words = " ".join(text.lower().split())
    try:
        moment = now if words == "now" else _span_ago(words, now) or _calendar_moment(text.strip(), now)
        return moment.timestamp()
    except (ValueError, OverflowError, Warning):
        raise ArgumentTypeError(f"cannot read the date {text!r}; {EXAMPLES}") from None


def _span_ago(words: str, now: datetime) -> datetime | None:
    from dateutil.relativedelta import relativedelta

    # "last mon" is a weekday, and "3m" could be minutes or months.
    if not (span := SPAN.fullmatch(words)) or span[2] == "mon":
        return None
    units = [unit for unit in UNITS if unit.startswith(SHORT_UNITS.get(span[2], span[2]))]
    if len(units) > 1:
        raise ArgumentTypeError(f"{words!r} could be {' or '.join(units)}; write the unit out")
    count = int(span[1]) if span[1].isdigit() else 1
    return now - relativedelta(**{units[0]: count}) if units else None  # type: ignore[arg-type]


def _calendar_moment(text: str, now: datetime) -> datetime:
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    first, _, rest = text.partition(" ")
    if (days := NAMED_DAYS.get(first.lower())) is not None:
        return _read(rest or "00:00", midnight - timedelta(days))
    if re.fullmatch(r"@?\d{9,10}(\.\d+)?", text):
        return datetime.fromtimestamp(float(text.lstrip("@")))
    if text.isdigit() and len(text) not in (4, 8):
        raise ValueError("a bare number could be a day or a span")
    latest = now.timestamp()
    if first.lower() == "last":
        text, latest = rest, midnight.timestamp() - 1

    # What is left out is filled in so as to give the start of the latest such day, month or year.
    january = midnight.replace(month=1, day=1)
    if _read(text, january) - _read(text, january - timedelta(7)) == timedelta(7):
        defaults = [midnight - timedelta(back) for back in range(8)]
    else:
        defaults = [january, january.replace(year=now.year - 1)]
    moments = [_read(text, default) for default in defaults]
    return next((moment for moment in moments if moment.timestamp() <= latest), moments[0])


def _read(text: str, default: datetime) -> datetime:
    from dateutil import parser

    # A time zone that it does not know is only a warning to dateutil.
    with warnings.catch_warnings(action="error"):
        month_first, day_first = (parser.parse(text, default=default, dayfirst=way) for way in (False, True))
    if month_first == day_first or re.match(r"\d{4}", text):
        return month_first
    # Those who write dots put the day first.
    if re.match(r"\d+\.\d+\.", text):
        return day_first
    raise ArgumentTypeError(
        f"{text!r} could be {month_first:%Y-%m-%d} or {day_first:%Y-%m-%d}; write the one that you mean"
    )

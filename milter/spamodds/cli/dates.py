"""A moment in the past, as people type it."""

import argparse
import re
import warnings
from datetime import datetime, timedelta

SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 604800}
SPAN = re.compile(
    r"(\d{1,6}|an?|last) ?(s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)( ago)?"
)
NAMED_DAYS = {"today": 0, "yesterday": 1}
EXAMPLES = "write it like 2026-03-14, '2026-03-14 09:30', '14 March', monday, yesterday or '3 days ago'"


def past_moment(text: str, now: datetime | None = None) -> float:
    """Seconds since the epoch. A date alone means its start, in local time."""
    now = now or datetime.now()
    words = " ".join(text.lower().split())
    if span := SPAN.fullmatch(words):
        unit = next(seconds for name, seconds in SECONDS.items() if name[0] == span[2][0])
        return now.timestamp() - unit * (int(span[1]) if span[1].isdigit() else 1)
    if re.fullmatch(r"@?\d{9,10}(\.\d+)?", words):
        moment = float(words.lstrip("@"))
    else:
        try:
            moment = _calendar_moment(text, now).timestamp()
        except (ValueError, OverflowError, Warning):
            raise argparse.ArgumentTypeError(f"cannot read the date {text!r}; {EXAMPLES}") from None
    if moment > now.timestamp():
        raise argparse.ArgumentTypeError(f"{text!r} is in the future")
    return moment


def _calendar_moment(text: str, now: datetime) -> datetime:
    from dateutil import parser

    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    first, _, rest = text.strip().partition(" ")
    if (days := NAMED_DAYS.get(first.lower())) is not None:
        day = midnight - timedelta(days)
        return parser.parse(rest, default=day) if rest else day
    if parser.parserinfo().weekday(rest.partition(" ")[0]) is not None and first.lower() == "last":
        text, midnight = rest, midnight - timedelta(1)
    if text.strip().isdigit() and len(text.strip()) not in (4, 8):
        raise ValueError("a bare number could be a day or a span")

    def read(default: datetime, *, day_first: bool = False) -> datetime:
        # A time zone that it does not know is only a warning to dateutil.
        with warnings.catch_warnings(action="error"):
            return parser.parse(text, default=default, dayfirst=day_first)

    # What is left out is filled in so as to give the start of the latest such day, month or year.
    january = midnight.replace(month=1, day=1)
    if read(january).date() - read(january - timedelta(7)).date() == timedelta(7):
        week = [read(midnight - timedelta(back)) for back in range(8)]
        return next(moment for moment in week if moment.timestamp() <= now.timestamp())
    moment = read(january)
    if not re.match(r"\s*\d{4}", text) and (other := read(january, day_first=True)) != moment:
        raise argparse.ArgumentTypeError(
            f"{text!r} could be {moment:%Y-%m-%d} or {other:%Y-%m-%d}; write the one that you mean"
        )
    return moment if moment.timestamp() <= now.timestamp() else read(january.replace(year=now.year - 1))

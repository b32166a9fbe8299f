"""Notice when the system clock jumps, so that a wrong date does not delete what is kept for some days.

The file `clock` in the state folder holds the last reading of the date and of the uptime. The date has
jumped if it has moved by more than a day and the uptime has not moved with it. A long shutdown looks the
same, and then things are kept for longer, which is the safe mistake.
"""

import math
import time
from contextlib import suppress
from typing import NamedTuple

import msgspec

from spamodds.errors import SpamoddsError
from spamodds.state import StateFolder

FILE = "clock"
HOUR = 3600
DAY = 24 * HOUR
# A mail server is not idle for this long, whatever its uptime says.
MAX_IDLE_SECONDS = 180 * DAY
# What is kept for months starts to expire again this long after a jump.
SETTLING_SECONDS = 7 * DAY


class ClockReading(msgspec.Struct):
    time: float
    uptime: float
    last_jump: float | None = None


class Clock(NamedTuple):
    now: float
    last_jump: float | None = None

    def jumped_within(self, seconds: float) -> bool:
        """If so, something that looks this old may be younger, and must not be deleted yet."""
        return self.last_jump is not None and self.now - self.last_jump < seconds

    def cutoff(self, keep_seconds: float) -> float:
        """What is dated before this has expired."""
        return 0 if self.jumped_within(SETTLING_SECONDS) else self.now - keep_seconds

    def misdated_after(self, seconds: float) -> float:
        """Anything dated later than this was written under a wrong date, at least `seconds` ago."""
        if self.last_jump is None or self.jumped_within(seconds):
            return math.inf
        return self.now + seconds + DAY


def read_clock(folder: StateFolder) -> Clock:
    present = ClockReading(time.time(), time.clock_gettime(time.CLOCK_BOOTTIME))
    last = _load(folder)
    if last:
        present.last_jump = present.time if _has_jumped(last, present) else last.last_jump
    if not last or abs(present.time - last.time) > HOUR:
        # Deleting old data must still work on a full disk.
        with suppress(OSError, SpamoddsError):
            folder.write(FILE, msgspec.json.encode(present))
    return Clock(present.time, present.last_jump)


def _has_jumped(last: ClockReading, present: ClockReading) -> bool:
    moved, ran = present.time - last.time, present.uptime - last.uptime
    return abs(moved) > DAY and (abs(moved - ran) > DAY or not 0 < moved < MAX_IDLE_SECONDS)


def _load(folder: StateFolder) -> ClockReading | None:
    with suppress(OSError, SpamoddsError, msgspec.DecodeError):
        return msgspec.json.decode(folder.read(FILE), type=ClockReading)
    return None

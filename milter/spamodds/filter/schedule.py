"""When to publish the model, merge its delta into its base, and refit its calibration.

Publishing counts is quick. Merging and refitting take seconds on a large ledger, so they are left to
whoever has the time. `plan` decides, and does nothing itself. (The builder also merges when it runs
out of room, and whenever it has to write a new base.)
"""

from enum import Enum, auto
from typing import NamedTuple

# A delta is merged from this size on. A caller in a hurry lets it grow three times as large.
MERGE_TOKENS = 400_000
# A caller that has applied more changes than this has made its user wait already.
FEW_CHANGES = 100
# The changes since the last fit, as a share of the messages, that call for a new fit; and those past which
# the old calibration is not published with the new counts even for a moment.
REFIT_DRIFT, FAR_DRIFT = 0.01, 0.5
# With this many messages in each class, one more in the sample is not worth a command's wait.
LARGE_CLASS = 5000
# The daemon does the slow work when learning pauses for this long, or has put it off for this long.
QUIET_SECONDS, MAX_DELAY_SECONDS = 0.5, 10
# A long run keeps its changes in memory for this long; less if it has picked up other people's too.
HOLD_SECONDS, SHARED_HOLD_SECONDS = 30, 1


class Caller(Enum):
    LONG_RUN = auto()  # `learn`, with more mail still to come
    COMMAND = auto()  # a command at its end
    DAEMON = auto()
    REBUILD = auto()


class Occasion(NamedTuple):
    """Who asks, and under what circumstances."""

    caller: Caller
    # For how long the daemon has put off slow work, or a long run has not published.
    delay_seconds: float = 0
    # For the daemon: the time since the ledger last changed.
    quiet_seconds: float = 0
    # For a long run.
    has_others_changes: bool = False
    source_is_slow: bool = False

    @property
    def has_time(self) -> bool:
        paused = self.quiet_seconds > QUIET_SECONDS or self.delay_seconds > MAX_DELAY_SECONDS
        return self.caller is Caller.REBUILD or (self.caller is Caller.DAEMON and paused)


class Backlog(NamedTuple):
    """How a model stands that has all of the ledger's changes."""

    spam: int
    ham: int
    delta_tokens: int
    max_tokens: int
    changes_since_fit: int
    # Whether the messages that the calibration is fitted on have changed.
    sample_changed: bool
    # The changes that this caller applied.
    changes: int = 0


class Steps(NamedTuple):
    """What to do, in this order."""

    merge: bool = False
    refit_first: bool = False
    publish: bool = False
    refit_and_publish_again: bool = False

    @property
    def has_slow_work(self) -> bool:
        return self.merge or self.refit_first or self.refit_and_publish_again


def plan(occasion: Occasion, backlog: Backlog) -> Steps:
    hold = SHARED_HOLD_SECONDS if occasion.has_others_changes else HOLD_SECONDS
    if occasion.caller is Caller.LONG_RUN and occasion.delay_seconds <= hold and not occasion.source_is_slow:
        return Steps()
    patient = occasion.has_time or backlog.changes > FEW_CHANGES
    merge = backlog.delta_tokens > min(MERGE_TOKENS, backlog.max_tokens // 20) * (1 if patient else 3)
    drift = backlog.changes_since_fit / max(1, backlog.spam + backlog.ham)
    if drift > FAR_DRIFT:
        return Steps(merge, refit_first=True, publish=True)
    sample_matters = occasion.has_time or min(backlog.spam, backlog.ham) < LARGE_CLASS
    due = drift >= REFIT_DRIFT or (backlog.sample_changed and sample_matters)
    may_wait = occasion.has_time or occasion.caller is Caller.COMMAND
    return Steps(merge, publish=True, refit_and_publish_again=due and may_wait)

import pytest

from spamodds.chunks import chunked
from spamodds.filter.schedule import Backlog, Caller, Occasion, plan

LARGE = Backlog(50_000, 50_000, delta_tokens=0, max_tokens=10**7, changes_since_fit=1, sample_changed=False)
COMMAND, REBUILD = Occasion(Caller.COMMAND), Occasion(Caller.REBUILD)
BUSY_DAEMON = Occasion(Caller.DAEMON, delay_seconds=10, quiet_seconds=0.5)
IDLE_DAEMON = Occasion(Caller.DAEMON, quiet_seconds=0.6)
OVERDUE_DAEMON = Occasion(Caller.DAEMON, delay_seconds=11)
LATE_RUN = Occasion(Caller.LONG_RUN, 31)
REFIT = "publish refit_and_publish_again"


@pytest.mark.parametrize(
    ("occasion", "backlog", "steps"),
    [
        # A long run holds its changes, but not for long if someone waits for them.
        (Occasion(Caller.LONG_RUN, 30), {"delta_tokens": 10**7, "changes_since_fit": 10**5}, ""),
        (LATE_RUN, {}, "publish"),
        (Occasion(Caller.LONG_RUN, 1, has_others_changes=True), {}, ""),
        (Occasion(Caller.LONG_RUN, 1.1, has_others_changes=True), {}, "publish"),
        (Occasion(Caller.LONG_RUN, source_is_slow=True), {}, "publish"),
        # Merging is left to those who have the time, until the delta is three times too large.
        (IDLE_DAEMON, {"delta_tokens": 400_000}, "publish"),
        (IDLE_DAEMON, {"delta_tokens": 400_001}, "merge publish"),
        (OVERDUE_DAEMON, {"delta_tokens": 400_001}, "merge publish"),
        (REBUILD, {"delta_tokens": 400_001}, "merge publish"),
        (BUSY_DAEMON, {"delta_tokens": 1_200_000}, "publish"),
        (BUSY_DAEMON, {"delta_tokens": 1_200_001}, "merge publish"),
        (COMMAND, {"delta_tokens": 400_001, "changes": 100}, "publish"),
        (COMMAND, {"delta_tokens": 400_001, "changes": 101}, "merge publish"),
        (IDLE_DAEMON, {"delta_tokens": 5001, "max_tokens": 100_000}, "merge publish"),
        # Counts go out before the refit, which those in a hurry skip.
        (COMMAND, {"changes_since_fit": 999}, "publish"),
        (COMMAND, {"changes_since_fit": 1000}, REFIT),
        (IDLE_DAEMON, {"changes_since_fit": 1000}, REFIT),
        (BUSY_DAEMON, {"changes_since_fit": 50_000}, "publish"),
        (LATE_RUN, {"changes_since_fit": 50_000}, "publish"),
        # A changed sample makes a command wait only while a class is small.
        (COMMAND, {"sample_changed": True}, "publish"),
        (COMMAND, {"sample_changed": True, "ham": 4999}, REFIT),
        (BUSY_DAEMON, {"sample_changed": True, "ham": 4999}, "publish"),
        (IDLE_DAEMON, {"sample_changed": True}, REFIT),
        (REBUILD, {"sample_changed": True}, REFIT),
        # A calibration for quite different counts is never published, whatever the hurry.
        (BUSY_DAEMON, {"changes_since_fit": 50_001}, "refit_first publish"),
        (LATE_RUN, {"changes_since_fit": 50_001}, "refit_first publish"),
        (REBUILD, {"changes_since_fit": 10**5, "sample_changed": True}, "refit_first publish"),
        (COMMAND, {"spam": 0, "ham": 0, "changes_since_fit": 0}, "publish"),
    ],
)
def test_slow_work_is_left_to_whoever_has_the_time(occasion, backlog, steps):
    planned = plan(occasion, LARGE._replace(**backlog))
    assert [name for name, wanted in planned._asdict().items() if wanted] == steps.split()


def test_a_chunk_ends_at_the_first_limit_that_it_reaches():
    assert [*chunked(range(5), 2)] == [[0, 1], [2, 3], [4]]
    assert [*chunked([1, 9, 1, 1], 3, int, max_bytes=10)] == [[1, 9], [1, 1]]
    assert [*chunked("ab", 9, max_seconds=-1)] == [["a"], ["b"]]
    assert [*chunked([], 2)] == []

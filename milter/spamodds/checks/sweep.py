"""Check that the site learns from more than its users' corrections."""

import time
from collections.abc import Iterator
from itertools import dropwhile

from spamodds.checks.finding import Finding, Level
from spamodds.clock import DAY
from spamodds.filter.history import list_batches
from spamodds.filter.sweep.progress import load_progress
from spamodds.filter.trainer import Trainer
from spamodds.ledger.records import Kind
from spamodds.settings.sweep import SweepSettings

LATE_DAYS, WINDOW_DAYS = 3, 14
SET_UP = "set sweep.roots or sweep.doveadm, and run `spamodds sweep`"
SEE_TIMER = (
    "run `spamodds sweep` and `systemctl enable --now spamodds-sweep.timer`; "
    "`journalctl -u spamodds-sweep` shows earlier runs"
)


def check_sweep(trainer: Trainer, settings: SweepSettings) -> Iterator[Finding]:
    now = time.time()
    recent = list_batches(trainer, since=now - WINDOW_DAYS * DAY)
    # A sweep that finds nothing new leaves no batch, and another host's leaves nothing here.
    times = [batch.ended for batch in recent if batch.kind is Kind.SWEEP]
    times += [seen.last_found for seen in load_progress(trainer.folder).values()]
    days = int((now - max(times, default=0)) / DAY)
    if days < LATE_DAYS:
        yield Finding(Level.OK, "sweep", f"mailboxes were swept in the last {LATE_DAYS} days")
    elif settings.roots or settings.doveadm:
        text = f"no mailbox has been swept for {days} days" if times else "no mailbox has been swept lately"
        yield Finding(Level.WARNING, "sweep", text, SEE_TIMER)
    else:
        # What has happened since the earliest of the recent reports.
        kinds = {*dropwhile(lambda kind: kind is not Kind.REPORT, (batch.kind for batch in reversed(recent)))}
        if kinds and kinds.isdisjoint({Kind.LEARN, Kind.MAILBOX}):
            text = "the filter learns from users' corrections alone, so it makes needless mistakes"
            yield Finding(Level.WARNING, "sweep", text, SET_UP)

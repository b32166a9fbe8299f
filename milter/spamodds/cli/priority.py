"""Long commands run beside the daemon without slowing mail."""

import os
from contextlib import suppress

# Any lower, and a busy host would starve a command that holds the ledger's lock.
NICENESS = 10


def yield_to_mail() -> None:
    with suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, 0, NICENESS)
        # A batch process does not take the CPU from another when it wakes.
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))

"""Spread connections over the workers.

All workers accept on one socket, and the kernel tends to favour one of them. So a worker stops
accepting while another that does accept has clearly fewer connections.
"""

import os
import time

from spamodds.daemon.counters import HEARTBEAT, LOAD, CounterRow, Counters
from spamodds.daemon.milter.libmilter import Libmilter
from spamodds.daemon.process.child import BEAT_SECONDS, WAKE

# How many more connections than another a worker may have.
MARGIN = 8
BUSY_CHECK_SECONDS = 0.01
# A worker whose heartbeat is older may be frozen, so no connection is left to it.
RESPONSIVE_SECONDS = 1.0


class Balancer:
    def __init__(self, libmilter: Libmilter, shared: Counters, own: CounterRow) -> None:
        self._libmilter = libmilter
        self._loads, self._heartbeats = shared.column(LOAD), shared.column(HEARTBEAT)
        self._own = own.cells
        self._accepting = True
        self._busy = False

    def on_open(self, connections: int) -> None:
        """For libmilter's threads: have the main thread call `adjust` now, if it is needed."""
        if connections > MARGIN and not self._busy:
            os.kill(os.getpid(), WAKE)

    def adjust(self, connections: int) -> float:
        """Pause or resume accepting, and return the seconds until the next call."""
        load = connections + 1
        self._own[LOAD] = load * self._accepting
        self._busy = connections > MARGIN
        accepting = not (self._busy and self._has_worker_below(load - MARGIN))
        if accepting != self._accepting:
            self._accepting, self._own[LOAD] = accepting, load * accepting
            (self._libmilter.resume if accepting else self._libmilter.pause)()
        return BUSY_CHECK_SECONDS if self._busy else BEAT_SECONDS

    def stop(self) -> None:
        self._own[LOAD] = 0
        self._libmilter.stop_accepting()

    def _has_worker_below(self, limit: int) -> bool:
        recent = time.monotonic() - RESPONSIVE_SECONDS
        # Row 0 is the master's. The others are handed out in order, so the first unused one ends the search.
        for load, heartbeat in zip(self._loads[1:], self._heartbeats[1:], strict=True):
            if not heartbeat:
                break
            if 0 < load < limit and heartbeat > recent:
                return True
        return False

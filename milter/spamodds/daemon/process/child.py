"""A forked process of the daemon, with its heartbeat and the master's signals to it."""

import ctypes
import os
import signal
import threading
import time
from collections.abc import Callable
from typing import NoReturn

from spamodds.daemon import counters
from spamodds.daemon.log import describe, flush_log, warn

# After a reload: take no new work, but serve open connections for as long as they last.
RETIRE = signal.SIGUSR1
STOP = signal.SIGUSR2
# From a process's other threads, to end a wait in `listen`.
WAKE = signal.SIGURG
SIGNALS = {RETIRE, STOP, WAKE}
BEAT_SECONDS = 0.25
PR_SET_PDEATHSIG = 1


class Child:
    def __init__(self, shared: counters.CounterRow) -> None:
        self.counters = shared
        self.stopping = threading.Event()
        self.stop_requested = False

    def beat(self, alive_at: float) -> None:
        self.counters.cells[counters.HEARTBEAT] = alive_at
        flush_log()

    def listen(self, seconds: float) -> None:
        """Wait this long for a signal from the master."""
        if (received := signal.sigtimedwait(SIGNALS, seconds)) and received.si_signo != WAKE:
            self.stop_requested |= received.si_signo == STOP
            self.stopping.set()

    def beat_in_background(self, alive_at: Callable[[], float] = time.monotonic) -> None:
        """Beat and listen on a thread, leaving this one to the work."""

        def forever() -> NoReturn:
            while True:
                self.beat(alive_at())
                self.listen(BEAT_SECONDS)

        threading.Thread(target=forever, daemon=True).start()


def fork(name: str, work: Callable[[Child], None], shared: counters.CounterRow) -> int:
    """The caller must have RETIRE and STOP blocked."""
    master = os.getpid()
    if pid := os.fork():
        return pid
    status = os.EX_SOFTWARE
    try:
        die_with(master)
        # A terminal or a service manager may signal the whole group, but only the master is to act.
        # libmilter would drop the mail in flight, and never sees a signal that this thread ignores.
        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_SETMASK, SIGNALS)
        work(Child(shared))
        status = os.EX_OK
    except BaseException as error:
        warn(f"{name} failed: {describe(error)}")
    finally:
        os._exit(status)


def die_with(master: int) -> None:
    """Have the kernel kill this process when the master dies, even if it hangs by then."""
    prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != master:
        os._exit(os.EX_OK)


def prctl(option: int, value: int) -> None:
    ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value))

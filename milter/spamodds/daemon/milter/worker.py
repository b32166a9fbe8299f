"""A milter worker: serve until told to stop, then finish what is open."""

import contextlib
import ctypes
import os
import time

from spamodds.daemon.counters import Counters
from spamodds.daemon.milter.balancer import Balancer
from spamodds.daemon.milter.libmilter import Libmilter
from spamodds.daemon.milter.reinjection import Reinjections
from spamodds.daemon.milter.session import Sessions
from spamodds.daemon.pipeline import Pipeline
from spamodds.daemon.process.child import Child, prctl
from spamodds.daemon.transaction import Transaction
from spamodds.policy.decision import Envelope
from spamodds.settings.schema import Settings

# A mail server says nothing between an SMTP client's greeting and its DATA, and defers that
# client's mail if we hang up. So even a stop waits this long for connections that look idle.
QUIET_SECONDS = 5.0
POLL_SECONDS = 0.05
PR_SET_TIMERSLACK = 29
TIMER_SLACK_NANOSECONDS = 10_000_000
M_ARENA_MAX = -8
WARM_UP = b"From: a@example.org\nContent-Type: text/html\n\n<a href='http://example.org/'>example</a>\n"


def work(
    settings: Settings,
    libmilter: Libmilter,
    reinjections: Reinjections,
    shared: Counters,
    index: int,
    child: Child,
) -> None:
    tune_process(index)
    pipeline = Pipeline(settings, child.counters)
    # Map the model and load what is loaded on first use, before any mail has to wait for it.
    sample = Transaction(Envelope())
    sample.feed(WARM_UP)
    pipeline.process(sample, "startup", is_probe=True)
    balancer = Balancer(libmilter, shared, child.counters)
    sessions = Sessions(pipeline, reinjections, balancer.on_open)
    child.listen(0)
    if child.stopping.is_set():
        return
    listener = libmilter.start(sessions)
    while listener.is_alive() and not child.stopping.is_set():
        child.beat(pipeline.responsive_at())
        child.listen(balancer.adjust(len(sessions.open)))
    if listener.is_alive():
        balancer.stop()
        drain(sessions, pipeline, child)


def tune_process(index: int) -> None:
    """Prepare the process for libmilter's threads, before they start."""
    # Passing the interpreter lock between cores costs more than scoring, so stay on one.
    cpus = sorted(os.sched_getaffinity(0))
    with contextlib.suppress(OSError):
        # The offset spreads daemons that have fewer workers than the machine has CPUs.
        os.sched_setaffinity(0, {cpus[(os.getppid() + index) % len(cpus)]})
    # libmilter waits for each command with a 1 ms timeout. Unless that may run late, each wait
    # reprograms the CPU's timer, which is slow in a virtual machine. Arriving data is not delayed.
    prctl(PR_SET_TIMERSLACK, TIMER_SLACK_NANOSECONDS)
    # The threads take turns anyway, and with a heap for each, glibc would keep every one's peak.
    with contextlib.suppress(AttributeError):
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)


def drain(sessions: Sessions, pipeline: Pipeline, child: Child) -> None:
    busy_at = time.monotonic()
    while True:
        child.beat(pipeline.responsive_at())
        # Waiting first lets a connection that was just accepted make itself known.
        child.listen(POLL_SECONDS * (1 if sessions.open else 4))
        if not child.stop_requested or sessions.any_in_message():
            busy_at = time.monotonic()
        if not sessions.open or time.monotonic() - busy_at > QUIET_SECONDS:
            return

"""The master process: it opens the sockets, forks the others, and answers signals. It reads no mail."""

import contextlib
import gc
import os
import resource
import signal
import socket
import time
from collections.abc import Callable
from functools import partial

from spamodds.daemon.counters import Counters
from spamodds.daemon.log import describe, flush_log, log, unblock_log, warn
from spamodds.daemon.milter import worker
from spamodds.daemon.milter.libmilter import Libmilter
from spamodds.daemon.milter.reinjection import Reinjections
from spamodds.daemon.pipeline import Pipeline
from spamodds.daemon.process import follower, listeners, systemd
from spamodds.daemon.process.child import RETIRE, STOP, Child
from spamodds.daemon.process.supervisor import Job, Supervisor
from spamodds.decisions.bursts import Bursts
from spamodds.decisions.kept.space import KeptSpace
from spamodds.decisions.records import Records
from spamodds.errors import SpamoddsError
from spamodds.settings.schema import Settings
from spamodds.settings.sockets import parse_socket, spell_socket
from spamodds.state import StateFolder

SIGNALS = {signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGCHLD}
TICK_SECONDS = 0.25
STARTING_TICK_SECONDS = 0.01
EXPIRY_SECONDS = 60
# As long as an SMTP session can last, and longer than any rebuild.
LONG_SECONDS = 3600.0
# Killing these loses nothing.
BRIEF_SECONDS = 2.0

Work = Callable[[Child], None]


def serve(settings: Settings, read_settings: Callable[[], Settings]) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, {*SIGNALS, RETIRE, STOP})
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    unblock_log()
    inherited = systemd.activated_sockets()
    try:
        StateFolder(settings.state).create()
        with contextlib.ExitStack() as stack:
            Master(settings, read_settings, open_sockets(settings, inherited, stack)).run()
    except Exception:
        systemd.disconnect_waiting_clients(inherited)
        raise


def open_sockets(
    settings: Settings, inherited: dict[str, socket.socket], stack: contextlib.ExitStack
) -> dict[str, socket.socket]:
    sockets = {name: listeners.prepare(each) for name, each in inherited.items()}
    milter, spamd, metrics = settings.milter, settings.spamd, settings.metrics
    for name, wanted in (("milter", milter.socket), ("spamd", spamd.socket)):
        if wanted and name in sockets and parse_socket(wanted) != listeners.address_of(sockets[name]):
            warn(f"{name}.socket is ignored, since systemd passed that socket; move it with `systemctl edit`")
    if "milter" not in sockets:
        address = listeners.configured_address(settings)
        sockets["milter"] = stack.enter_context(listeners.listening(address, milter.mode, milter.group))
    if "spamd" not in sockets and spamd.socket:
        address = parse_socket(spamd.socket)
        sockets["spamd"] = stack.enter_context(listeners.listening(address, spamd.mode, spamd.group))
    if metrics.port:
        sockets["metrics"] = stack.enter_context(listeners.listening((metrics.address, metrics.port)))
    return sockets


def socket_settings(settings: Settings) -> list[object]:
    sections = (settings.milter, settings.spamd)
    return [settings.metrics, *((each.socket, each.mode, each.group) for each in sections)]


class Master:
    def __init__(
        self, settings: Settings, read_settings: Callable[[], Settings], sockets: dict[str, socket.socket]
    ) -> None:
        self._settings = self._first_settings = settings
        self._read_settings = read_settings
        self._sockets = sockets
        self._libmilter = Libmilter(sockets["milter"], StateFolder(settings.state).path)
        self._reinjections = Reinjections(StateFolder(settings.state))
        self._counters = Counters()
        self._supervisor = Supervisor(self._counters)

    def run(self) -> None:
        announcement, expiry_due = self._start("ready"), 0.0
        while True:
            received = signal.sigtimedwait(SIGNALS, STARTING_TICK_SECONDS if announcement else TICK_SECONDS)
            if received and received.si_signo in (signal.SIGINT, signal.SIGTERM):
                break
            if received and received.si_signo == signal.SIGHUP:
                announcement, expiry_due = self._reload() or announcement, 0.0
            self._supervisor.supervise()
            if time.monotonic() >= expiry_due:
                expiry_due = time.monotonic() + EXPIRY_SECONDS
                self._expire_records()
                self._expire_kept_mail()
            if announcement and self._supervisor.is_ready:
                systemd.notify(f"READY=1\nSTATUS={announcement}")
                log(announcement)
                announcement = ""
            systemd.notify("WATCHDOG=1")
            flush_log()
        self._stop()

    def _start(self, occasion: str) -> str:
        """Start the child processes, and return what to announce once they are ready."""
        settings = self._settings
        count = settings.milter.workers or len(os.sched_getaffinity(0))
        hung = settings.milter.hung_seconds
        serve_milter = partial(worker.work, settings, self._libmilter, self._reinjections, self._counters)
        jobs = [
            *(
                self._job(f"worker {at + 1}", "milter", partial(serve_milter, at), hung)
                for at in range(count)
            ),
            self._job("follower", None, partial(follower.follow, settings), LONG_SECONDS, BRIEF_SECONDS),
        ]
        if "spamd" in self._sockets:
            jobs.append(self._job("spamd server", "spamd", self._serve_spamd, hung))
        if "metrics" in self._sockets:
            jobs.append(self._job("metrics server", "metrics", self._serve_metrics, hung, BRIEF_SECONDS))
        jobs.append(self._job("indexer", None, self._index, LONG_SECONDS, BRIEF_SECONDS))
        addresses = {name: listeners.address_of(each) for name, each in self._sockets.items()}
        try:
            listeners.publish_address(settings, addresses["milter"])
        except (OSError, SpamoddsError) as error:
            warn(f"cannot save the socket's address, so `spamodds check` may need --socket: {error}")
        # The collector would write to every object, and so unshare the children's memory.
        gc.freeze()
        self._supervisor.replace_jobs(jobs)
        places = ", ".join(f"{name} on {spell_socket(address)}" for name, address in addresses.items())
        return f"{occasion}: {places}, workers={count}{', shadow mode' if settings.policy.shadow else ''}"

    def _reload(self) -> str:
        try:
            self._settings = self._read_settings()
        except Exception as error:
            warn(f"reload failed, so the old settings stay in force: {describe(error)}")
            return ""
        systemd.notify(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")
        if socket_settings(self._settings) != socket_settings(self._first_settings):
            warn("changes to sockets or the metrics port take effect only after a restart")
        return self._start("reloaded")

    def _stop(self) -> None:
        systemd.notify("STOPPING=1")
        self._supervisor.stop(self._settings.milter.stop_seconds)
        for listener in self._sockets.values():
            listener.close()
        log("stopping: finishing the mail in flight")
        while not self._supervisor.is_empty:
            received = signal.sigtimedwait(SIGNALS, TICK_SECONDS)
            if received and received.si_signo == signal.SIGINT:
                self._supervisor.stop(0)
            self._supervisor.supervise()
        log("stopped")

    def _expire_records(self) -> None:
        try:
            Records(self._settings).expire()
            Bursts(StateFolder(self._settings.state)).expire(keep_bursts=self._settings.defers_bursts)
        except OSError as error:
            warn(f"cannot expire decision records: {error}")

    def _expire_kept_mail(self) -> None:
        try:
            KeptSpace(self._settings).expire()
        except (OSError, SpamoddsError) as error:
            warn(f"cannot expire kept mail: {error}")

    def _job(
        self, name: str, needed: str | None, work: Work, hung: float, exit_seconds: float = LONG_SECONDS
    ) -> Job:
        """The work, in a process that has closed every socket but the one it needs."""

        def run(child: Child) -> None:
            for other in self._sockets.keys() - {needed}:
                self._sockets[other].close()
            work(child)

        return Job(name, run, hung, exit_seconds)

    def _index(self, child: Child) -> None:
        # Mail need not wait for its imports.
        child.beat(time.monotonic())
        from spamodds.daemon.process.indexer import index

        index(self._settings, child)

    def _serve_spamd(self, child: Child) -> None:
        from spamodds.daemon.spamd.server import serve

        pipeline = Pipeline(self._settings, child.counters)
        child.beat_in_background(pipeline.responsive_at)
        serve(self._sockets["spamd"], pipeline, child.stopping)

    def _serve_metrics(self, child: Child) -> None:
        from spamodds.daemon.metrics import serve

        child.beat_in_background()
        serve(self._sockets["metrics"], self._settings, self._counters, child.stopping)

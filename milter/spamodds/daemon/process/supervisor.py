"""Keep one process running for each job: replace those that die or hang, and end those that are retired."""

import math
import os
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass

from spamodds.daemon import counters
from spamodds.daemon.log import warn
from spamodds.daemon.process import child

# A job whose process keeps dying is restarted no faster than this.
RESPAWN_SECONDS = 1.0
# Loading a large model on a busy machine is slow, but is not hanging.
STARTUP_SECONDS = 60.0
MASTER_ROW = 0


@dataclass(eq=False)
class Job:
    name: str
    work: Callable[[child.Child], None]
    # How long it may go without a heartbeat, and how long it may take to exit.
    hung_seconds: float
    exit_seconds: float
    started_at: float = -math.inf


@dataclass
class Process:
    job: Job
    row: int
    started_at: float
    deadline: float = math.inf
    killed: bool = False


class Supervisor:
    def __init__(self, shared: counters.Counters) -> None:
        self._counters = shared
        self._jobs: list[Job] = []
        self._processes: dict[int, Process] = {}

    @property
    def is_empty(self) -> bool:
        return not self._processes

    @property
    def is_ready(self) -> bool:
        """Whether every job has a process that has begun its work."""
        beating = {process.job for process in self._processes.values() if self._heartbeat(process)}
        return beating.issuperset(self._jobs)

    def replace_jobs(self, jobs: list[Job]) -> None:
        """Retire the present processes, and start one for each of these jobs."""
        self._ask_to_exit(child.RETIRE, math.inf)
        self._jobs = jobs
        self.supervise()

    def stop(self, seconds: float) -> None:
        self._jobs = []
        self._ask_to_exit(child.STOP, seconds)

    def supervise(self) -> None:
        self._reap()
        now = time.monotonic()
        for pid, process in self._processes.items():
            if not process.killed and (now > process.deadline or self._is_hung(process, now)):
                if now <= process.deadline:
                    warn(f"{process.job.name} (process {pid}) hangs, so it is killed")
                os.kill(pid, signal.SIGKILL)
                process.killed = True
        running = {process.job for process in self._processes.values() if not process.killed}
        for job in self._jobs:
            if job not in running and now - job.started_at >= RESPAWN_SECONDS:
                self._start(job, now)

    def _ask_to_exit(self, number: signal.Signals, seconds: float) -> None:
        now = time.monotonic()
        for pid, process in self._processes.items():
            process.deadline = min(process.deadline, now + min(seconds, process.job.exit_seconds))
            os.kill(pid, number)

    def _heartbeat(self, process: Process) -> float:
        return self._counters.row(process.row).cells[counters.HEARTBEAT]

    def _is_hung(self, process: Process, now: float) -> bool:
        return (
            now
            > (self._heartbeat(process) or process.started_at + STARTUP_SECONDS) + process.job.hung_seconds
        )

    def _reap(self) -> None:
        for pid in list(self._processes):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended and (job := self._processes.pop(pid).job) in self._jobs:
                code = os.waitstatus_to_exitcode(status)
                cause = f"signal {-code}" if code < 0 else f"status {code}"
                warn(f"{job.name} (process {pid}) ended with {cause}, and is replaced")
                self._counters.row(MASTER_ROW).add(counters.REPLACED)

    def _start(self, job: Job, now: float) -> None:
        job.started_at = now
        taken = {MASTER_ROW, *(process.row for process in self._processes.values())}
        try:
            row = min(set(range(counters.ROWS)) - taken)
            shared = self._counters.row(row)
            shared.cells[counters.HEARTBEAT] = shared.cells[counters.LOAD] = 0.0
            self._processes[child.fork(job.name, job.work, shared)] = Process(job, row, now)
        except (OSError, ValueError) as error:
            warn(f"cannot start {job.name}: {error if isinstance(error, OSError) else 'too many processes'}")

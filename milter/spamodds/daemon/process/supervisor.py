"""Keep one living process in every role: replace the dead and the hung, and see off the retired."""

import math
import os
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass

from spamodds.daemon import counters
from spamodds.daemon.log import warn
from spamodds.daemon.process import child

# A role whose process keeps dying is refilled no faster than this.
RESPAWN_SECONDS = 1.0
# Loading a large model on a busy machine is slow, but is not hanging.
STARTUP_SECONDS = 60.0
MASTER_ROW = 0


@dataclass(eq=False)
class Role:
    name: str
    work: Callable[[child.Child], None]
    # How long it may go without a heartbeat, and how long it may take to leave.
    hung_seconds: float
    leave_seconds: float
    filled_at: float = -math.inf


@dataclass
class Process:
    role: Role
    row: int
    born: float
    deadline: float = math.inf
    killed: bool = False


class Supervisor:
    def __init__(self, shared: counters.Counters) -> None:
        self._counters = shared
        self._roles: list[Role] = []
        self._processes: dict[int, Process] = {}

    @property
    def is_empty(self) -> bool:
        return not self._processes

    @property
    def is_ready(self) -> bool:
        """Whether every role has a process that has begun its work."""
        beating = {process.role for process in self._processes.values() if self._heartbeat(process)}
        return beating.issuperset(self._roles)

    def staff(self, roles: list[Role]) -> None:
        """Retire the present processes, and fill these roles."""
        self._dismiss(child.RETIRE, math.inf)
        self._roles = roles
        self.tend()

    def stop(self, seconds: float) -> None:
        self._roles = []
        self._dismiss(child.STOP, seconds)

    def tend(self) -> None:
        self._reap()
        now = time.monotonic()
        for pid, process in self._processes.items():
            if not process.killed and (now > process.deadline or self._is_hung(process, now)):
                if now <= process.deadline:
                    warn(f"{process.role.name} (process {pid}) hangs, and is killed")
                os.kill(pid, signal.SIGKILL)
                process.killed = True
        filled = {process.role for process in self._processes.values() if not process.killed}
        for role in self._roles:
            if role not in filled and now - role.filled_at >= RESPAWN_SECONDS:
                self._fill(role, now)

    def _dismiss(self, word: signal.Signals, seconds: float) -> None:
        now = time.monotonic()
        for pid, process in self._processes.items():
            process.deadline = min(process.deadline, now + min(seconds, process.role.leave_seconds))
            os.kill(pid, word)

    def _heartbeat(self, process: Process) -> float:
        return self._counters.row(process.row).cells[counters.HEARTBEAT]

    def _is_hung(self, process: Process, now: float) -> bool:
        return now > (self._heartbeat(process) or process.born + STARTUP_SECONDS) + process.role.hung_seconds

    def _reap(self) -> None:
        for pid in list(self._processes):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended and (role := self._processes.pop(pid).role) in self._roles:
                code = os.waitstatus_to_exitcode(status)
                cause = f"signal {-code}" if code < 0 else f"status {code}"
                warn(f"{role.name} (process {pid}) ended with {cause}, and is replaced")
                self._counters.row(MASTER_ROW).add(counters.REPLACED)

    def _fill(self, role: Role, now: float) -> None:
        role.filled_at = now
        taken = {MASTER_ROW, *(process.row for process in self._processes.values())}
        try:
            row = min(set(range(counters.ROWS)) - taken)
            shared = self._counters.row(row)
            shared.cells[counters.HEARTBEAT] = shared.cells[counters.LOAD] = 0.0
            self._processes[child.fork(role.name, role.work, shared)] = Process(role, row, now)
        except (OSError, ValueError) as error:
            warn(f"cannot start {role.name}: {error if isinstance(error, OSError) else 'too many processes'}")

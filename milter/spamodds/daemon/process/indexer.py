"""The process that copies decision records into the index, so that no worker ever waits for that."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass

from spamodds.clock import HOUR
from spamodds.daemon.log import describe, log, warn
from spamodds.daemon.process.child import Child
from spamodds.decisions.corrections import save_corrections
from spamodds.decisions.index.erasure import apply_requests, drop_finished_requests
from spamodds.decisions.index.host import HostIndexes
from spamodds.decisions.records import file_name
from spamodds.settings.schema import Settings
from spamodds.state import StateFolder

# Lower still, and a search could wait long for an indexer that holds the lock but gets no CPU.
NICENESS = 10
INTERVAL_SECONDS = 0.4
# After this much work a search gets its turn at the index, and the master is heard.
SLICE_SECONDS, PAUSE_SECONDS = 0.1, 0.02


@dataclass
class PeriodicTask:
    """`work` gets the time at which to pause, and returns whether it has finished."""

    name: str
    work: Callable[[float], bool]
    seconds: float
    on_new_records: bool = False
    due: float = 0.0
    trouble: str = ""

    def run(self, has_new_records: bool) -> None:
        if time.monotonic() < self.due and not (has_new_records and self.on_new_records and not self.trouble):
            return
        try:
            is_done = self.work(time.monotonic() + SLICE_SECONDS)
        except Exception as error:
            is_done = True
            if describe(error) != self.trouble:
                self.trouble = describe(error)
                warn(f"cannot {self.name}, but mail is not affected: {self.trouble}")
        else:
            if self.trouble:
                self.trouble = ""
                log(f"can {self.name} again")
        self.due = time.monotonic() + self.seconds * is_done


def index(settings: Settings, child: Child) -> None:
    os.nice(NICENESS)

    def expire_own(pause_at: float) -> bool:
        with indexes.repairing():
            return not indexes.has_own or indexes.own.expire(pause_at)
        return True

    def share(pause_at: float) -> bool:
        indexes.join()
        if count := apply_requests(indexes):
            log(f"erased records and kept mail as another host asked: requests={count}")
        return indexes.fill_shared(0, pause_at)

    def expire_shared(pause_at: float) -> bool:
        drop_finished_requests(indexes)
        return not indexes.shared or indexes.shared.expire(pause_at)

    tasks = [
        PeriodicTask(
            "index decisions", lambda pause_at: indexes.fill_own(0, pause_at), 10, on_new_records=True
        ),
        PeriodicTask("expire indexed decisions", expire_own, 60),
        PeriodicTask(
            "total corrections", lambda _: save_corrections(indexes), HOUR, due=time.monotonic() + 60
        ),
    ]
    if settings.ledger:
        tasks.append(PeriodicTask("share decisions", share, 2, on_new_records=True))
        tasks.append(PeriodicTask("expire shared decisions", expire_shared, 60))
    with HostIndexes(settings) as indexes:
        sizes = None
        while not child.stopping.is_set():
            child.beat(time.monotonic())
            before, sizes = sizes, _latest_sizes(indexes.state)
            for task in tasks:
                task.run(sizes != before)
            is_behind = any(task.due <= time.monotonic() for task in tasks)
            child.listen(PAUSE_SECONDS if is_behind else INTERVAL_SECONDS)


def _latest_sizes(state: StateFolder) -> list[int]:
    """Of the files that workers may be writing to."""

    def size(moment: float) -> int:
        try:
            return (state.path / file_name(moment)).lstat().st_size
        except OSError:
            return 0

    return [size(time.time()), size(time.time() - HOUR)]

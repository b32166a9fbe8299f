"""Sweep growing mailboxes again and again, and hold the ledger and the model to them afterwards."""

import contextlib
import itertools
import os
import random
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from spamodds.clock import DAY
from spamodds.filter.maintenance import rebuild
from spamodds.label import Label
from spamodds.mail.identity import identity
from spamodds.mail.mime import parse
from testkit.basics import wait_for
from testkit.ledger import Host, learned_messages
from testkit.sample import HAM, SPAM, numbered
from testkit.spamodds import Spamodds

USERS = ("ann", "bob", "eve")
NEW_PER_FOLDER = 5
# Answered mail, and spam in Junk, are always learned. So a sweep may leave none of these out.
FOLDERS = [(Label.HAM, HAM, "", "RS"), (Label.SPAM, SPAM, ".Junk", "")]
# Apart from the numbers of the load's reports.
FIRST_NUMBER = 1_000_000


@dataclass
class SweepAccount:
    sweeps: int = 0
    # Ended by a fault.
    cut_short: int = 0
    harm: list[str] = field(default_factory=list)


class Sweeps:
    """`program` is `spamodds` with the options that name the daemon's settings and state."""

    def __init__(self, daemon: Spamodds, program: list[str | Path]) -> None:
        self._root = daemon.folder / "vmail"
        self._command = [*program, "sweep", self._root]
        self._folder = daemon.folder
        self._numbers = itertools.count(FIRST_NUMBER)
        self._labels: dict[bytes, Label] = {}
        self._random = random.Random(1)
        self._done = threading.Event()
        # The sweep that has listed the mailboxes and not yet ended.
        self._learning: subprocess.Popen[str] | None = None
        # How long the last complete sweep took to learn.
        self._seconds = 0.0
        # The exit statuses that a fault explains: now, and at any time during this sweep.
        self._expected: set[int] = set()
        self._excused: set[int] = set()
        self.tally = SweepAccount()

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        def repeat() -> None:
            while not self._done.is_set():
                self._deliver()
                self._sweep()

        with ThreadPoolExecutor(1) as pool:
            task = pool.submit(repeat)
            try:
                yield
            except BaseException:
                # The failure may be a sweep that hangs.
                self._done.set()
                self.kill(self._latest)
                raise
            self._done.set()
            task.result()

    def await_completion(self) -> None:
        before = self.tally.sweeps
        wait_for(lambda: self.tally.sweeps > before, "a whole sweep", 60, lambda: "\n".join(self.tally.harm))

    def midway(self) -> subprocess.Popen[str]:
        """A sweep at a random moment of its learning. It may just have ended."""
        earlier = self._learning
        sweep = wait_for(lambda: self._learning is not earlier and self._learning, "a sweep to begin", 60)
        time.sleep(self._random.uniform(0, self._seconds))
        return sweep

    def kill(self, sweep: subprocess.Popen[str]) -> bool:
        """False if it had ended."""
        with self.expecting(-signal.SIGKILL):
            sweep.kill()
            return sweep.wait() == -signal.SIGKILL

    @contextlib.contextmanager
    def expecting(self, status: int) -> Iterator[None]:
        """A sweep that runs at any time during this block may end with that status."""
        self._expected.add(status)
        self._excused.add(status)
        yield
        self._expected.remove(status)

    def _deliver(self) -> None:
        settled = int(time.time() - 5 * DAY)
        for user, (label, sample, folder, flags) in itertools.product(USERS, FOLDERS):
            (cur := self._root / user / "Maildir" / folder / "cur").mkdir(parents=True, exist_ok=True)
            for number in itertools.islice(self._numbers, NEW_PER_FOLDER):
                message = numbered(self._random.choice(sample), number)
                (cur / f"{settled}.M{number}.mx:2,{flags}").write_bytes(message)
                self._labels[identity(parse(message))] = label

    def _mailboxes(self) -> set[tuple[Path, int]]:
        """Any write, rename or change of mode renews a ctime."""
        return {(path, path.lstat().st_ctime_ns) for path in self._root.rglob("*")}

    def _sweep(self) -> None:
        before = self._mailboxes()
        self._excused.intersection_update(self._expected)
        with subprocess.Popen(
            self._command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as sweep:
            self._latest = sweep
            plan = sweep.stdout.readline()
            self._learning, started = sweep, time.monotonic()
            output = plan + sweep.stdout.read()
        self._learning = None
        if sweep.returncode == os.EX_OK:
            self.tally.sweeps += 1
            self._seconds = time.monotonic() - started
        elif sweep.returncode in self._excused and "Traceback" not in output:
            self.tally.cut_short += 1
        else:
            self.tally.harm.append(f"a sweep failed with status {sweep.returncode}: {output}")
        if changed := before ^ self._mailboxes():
            self.tally.harm.append(f"a sweep changed {min(changed)[0]}")

    def account(self, state: Path) -> SweepAccount:
        """Call this with the daemon stopped, so that it cannot repair what the sweeps left."""
        self._sweep()
        copy = Host(self._folder / "copy")
        shutil.copytree(state, copy.state, ignore=shutil.ignore_patterns("kept", "*.sock"))
        with copy.trainer as trainer:
            learned = {known_as: label for known_as, _, label in learned_messages(trainer)}
            if missed := self._labels.items() - learned.items():
                self.tally.harm.append(f"the sweeps left out {len(missed)} messages")
            model = copy.counts(), copy.model().users
            rebuild(trainer)
            if model != (copy.counts(), copy.model().users):
                self.tally.harm.append("the model differs from a rebuild")
        return self.tally

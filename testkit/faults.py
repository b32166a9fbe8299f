"""Faults to inject into a daemon under load, behind a real Postfix."""

import contextlib
import os
import random
import signal
import socket
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from spamodds.daemon.milter.client import MilterClient
from spamodds.model.files import BASE, DELTA, ModelFiles
from spamodds.state import StateFolder
from testkit.basics import connect, listening, wait_for
from testkit.host import mail_host
from testkit.load import STRICT, Account, Load
from testkit.postfix import MILTER_SOCKET, Postfix
from testkit.sample import SPAM
from testkit.sites import Site, behind_postfix, maildirs, spamd_door
from testkit.spamc import SPAMD_SOCKET, report
from testkit.tokens import TOKENIZER

WORKERS = 2
SETTINGS = {
    "overrides": {f"{STRICT}@example.test": {"reject": 2.2}},
    "milter": {"workers": WORKERS, "hung_seconds": 2},
    "learning": {"max_reports_per_day": 1_000_000},
}
# The state folder is a small disk of its own.
DISK_MEGABYTES = 64


class Victim:
    """Each public method is a fault, and returns once the daemon has noticed it."""

    def __init__(self, site: Site, start: Callable[[], None]) -> None:
        self._site = site
        self._host = site.mta.host
        self._daemon = site.spamodds
        self._start = start
        self._state = self._host.path(self._daemon.state)
        self._filler = self._state / "filler"
        self._random = random.Random(1)
        self._damages = 0

    def kill_worker(self) -> None:
        with self._logging("is replaced"):
            os.kill(self._worker(), signal.SIGKILL)

    def kill_children(self) -> None:
        """The follower and the spamd server too."""
        with self._logging("is replaced", times=len(children := self._all_children())):
            for child in children:
                os.kill(child, signal.SIGKILL)

    def kill_master(self) -> None:
        self._daemon.stop(signal.SIGKILL)
        sockets = [self._host.path(MILTER_SOCKET), self._host.path(SPAMD_SOCKET)]
        wait_for(lambda: not any(map(listening, sockets)), "the orphans to let go of the sockets", 5)
        self._start()

    def hang_worker(self) -> None:
        with self._logging("hangs, so it is killed"):
            os.kill(self._worker(), signal.SIGSTOP)

    def reload(self) -> None:
        self._daemon.reload()

    def restart(self) -> None:
        self._daemon.stop()
        self._start()

    def damage_model(self) -> None:
        """In turn, each file is overwritten in part, cut short and removed."""
        path = self._state / (BASE, DELTA)[self._damages // 3 % 2]
        if self._damages % 3 == 2:
            path.unlink()
        else:
            with path.open("r+b") as file:
                file.seek(size := path.stat().st_size // 4)
                file.truncate() if self._damages % 3 else file.write(self._random.randbytes(2 * size))
        self._damages += 1
        # A sweep or the console may rebuild it before the daemon does.
        files = ModelFiles(StateFolder(self._state), TOKENIZER.version)
        wait_for(files.published, "a new model", 60, self._daemon.log)

    def fill_disk(self) -> None:
        # A worker warns once a minute at most, so new ones are needed to hear it again.
        self._daemon.reload()
        with self._logging("cannot record decisions"):
            self._fill()
        time.sleep(1)
        self._filler.unlink()

    def misbehave(self) -> None:
        """Peers on both sockets stall, vanish in mid-message and send nonsense."""
        milter, spamd = self._host.path(MILTER_SOCKET), self._host.path(SPAMD_SOCKET)
        with contextlib.ExitStack() as stalled:
            for _ in range(25):
                client = stalled.enter_context(MilterClient(str(milter)))
                client.begin("sender@example.org", ["user@example.test"])
                client.send(SPAM[1])
                client.flush()
                stalled.enter_context(connect(spamd)).sendall(report(SPAM[1], "ham")[:300])
                for address in (milter, spamd):
                    with connect(address) as link:
                        link.sendall(self._random.randbytes(200))
            time.sleep(0.5)

    def _fill(self) -> None:
        with contextlib.suppress(OSError), self._filler.open("ab", buffering=0) as file:
            while True:
                file.write(bytes(1 << 20))

    def _all_children(self) -> list[int]:
        return wait_for(lambda: len(found := self._daemon.children()) == WORKERS + 3 and found, "every role")

    def _worker(self) -> int:
        """Only the workers hold the milter's socket."""
        table = [line.split() for line in Path("/proc/net/unix").read_text().splitlines()]
        inodes = {f"socket:[{row[6]}]" for row in table if row[-1].endswith(MILTER_SOCKET)}

        def holds_it(pid: int) -> bool:
            return any(
                os.path.realpath(fd).rpartition("/")[2] in inodes for fd in Path(f"/proc/{pid}/fd").iterdir()
            )

        return self._random.choice([pid for pid in self._all_children() if holds_it(pid)])

    @contextlib.contextmanager
    def _logging(self, words: str, times: int = 1) -> Iterator[None]:
        """The fault must be one that the daemon notices."""
        goal = self._daemon.log().count(words) + times
        yield
        wait_for(
            lambda: self._daemon.log().count(words) >= goal, f"the log to say {words!r}", log=self._daemon.log
        )


FAULTS: dict[str, Callable[[Victim], None]] = {
    "kill-worker": Victim.kill_worker,
    "kill-children": Victim.kill_children,
    "kill-master": Victim.kill_master,
    "hung-worker": Victim.hang_worker,
    "reload": Victim.reload,
    "restart": Victim.restart,
    "damaged-model": Victim.damage_model,
    "full-disk": Victim.fill_disk,
    "bad-peers": Victim.misbehave,
}
NEVER_DEFERRING = ("reload", "restart", "full-disk", "bad-peers")


@contextlib.contextmanager
def activation(site: Site) -> Iterator[Callable[[], None]]:
    """Hold both sockets across restarts and pass them in, as systemd does."""
    with socket.socket(socket.AF_UNIX) as milter, socket.socket(socket.AF_UNIX) as spamd:
        for listener, inside in ((milter, MILTER_SOCKET), (spamd, SPAMD_SOCKET)):
            listener.bind(str(path := site.mta.host.path(inside)))
            listener.listen(4096)
            path.chmod(0o660)
        site.mta.host.run("chgrp", "postfix", MILTER_SOCKET)
        numbers = milter.fileno(), spamd.fileno()
        script = 'LISTEN_PID=$$ LISTEN_FDS=2 LISTEN_FDNAMES=milter:spamd exec "$@" 3<&{}- 4<&{}-'.format(
            *numbers
        )
        yield lambda: site.spamodds.start(wrapper=["bash", "-c", script, "activate"], pass_fds=numbers)


@contextlib.contextmanager
def faulty_site(
    *, activated: bool, megabytes: int = DISK_MEGABYTES
) -> Iterator[tuple[Site, Callable[[], None]]]:
    """A site whose daemon is not yet started, and the way to start it."""
    with mail_host("postfix") as host, contextlib.ExitStack() as stack:
        daemon, _ = behind_postfix(host, SETTINGS | {"spamd": spamd_door(host)})
        daemon.state.mkdir()
        host.run("mount", "-t", "tmpfs", "-o", f"size={megabytes}m,mode=700", "tmpfs", daemon.state)
        postfix = Postfix(host)
        site = Site(postfix, daemon.learn_sample(), maildirs(host.path("/var/mail")), postfix.held)
        start = stack.enter_context(activation(site)) if activated else daemon.start
        stack.callback(daemon.stop, signal.SIGKILL)
        yield site, start


def endure(fault: str, times: int) -> Account:
    with faulty_site(activated=fault == "restart") as (site, start):
        start()
        victim, load = Victim(site, start), Load(site, site.mta.host.path(SPAMD_SOCKET))
        with load.flowing():
            for _ in range(times):
                load.await_acceptance()
                FAULTS[fault](victim)
            load.await_acceptance()
        return load.account()

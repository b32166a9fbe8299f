"""The faults of `testkit.faults` and some more, at a site where sweeps run and the console is in use."""

import contextlib
import itertools
import os
import signal
import threading
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from testkit.administrator import Administrator, ConsoleAccount
from testkit.basics import wait_for
from testkit.faults import FAULTS as DAEMON_FAULTS
from testkit.faults import NEVER_DEFERRING as DAEMON_NEVER_DEFERRING
from testkit.faults import Victim, faulty_site
from testkit.load import Account, Load
from testkit.quarantine import MARK, THRESHOLDS, WARY, Quarantine, QuarantineAccount
from testkit.relay import STEPS, relay
from testkit.sites import Site
from testkit.spamc import SPAMD_SOCKET
from testkit.spamodds import PROGRAM
from testkit.sweeps import SweepAccount, Sweeps

PAUSE_SECONDS = 0.08
# Room for the mail and the write-ahead logs of a long run, but not for processes that
# hold on to replaced model files.
DISK_MEGABYTES = 256


class Accounts(NamedTuple):
    mail: Account
    quarantine: QuarantineAccount
    sweeps: SweepAccount
    console: ConsoleAccount

    @property
    def harm(self) -> list[str]:
        mail = [f"mail or reports were harmed: {self.mail}"] if self.mail.harm else []
        return mail + self.quarantine.harm + self.sweeps.harm + self.console.harm


class PacedSite(Site):
    """Sweeps and the console yield to mail, so senders at full speed would starve them."""

    def send(self, *arguments, **options):
        time.sleep(PAUSE_SECONDS)
        return super().send(*arguments, **options)


class VictimInUse(Victim):
    def __init__(self, site: Site, start: Callable[[], None]) -> None:
        super().__init__(site, start)
        options = ["--config", self._daemon.folder / "spamodds.yaml", "--state", self._daemon.state]
        program = [*self._host.enter, *PROGRAM, *options]
        self.sweeps, self.administrator = Sweeps(self._daemon, program), Administrator(self._daemon, program)
        # The step after the message comes first, as the one at which a second copy is likeliest.
        self._steps = itertools.cycle(STEPS[1:] + STEPS[:1])
        self._fatal_step: bytes | None = None
        self._struck = threading.Event()

    def damage_model(self) -> None:
        # The kernel ends a process that reads a mapped file past its new end.
        self.administrator.excused.add(-signal.SIGBUS)
        with self.sweeps.expecting(-signal.SIGBUS):
            super().damage_model()

    def fill_disk(self) -> None:
        with self.sweeps.expecting(os.EX_IOERR):
            super().fill_disk()

    def kill_sweep(self) -> None:
        wait_for(lambda: self.sweeps.kill(self.sweeps.midway()), "a sweep to kill", 60)

    def fill_disk_in_sweep(self) -> None:
        """Until a sweep has stopped for it."""

        def stops_one() -> bool:
            sweep = self.sweeps.midway()
            # The daemon frees some space now and then.
            wait_for(lambda: self._fill() or sweep.poll() is not None, "the sweep to end", 60)
            self._filler.unlink()
            return sweep.returncode != os.EX_OK

        with self.sweeps.expecting(os.EX_IOERR):
            wait_for(stops_one, "a sweep to meet the full disk", 60)

    def kill_console(self) -> None:
        """During a release, at each step of its SMTP session in turn."""
        self._struck.clear()
        self._fatal_step = next(self._steps)
        wait_for(self._struck.is_set, "a release", 60)

    def on_release_step(self, step: bytes) -> None:
        if step == self._fatal_step:
            self._fatal_step = None
            self.administrator.kill_console()
            self._struck.set()


FAULTS: dict[str, Callable[[VictimInUse], None]] = DAEMON_FAULTS | {
    "damaged-model": VictimInUse.damage_model,
    "full-disk": VictimInUse.fill_disk,
    "kill-sweep": VictimInUse.kill_sweep,
    "full-disk-in-sweep": VictimInUse.fill_disk_in_sweep,
    "kill-console": VictimInUse.kill_console,
}
NEVER_DEFERRING = (*DAEMON_NEVER_DEFERRING, "kill-sweep", "full-disk-in-sweep", "kill-console")


def endure(faults: Sequence[str], *, loaded: bool = True) -> Accounts:
    """After each fault, mail must flow, a sweep must complete, and the console must work.

    Unless `loaded`, the only mail is that for quarantine, which is far quicker.
    """
    with contextlib.ExitStack() as stack:
        site, start = stack.enter_context(
            faulty_site(activated="restart" in faults, megabytes=DISK_MEGABYTES)
        )
        daemon, host, victim = site.spamodds, site.mta.host, VictimInUse(site, start)
        kept = {"smtp_port": stack.enter_context(relay(site.mta.port, victim.on_release_step))}
        overrides = daemon.settings["overrides"] | {f"{WARY}@{site.domain}": THRESHOLDS}
        daemon.configure(daemon.settings | {"kept": kept, "overrides": overrides})
        start()

        def other_mail() -> list[bytes]:
            return [message for message in site.mail() if not MARK.search(message)]

        load = Load(PacedSite(site.mta, daemon, other_mail, site.held), host.path(SPAMD_SOCKET))
        quarantine, sweeps, administrator = Quarantine(site), victim.sweeps, victim.administrator
        flowing = load.flowing() if loaded else contextlib.nullcontext()
        with flowing, quarantine.flowing(), sweeps.running(), administrator.working():
            for fault in faults:
                if fault in DAEMON_FAULTS:
                    sweeps.midway()
                FAULTS[fault](victim)
                if loaded:
                    load.await_acceptance()
                sweeps.await_completion()
                administrator.await_round()
        mail, state = load.account(), host.path(daemon.state)
        daemon.stop(signal.SIGKILL)
        return Accounts(mail, quarantine.account(state), sweeps.account(state), administrator.account())

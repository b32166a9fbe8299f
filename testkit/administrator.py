"""Use the console in rounds as an administrator would, and note each answer that it should not give."""

import contextlib
import itertools
import json
import re
import subprocess
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError

from testkit.basics import free_port, listening, read_log, wait_for
from testkit.console import PASSWORD, SignedIn
from testkit.quarantine import WARY
from testkit.spamodds import Spamodds

PAGES = ("/", "/health", "/history", "/review", "/what-if", "/report")
KEPT_LINK = re.compile(r'href="/kept/([0-9a-f]{12})"')
PAUSE_SECONDS = 0.1


@dataclass
class ConsoleAccount:
    pages: int = 0
    # A 503 page that gives the reason, as when Postfix defers a release.
    try_later: int = 0
    restarts: int = 0
    harm: list[str] = field(default_factory=list)


class Administrator:
    """`program` is `spamodds` with the options that name the daemon's settings and state."""

    def __init__(self, daemon: Spamodds, program: list[str | Path]) -> None:
        self._daemon = daemon
        self._port, self._log = free_port(), daemon.folder / "web.log"
        self._command = [*program, "web", "--listen", str(self._port)]
        self._done = threading.Event()
        self._killed: subprocess.Popen[bytes] | None = None
        self._pages = itertools.cycle(PAGES)
        # A release that was cut short is repeated, as the docs advise.
        self._releasing = ""
        # The batches that the console acknowledged, and whether it acknowledged their undo.
        self._undone: dict[int, bool] = {}
        self._rounds = 0
        # The exit statuses that a fault explains.
        self.excused: set[int] = set()
        self.tally = ConsoleAccount()

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        self._daemon.run("web", "--set-password", input=PASSWORD.encode())
        self._start()
        with contextlib.ExitStack() as stack, ThreadPoolExecutor(1) as pool:
            # The rounds may be starting another console just as they are told to end.
            stack.callback(self.kill_console)
            task = pool.submit(self._work)
            try:
                yield
                self._done.set()
                task.result(60)
            finally:
                # Also ends a request that hangs.
                self._done.set()
                self.kill_console()

    def kill_console(self) -> None:
        self._killed = self._console
        self._killed.kill()
        self._killed.wait()

    def await_round(self) -> None:
        """Return once a round has ended with no error."""
        before = self._rounds
        wait_for(lambda: self._rounds > before, "the console to work", 60, lambda: read_log(self._log))

    def _start(self) -> None:
        with self._log.open("ab") as log:
            self._console = subprocess.Popen(self._command, stdout=log, stderr=log)
        self._browser: SignedIn | None = None
        wait_for(lambda: listening(self._port) or self._console.poll(), "the console", 60)

    def _work(self) -> None:
        while not self._done.wait(PAUSE_SECONDS):
            try:
                self._round()
            except HTTPError as error:
                with error:
                    if error.code == HTTPStatus.SERVICE_UNAVAILABLE:
                        self.tally.try_later += 1
                        self._read(error.url, error.read().decode())
                    else:
                        self.tally.harm.append(f"{error.url} answered {error.code}")
            except (OSError, HTTPException) as error:
                was_killed = self._killed is self._console
                self.kill_console()
                if not was_killed and self._console.returncode not in self.excused:
                    self.tally.harm.append(f"the console ended with {self._console.returncode}: {error}")
                if not self._done.is_set():
                    self.tally.restarts += 1
                    self._start()

    def _round(self) -> None:
        self._browser = self._browser or SignedIn(f"http://127.0.0.1:{self._port}/")
        self._open(next(self._pages))
        for link in re.findall(r'href="(/decisions/\d+)"', self._open(f"/search?to={WARY}&wait=1"))[:1]:
            self._open(link)
        if len(names := KEPT_LINK.findall(self._open(f"/kept?to={WARY}&wait=1"))) > 1:
            self._label(names[1])
            self._release(self._releasing or names[0])
            self._rounds += 1

    def _label(self, name: str) -> None:
        """Every other label is undone."""
        page = self._open(f"/review/{name}", label="ham")
        for batch in map(int, re.findall(r'name="batch" value="(\d+)"', page)):
            if batch not in self._undone:
                self._undone[batch] = False
                if len(self._undone) % 2:
                    self._open("/history/preview", batch=batch)
                    self._undone[batch] = "Undid" in self._open("/history/undo", batch=batch)

    def _release(self, name: str) -> None:
        """With a double click. What the console says that it delivered is deleted."""
        self._releasing, form = name, {"to": f"{WARY}@example.test", "learn": "on"}
        self._open(f"/kept/{name}")
        self._open(f"/kept/{name}/release", **form)
        page = self._open(f"/kept/{name}/release", **form)
        self._releasing = ""
        if "already released" in page:
            self._open(f"/kept/{name}/delete", confirm="yes")
        elif "is not confirmed" not in page:
            self.tally.harm.append(f"the console forgot that it released {name}")

    def _open(self, path: str, **form: object) -> str:
        return self._read(path, self._browser.open(path, **form))

    def _read(self, path: str, page: str) -> str:
        self.tally.pages += 1
        if "Traceback" in page:
            self.tally.harm.append(f"{path} shows a traceback")
        return page

    def account(self) -> ConsoleAccount:
        if "Traceback" in (log := read_log(self._log)):
            self.tally.harm.append(f"the console logged a {log[log.index('Traceback') :][:2000]}")
        history = json.loads(self._daemon.run("history", "--json", "--reporter", "web", "--limit", "0"))
        undone = {batch["id"]: bool(batch["undone_by"]) for batch in history}
        for batch, was_undone in self._undone.items():
            if batch not in undone or (was_undone and not undone[batch]):
                self.tally.harm.append(f"the console's label or undo of batch {batch} is lost")
        return self.tally

"""Run the real `spamodds serve`, and talk to it as a mail server does."""

import contextlib
import itertools
import os
import re
import signal
import subprocess
import sys
import threading
from pathlib import Path

from spamodds.daemon.milter.client import MilterClient
from spamodds.mail.gtube import GTUBE
from spamodds.settings.sockets import parse_socket
from testkit.basics import read_log, wait_for

SPAMODDS = [sys.executable, "-m", "spamodds"]
GTUBE_MAIL = b"Subject: Test\n\n" + GTUBE + b"\n"


def patched(code):
    """A spamodds command in which `code` has run first, to inject a fault."""
    return [sys.executable, "-c", f"{code}\nfrom spamodds.cli.main import main\nraise SystemExit(main())"]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


class Daemon:
    def __init__(self, folder, state, settings="", *, command=SPAMODDS, arguments=("--workers=2",), **popen):
        self.folder, self.state = folder, state
        self.config = folder / "spamodds.yaml"
        self.config.write_text(settings)
        self.common = ["--config", self.config, "--state", state]
        self._command = [*command, *self.common, "serve", *arguments]
        self._popen = popen

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def start(self):
        starts = self.log().count("ready: ")
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(self._command, stderr=log, start_new_session=True, **self._popen)
        try:
            self.await_log("ready: ", starts + 1)
        except TimeoutError:
            self.process.kill()
            raise
        self.address = parse_socket(re.findall(r"ready: milter on (\S+),", self.log())[-1])

    def log(self):
        return read_log(self.folder / "log")

    def await_log(self, text, count=1):
        wait_for(lambda: self.log().count(text) >= count, repr(text), log=self.log)

    def reload(self, settings):
        reloads = self.log().count("reloaded: ")
        self.config.write_text(settings)
        self.process.send_signal(signal.SIGHUP)
        self.await_log("reloaded: ", reloads + 1)

    def children(self):
        """Oldest first: the workers, the follower, then the other servers."""
        pid = self.process.pid
        return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    def memory(self, field="VmRSS"):
        """The first worker's, in bytes."""
        status = Path(f"/proc/{self.children()[0]}/status").read_text()
        return int(re.search(rf"{field}:\s*(\d+)", status)[1]) * 1024

    def connect(self, *args, **kwargs):
        return MilterClient(self.address, *args, **kwargs)

    def deliver(self, message, *args, client=("192.0.2.7", 4000), service="smtp", **kwargs):
        with self.connect(client, service=service) as session:
            return session.deliver(message, *args, **kwargs)

    def run(self, *arguments, env=None):
        command = [*SPAMODDS, *self.common, *arguments]
        return subprocess.run(command, capture_output=True, text=True, env=os.environ | (env or {}))

    @contextlib.contextmanager
    def under_load(self, message):
        """Yields a list that fills with each delivery's outcome, or its error."""
        results, done = [], threading.Event()

        def send():
            for _ in itertools.takewhile(lambda _: not done.wait(0.002), itertools.count()):
                try:
                    results.append(self.deliver(message))
                except OSError as error:
                    results.append(error)

        senders = [threading.Thread(target=send) for _ in range(3)]
        for sender in senders:
            sender.start()
        try:
            wait_for(lambda: results, "a first delivery")
            yield results
            count = len(results)
            wait_for(lambda: len(results) > count + 10, "further deliveries")
        finally:
            done.set()
            for sender in senders:
                sender.join()

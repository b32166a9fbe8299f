"""The product as its users run it: commands and the daemon, on a state folder of their own."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from testkit.basics import read_log, wait_for
from testkit.sample import FOLDER as SAMPLE

# Names another installation's `spamodds`, to test that instead of the checkout.
PROGRAM = [path] if (path := os.environ.get("SPAMODDS_PROGRAM")) else [sys.executable, "-m", "spamodds"]


class Spamodds:
    """On a private `host`, the commands see its users and paths."""

    def __init__(self, folder, settings=None, host=None):
        self.folder = folder
        self.state = folder / "state"
        self.process = None
        self._enter = host.enter if host else []
        self._options = ["--config", folder / "spamodds.yaml", "--state", self.state]
        folder.mkdir(exist_ok=True)
        self.configure(settings or {})

    def configure(self, settings):
        self.settings = settings
        (self.folder / "spamodds.yaml").write_text(json.dumps(settings))

    def run(self, *arguments, input=b"", check=True):
        command = [*self._enter, *PROGRAM, *self._options, *arguments]
        done = subprocess.run(command, input=input, capture_output=True, cwd=self.folder)
        assert not (check and done.returncode), done.stderr.decode(errors="replace")
        return done.stdout.decode(errors="replace")

    def learn_sample(self):
        self.run("learn", "--ham", SAMPLE / "ham")
        self.run("learn", "--spam", SAMPLE / "spam")
        return self

    def had_learned(self, message, label):
        """Whether the ledger had the message under this label. It has, afterwards."""
        return json.loads(self.run("learn", "--json", f"--{label}", "-", input=message))["already_known"] == 1

    def status(self):
        return json.loads(self.run("status", "--json"))

    def start(self, *arguments, wrapper=(), **popen):
        """Start `serve`, and wait until it is ready."""
        command = [*self._enter, *wrapper, *PROGRAM, *self._options, "serve", *arguments]
        with self._awaiting("ready: "), (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, cwd=self.folder, **popen)

    def restart_broken(self):
        """Start again with a bug that makes every scoring fail."""
        bug = "from spamodds.filter.scorer import Scorer\nScorer.score = lambda self, message: 1 / 0\n"
        (self.folder / "sitecustomize.py").write_text(bug)
        self.stop(signal.SIGKILL)
        self.start(wrapper=["env", f"PYTHONPATH={self.folder}"])

    def reload(self, settings=None):
        self.configure(settings or self.settings)
        with self._awaiting("reloaded: "):
            self.process.send_signal(signal.SIGHUP)

    def stop(self, how=signal.SIGTERM):
        if self.process:
            self.process.send_signal(how)
            self.process.wait()
            self.process = None

    @contextlib.contextmanager
    def serving(self, *arguments, **options):
        try:
            self.start(*arguments, **options)
            yield self
        finally:
            # The workers die with the master, and no test has mail in flight by now.
            self.stop(signal.SIGKILL)

    def children(self):
        pid = self.process.pid
        return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    def log(self):
        return read_log(self.folder / "log")

    @contextlib.contextmanager
    def _awaiting(self, announcement):
        before = self.log().count(announcement)
        yield

        def announced():
            assert self.process.poll() is None, f"spamodds ended:\n{self.log()}"
            return self.log().count(announcement) > before

        wait_for(announced, f"spamodds to say {announcement!r}", log=self.log)

"""Read a Postfix instance's configuration through its own tools."""

import re
import shlex
import shutil
import subprocess
from collections import ChainMap, defaultdict
from pathlib import Path
from typing import NamedTuple

TIMEOUT_SECONDS = 8
SUBMISSION_PORTS = ("submission", "submissions", "smtps", "465", "587")
# A word of a list, in which braces group, as in `{ unix:a, default_action=accept }` or `inline:{ {a=b} }`.
LIST_ITEM = re.compile(r"(?:[^\s,{}]|\{(?:[^{}]|\{[^{}]*\})*\})+")


def find_tool(name: str) -> str | None:
    return shutil.which(name) or shutil.which(name, path="/usr/sbin:/usr/local/sbin")


def split_list(text: str) -> list[str]:
    return LIST_ITEM.findall(text)


class SmtpService(NamedTuple):
    """An smtpd entry of master.cf."""

    name: str
    kind: str
    is_chrooted: bool
    # The entry's own -o options, and then main.cf.
    parameters: ChainMap[str, str]

    def overrides(self, parameter: str) -> bool:
        return parameter in self.parameters.maps[0]

    @property
    def is_port_25(self) -> bool:
        """postscreen listens on that port itself, and hands sessions to a service of the type `pass`."""
        return self.kind == "pass" or self.name.rpartition(":")[2] in ("smtp", "25")

    @property
    def is_loopback(self) -> bool:
        return self.name.startswith(("127.", "[127.", "localhost:", "[::1]:"))

    @property
    def is_originating(self) -> bool:
        return self.parameters["milter_macro_daemon_name"] == "ORIGINATING"

    @property
    def is_submission(self) -> bool:
        names = self.name.rpartition(":")[2], self.parameters["syslog_name"].rpartition("/")[2]
        return self.is_originating or any(name in SUBMISSION_PORTS for name in names)


class Postfix:
    """One instance. Raises OSError if its tools fail."""

    def __init__(self, config: Path | None) -> None:
        self._instance = ["-c", str(config.absolute())] if config else []
        self.main = self._assignments("-x")
        self.queue = Path(self.main["queue_directory"]).resolve()

    def ask(self, tool: str, *arguments: str) -> list[str]:
        command = [find_tool(tool) or tool, *self._instance, *arguments]
        try:
            done = subprocess.run(command, capture_output=True, errors="replace", timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            raise OSError(f"{tool} gave no answer in {TIMEOUT_SECONDS} s") from None
        is_not_found = tool == "postmap" and "fatal:" not in done.stderr
        if done.returncode and not is_not_found:
            raise OSError(done.stderr.strip() or f"{tool} failed")
        return done.stdout.splitlines()

    def look_up(self, key: str, tables: str) -> str:
        return "".join(self.ask("postmap", "-q", key, *split_list(tables))) if tables else ""

    def services(self) -> list[SmtpService]:
        options: dict[str, dict[str, str]] = defaultdict(dict)
        for key, value in self._assignments("-xP").items():
            service, _, parameter = key.rpartition("/")
            options[service][parameter] = value
        chrooted = ("y", "-") if self.main["compatibility_level"] == "0" else ("y",)
        entries = (line.split()[:8] for line in self.ask("postconf", "-M"))
        return [
            SmtpService(name, kind, chroot in chrooted, ChainMap(options[f"{name}/{kind}"], self.main))
            for name, kind, _, _, chroot, _, _, command in entries
            if command == "smtpd"
        ]

    def how_to_set(self, service: SmtpService, parameter: str, value: str) -> str:
        """Advice that changes the parameter in the file from which this service takes it."""
        assignment = f"{parameter} = {value}".strip()
        reload = f"`{shlex.join(['postfix', *self._instance, 'reload'])}`"
        if service.overrides(parameter):
            return f"in master.cf, give {service.name} the option `-o {{ {assignment} }}`, and run {reload}"
        return f"run `{shlex.join(['postconf', *self._instance, '-e', assignment])}` and {reload}"

    def _assignments(self, options: str) -> dict[str, str]:
        pairs = (line.partition(" =") for line in self.ask("postconf", options))
        return {name: value.strip() for name, _, value in pairs}

"""Check that Postfix uses the milter and can reach it, and that no mail is forgotten on hold."""

import contextlib
import grp
import os
import pwd
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from spamodds.checks.access import permits
from spamodds.checks.finding import Finding, Level
from spamodds.settings.sockets import Address, parse_socket

PARAMETERS = (
    "queue_directory",
    "mail_owner",
    "smtpd_milters",
    "milter_default_action",
    "compatibility_level",
)
MILTER = re.compile(r"\b(?:unix|local|inet):[^\s,{}]+")
TIMEOUT_SECONDS = 8
UNDER_QUEUE = "spamodds/milter.sock"


def find_tool(name: str) -> str | None:
    return shutil.which(name) or shutil.which(name, path="/usr/sbin:/usr/local/sbin")


class Postfix:
    """One instance, as its own tools describe it. Raises OSError if they fail."""

    def __init__(self, config: Path | None) -> None:
        self._instance = ["-c", str(config.absolute())] if config else []
        self.main = dict(zip(PARAMETERS, self.ask("postconf", "-xh", *PARAMETERS), strict=True))
        self.queue = Path(self.main["queue_directory"]).resolve()

    def ask(self, tool: str, *arguments: str) -> list[str]:
        command = [find_tool(tool) or tool, *self._instance, *arguments]
        try:
            done = subprocess.run(command, capture_output=True, errors="replace", timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            raise OSError(f"{tool} gave no answer in {TIMEOUT_SECONDS} s") from None
        if done.returncode:
            raise OSError(done.stderr.strip() or f"{tool} failed")
        return done.stdout.splitlines()

    def milters(self) -> Iterator[tuple[str, bool]]:
        """Each milter of each SMTP service, and whether that service is in the chroot."""
        overrides = dict(
            line.partition(" =")[::2] for line in self.ask("postconf", "-xP", "*/*/smtpd_milters")
        )
        for service in self.ask("postconf", "-M"):
            name, kind, _, _, chroot, _, _, command = service.split()[:8]
            if command == "smtpd":
                jailed = chroot == "y" or (chroot == "-" and self.main["compatibility_level"] == "0")
                listed = overrides.get(f"{name}/{kind}/smtpd_milters", self.main["smtpd_milters"])
                yield from ((milter, jailed) for milter in MILTER.findall(listed))

    def leads_to(self, milter: str, jailed: bool, ours: Address) -> bool:
        try:
            named = parse_socket(milter)
        except ValueError:
            return False
        if isinstance(named, str) and isinstance(ours, str):
            path = self.locate(named, jailed)
            if jailed and not path.is_relative_to(self.queue):
                return False
            return path == Path(ours).resolve() or (
                path.exists() and Path(ours).exists() and path.samefile(ours)
            )
        return isinstance(named, tuple) and isinstance(ours, tuple) and named[1] == ours[1]

    def locate(self, named: str, jailed: bool) -> Path:
        return (self.queue / (named.lstrip("/") if jailed else named)).resolve()


def check_postfix(postfix: Postfix, ours: Address) -> Iterator[Finding]:
    yield from list(check_wiring(postfix, ours)) or [Finding(Level.OK, "postfix", "uses the milter")]
    if postfix.main["milter_default_action"] == "reject":
        mend = "run `postconf -e milter_default_action=tempfail`"
        yield Finding(Level.WARNING, "postfix", "refuses all mail for good while a milter is down", mend)
    if held := sum('"queue_name": "hold"' in entry for entry in postfix.ask("postqueue", "-j")):
        mend = "list them with `mailq`, then release with `postsuper -H ID` or delete with `postsuper -d ID`"
        yield Finding(
            Level.WARNING, "postfix", f"quarantined messages wait in the hold queue: {held:,}", mend
        )


def check_wiring(postfix: Postfix, ours: Address) -> Iterator[Finding]:
    milters = sorted(set(postfix.milters()))
    reaching = [(milter, jailed) for milter, jailed in milters if postfix.leads_to(milter, jailed, ours)]
    shut_out = [
        milter
        for milter, jailed in milters
        if (milter, jailed) not in reaching and postfix.leads_to(milter, False, ours)
    ]
    if shut_out:
        text = f"smtpd runs in a chroot under {postfix.queue}, where {shut_out[0]} does not exist"
        yield Finding(Level.CRITICAL, "postfix", text, how_to_wire(postfix, ours, replacing=shut_out[0]))
    elif not reaching:
        listed = postfix.main["smtpd_milters"]
        text = f"smtpd_milters ({listed}) does not name this milter" if listed else "smtpd_milters is unset"
        yield Finding(
            Level.CRITICAL, "postfix", f"{text}, so no mail is filtered", how_to_wire(postfix, ours)
        )
    elif isinstance(ours, str) and Path(ours).exists():
        milter, jailed = reaching[0]
        yield from check_access(postfix, postfix.locate(milter.partition(":")[2], jailed))


def how_to_wire(postfix: Postfix, ours: Address, replacing: str = "") -> str:
    first = ""
    if not isinstance(ours, str):
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(ours[0], ours[0])
        name = f"inet:{f'[{host}]' if ':' in host else host}:{ours[1]}"
    elif (path := Path(ours).resolve()).is_relative_to(postfix.queue):
        name = f"unix:{path.relative_to(postfix.queue)}"
    else:
        first, name = f"move the socket to {postfix.queue / UNDER_QUEUE}, then ", f"unix:{UNDER_QUEUE}"
    listed = postfix.main["smtpd_milters"]
    wanted = listed.replace(replacing, name) if replacing and replacing in listed else f"{listed} {name}"
    return f"{first}run `postconf -e 'smtpd_milters = {wanted.strip()}'` and `postfix reload`"


def check_access(postfix: Postfix, socket: Path) -> Iterator[Finding]:
    try:
        user = pwd.getpwnam(postfix.main["mail_owner"])
    except KeyError:
        raise OSError(f"there is no user {postfix.main['mail_owner']}") from None
    # smtpd enters the queue directory as root.
    for folder in (folder for folder in reversed(socket.parents) if folder not in postfix.queue.parents):
        if not permits(folder, user, os.X_OK):
            mend = f"keep the socket where it can go, such as {(postfix.queue / UNDER_QUEUE).parent}"
            yield Finding(Level.CRITICAL, "postfix", f"the user {user.pw_name} cannot enter {folder}", mend)
            return
    if not permits(socket, user, os.W_OK):
        group = str(user.pw_gid)
        with contextlib.suppress(KeyError):
            group = grp.getgrgid(user.pw_gid).gr_name
        mend = (
            f"give it the group {group} and the mode 0660: milter.group and milter.mode, "
            "or SocketGroup= and SocketMode= in spamodds.socket"
        )
        yield Finding(Level.CRITICAL, "postfix", f"the user {user.pw_name} cannot write to {socket}", mend)

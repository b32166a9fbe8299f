"""Find OpenDKIM and OpenDMARC among the mail server's milters, and check that their results can count."""

import re
import socket
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from spamodds.checks.finding import Finding, Level
from spamodds.settings.schema import Settings
from spamodds.settings.sockets import parse_socket
from spamodds.tokens.author import trusted_servers

ETC = Path("/etc")
USUAL_PORTS = {"OpenDKIM": 8891, "OpenDMARC": 8893}
# What config/senders turns on, and explains.
OPTIONS = {
    "OpenDKIM": ("AuthservIDWithJobID", "AlwaysAddARHeader"),
    "OpenDMARC": ("AuthservIDWithJobID", "SPFIgnoreResults", "SPFSelfValidate"),
}
TOPIC = "senders"
RECIPE = "`spamodds show senders` prints the recipe"


class MilterChain(NamedTuple):
    """The sockets of the other milters that incoming mail passes, and the mail server's name if known."""

    before: list[str]
    after: list[str]
    hostname: str
    # Whether the mail server removes such an incoming header before the milters see it, if it can be asked.
    removes: Callable[[str], bool] | None = None


class Verifier:
    def __init__(self, name: str, etc: Path) -> None:
        self.name, self.path = name, etc / f"{name.lower()}.conf"
        self._options: dict[str, str] = {}
        with suppress(OSError):
            lines = re.findall(
                r"^\s*(\w+)[ \t]+([^\s#]+)", self.path.read_text(errors="replace"), re.MULTILINE
            )
            self._options = {option.lower(): value for option, value in lines}

    @property
    def is_readable(self) -> bool:
        return bool(self._options)

    def is_among(self, sockets: list[str]) -> bool:
        own = _endpoint(self._options.get("socket", ""))
        return any(
            self.name.lower() in each or _endpoint(each) in (own or None, USUAL_PORTS[self.name])
            for each in sockets
        )

    def authserv_id(self, hostname: str) -> str:
        name = self._options.get("authservid") or hostname or socket.getfqdn()
        return (socket.gethostname() if name == "HOSTNAME" else name).lower()

    def missing_options(self, settings: Settings) -> list[str]:
        needed = () if settings.tokens.mta_removes_forged_results else OPTIONS[self.name]
        lines = [f"{each} true" for each in needed if self._options.get(each.lower(), "no")[0] not in "tTyY1"]
        return lines + ["Mode sv"] * ("v" not in self._options.get("mode", "v"))


def _endpoint(text: str) -> str | int:
    """What both ends know a socket by: its port, or its file's name, since a chroot changes the folder."""
    try:
        address = parse_socket(text)
    except ValueError:
        return ""
    return Path(address).name if isinstance(address, str) else address[1]


def _check_removal(chain: MilterChain, settings: Settings, server: str) -> Iterator[Finding]:
    if settings.tokens.mta_removes_forged_results:
        claim, level = server, Level.CRITICAL
        text = "anyone can pose as a verified sender, since incoming Authentication-Results are not removed"
        fix = "add the header_checks rule from docs/senders.md, or unset tokens.mta_removes_forged_results"
    else:
        claim, level = f"{server}/4F2A19C03B", Level.WARNING
        text = "a sender who guesses the queue ID can forge results, since header_checks does not remove them"
        fix = f"add the rule, and keep no_header_body_checks off that service; {RECIPE}"
    if chain.removes and not chain.removes(f"Authentication-Results: {claim}; dkim=pass"):
        yield Finding(level, TOPIC, text, fix)


def check_verifiers(chain: MilterChain, settings: Settings, etc: Path = ETC) -> Iterator[Finding]:
    trusted = {name.decode() for name in trusted_servers(settings.tokens.trusted_authserv_ids)}
    allows_authors = any(entry.author for entry in settings.policy.allow)
    # Many sites run OpenDKIM only to sign, and all is well with them.
    level = Level.WARNING if trusted or allows_authors else Level.OK
    verifiers = [Verifier(name, etc) for name in OPTIONS if chain.before or chain.after]
    found = [each for each in verifiers if each.is_among(chain.before + chain.after)]
    problems = []
    for each in found:
        if not each.is_among(chain.before):
            text = f"{each.name} runs after spamodds, which therefore does not see its results"
            problems.append(Finding(level, TOPIC, text, "list spamodds as the last milter"))
        if not each.is_readable:
            text = f"the options of {each.name} are not checked, since {each.path} cannot be read"
            problems.append(Finding(Level.OK, TOPIC, text))
        elif lines := each.missing_options(settings):
            fix = f"set {' and '.join(f'`{line}`' for line in lines)} in {each.path}, and restart it"
            problems.append(
                Finding(level, TOPIC, f"{each.name} does not give results that can be trusted", fix)
            )
    names = " and ".join(each.name for each in found)
    if not (used := {each.authserv_id(chain.hostname) for each in found}) <= trusted:
        fix = f"add `tokens: {{trusted_authserv_ids: [{', '.join(sorted(used | trusted))}]}}` to the settings"
        problems.append(Finding(level, TOPIC, f"found {names}, whose results are not used yet", fix))
    if found and trusted & used:
        problems += _check_removal(chain, settings, min(trusted & used))
    if found:
        yield from problems or [Finding(Level.OK, TOPIC, f"verified by {names}")]
    elif allows_authors and not trusted:
        text = "`from` in policy.allow has no effect, since nothing verifies senders"
        yield Finding(Level.WARNING, TOPIC, text, f"install OpenDKIM and OpenDMARC; {RECIPE}")
    elif trusted and not settings.tokens.mta_removes_forged_results:
        text = "found neither OpenDKIM nor OpenDMARC, and results without a queue ID do not count"
        yield Finding(Level.WARNING, TOPIC, text, f"{RECIPE}; for other verifiers, see docs/senders.md")

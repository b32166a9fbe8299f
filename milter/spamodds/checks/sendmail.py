"""Check that Sendmail uses the milter, and that no mail is forgotten in quarantine."""

import re
from collections.abc import Iterator
from pathlib import Path

from spamodds.checks.finding import Finding, Level
from spamodds.checks.verifiers import MilterChain
from spamodds.settings.sockets import Address, spell_socket

CONFIG = Path("/etc/mail/sendmail.cf")


def check_sendmail(config: Path, ours: Address) -> Iterator[Finding]:
    text = config.read_text(errors="replace")
    yield from check_wiring(text, ours)
    queue = re.search(r"^O QueueDirectory=([^\s*]+)", text, re.MULTILINE)
    if queue and (held := sum(1 for _ in Path(queue[1]).rglob("hf*"))):
        fix = "list them with `mailq -qQ`, then release with `sendmail -qQ -qI<ID> -Q`"
        yield Finding(Level.WARNING, "sendmail", f"quarantined messages wait in the queue: {held:,}", fix)


def definition(text: str, ours: Address) -> re.Match[str] | None:
    """The line that defines our milter. Its first group is the milter's name."""
    place = re.escape(ours) if isinstance(ours, str) else str(ours[1])
    return re.search(rf"^X([^,\s]+).*\bS=\s*(\w+:)?{place}([@,\s].*|$)", text, re.MULTILINE)


def sendmail_milter_chain(config: Path, ours: Address) -> MilterChain:
    text = config.read_text(errors="replace")
    defined = dict(re.findall(r"^X([^,\s]+).*\bS=\s*([^,\s]+)", text, re.MULTILINE))
    names = [name for name in filters_on_port_25(text)[0] if name in defined]
    own = definition(text, ours)
    at = names.index(own[1]) if own and own[1] in names else len(names)
    sockets = [defined[name] for name in names]
    hostname = re.search(r"^Dj([\w.-]+)$", text, re.MULTILINE)
    return MilterChain(sockets[:at], sockets[at + 1 :], hostname[1] if hostname else "")


def check_wiring(text: str, ours: Address) -> Iterator[Finding]:
    defined = definition(text, ours)
    fix = f"add what `spamodds show sendmail` prints to sendmail.mc, with S={spell_socket(ours)}"
    if not defined:
        problem = "sendmail.cf does not name this milter, so no mail is filtered"
        yield Finding(Level.CRITICAL, "sendmail", problem, fix)
    elif not all(defined[1] in names for names in filters_on_port_25(text)):
        problem = f"InputMailFilters does not list {defined[1]} for port 25, so incoming mail is not filtered"
        yield Finding(Level.CRITICAL, "sendmail", problem, f"list it there, or {fix}")
    elif re.search(r"\bF=\s*R", defined[0].partition("\n")[0]):
        problem = "refuses all mail permanently while the milter is down"
        yield Finding(Level.WARNING, "sendmail", problem, "change F=R to F=T in sendmail.mc")
    else:
        yield Finding(Level.OK, "sendmail", "uses the milter")


def filters_on_port_25(text: str) -> list[list[str]]:
    """A daemon's own list of filters replaces the global one. Its options are known by their first letter."""
    common = "".join(re.findall(r"^O InputMailFilters=(.*)", text, re.MULTILINE)[-1:])
    daemons = [
        dict(re.findall(r"(?:^|,)\s*(\w)\w*\s*=\s*([^,\s]*)", options))
        for options in re.findall(r"^O DaemonPortOptions=(.*)", text, re.MULTILINE)
    ]
    lists = [each.get("I", common) for each in daemons if each.get("P", "25") in ("25", "smtp")]
    return [re.split(r"[,;\s]+", names) for names in lists or [common]]

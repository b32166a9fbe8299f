"""Check that Sendmail uses the milter, and that no mail is forgotten in quarantine."""

import re
from collections.abc import Iterator
from pathlib import Path

from spamodds.checks.finding import Finding, Level
from spamodds.settings.sockets import Address, spell_socket

CONFIG = Path("/etc/mail/sendmail.cf")


def check_sendmail(config: Path, ours: Address) -> Iterator[Finding]:
    text = config.read_text(errors="replace")
    yield from check_wiring(text, ours)
    queue = re.search(r"^O QueueDirectory=([^\s*]+)", text, re.MULTILINE)
    if queue and (held := sum(1 for _ in Path(queue[1]).rglob("hf*"))):
        fix = "list them with `mailq -qQ`, then release with `sendmail -qQ -qI<ID> -Q`"
        yield Finding(Level.WARNING, "sendmail", f"quarantined messages wait in the queue: {held:,}", fix)


def check_wiring(text: str, ours: Address) -> Iterator[Finding]:
    place = re.escape(ours) if isinstance(ours, str) else str(ours[1])
    defined = re.search(rf"^X([^,\s]+).*\bS=\s*(\w+:)?{place}([@,\s].*|$)", text, re.MULTILINE)
    fix = f"add what `spamodds show sendmail` prints to sendmail.mc, with S={spell_socket(ours)}"
    if not defined:
        problem = "sendmail.cf does not name this milter, so no mail is filtered"
        yield Finding(Level.CRITICAL, "sendmail", problem, fix)
    elif not is_used_on_port_25(text, defined[1]):
        problem = f"InputMailFilters does not list {defined[1]} for port 25, so incoming mail is not filtered"
        yield Finding(Level.CRITICAL, "sendmail", problem, f"list it there, or {fix}")
    elif re.search(r"\bF=\s*R", defined[0].partition("\n")[0]):
        problem = "refuses all mail permanently while the milter is down"
        yield Finding(Level.WARNING, "sendmail", problem, "change F=R to F=T in sendmail.mc")
    else:
        yield Finding(Level.OK, "sendmail", "uses the milter")


def is_used_on_port_25(text: str, name: str) -> bool:
    """A daemon's own list of filters replaces the global one. Its options are known by their first letter."""
    common = "".join(re.findall(r"^O InputMailFilters=(.*)", text, re.MULTILINE)[-1:])
    daemons = [
        dict(re.findall(r"(?:^|,)\s*(\w)\w*\s*=\s*([^,\s]*)", options))
        for options in re.findall(r"^O DaemonPortOptions=(.*)", text, re.MULTILINE)
    ]
    lists = [each.get("I", common) for each in daemons if each.get("P", "25") in ("25", "smtp")]
    return all(name in re.split(r"[,;\s]+", names) for names in lists or [common])

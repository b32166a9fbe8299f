"""Check that Sendmail uses the milter, and that no mail is forgotten in quarantine."""

import re
from collections.abc import Iterator
from pathlib import Path

from spamodds.checks.finding import Finding, Level
from spamodds.settings.sockets import Address, spell_socket

CONFIG = Path("/etc/mail/sendmail.cf")


def check_sendmail(config: Path, ours: Address) -> Iterator[Finding]:
    text = config.read_text(errors="replace")
    place = re.escape(ours) if isinstance(ours, str) else str(ours[1])
    if re.search(rf"^X.*\bS=\s*(\w+:)?{place}([@,\s]|$)", text, re.MULTILINE):
        yield Finding(Level.OK, "sendmail", "uses the milter")
    else:
        mend = f"add what `spamodds show sendmail` prints to sendmail.mc, with S={spell_socket(ours)}"
        yield Finding(
            Level.CRITICAL, "sendmail", f"{config} does not name this milter, so no mail is filtered", mend
        )
    queue = re.search(r"^O QueueDirectory=([^\s*]+)", text, re.MULTILINE)
    if queue and (held := sum(1 for _ in Path(queue[1]).rglob("hf*"))):
        mend = "list them with `mailq -qQ`, then release with `sendmail -qQ -qI<ID> -Q`"
        yield Finding(Level.WARNING, "sendmail", f"quarantined messages wait in the queue: {held:,}", mend)

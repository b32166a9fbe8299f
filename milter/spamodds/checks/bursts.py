"""Check that no login has sent a burst of spam."""

import shlex
from collections.abc import Iterator

from spamodds.checks.finding import Finding, Level
from spamodds.decisions.bursts import Bursts
from spamodds.printable import printable
from spamodds.settings.schema import Settings
from spamodds.state import StateFolder
from spamodds.wording import local_time

MAX_NAMED = 10


def check_bursts(settings: Settings) -> Iterator[Finding]:
    bursts = Bursts(StateFolder(settings.state)).all()
    fate = "its mail is deferred" if settings.defers_bursts else "its mail still passes"
    for burst in bursts[-MAX_NAMED:]:
        login = printable(burst.login)
        text = (
            f"the login {login} may be stolen: it has sent a burst of {burst.messages:,} spam "
            f"since {local_time(burst.started)}, and {fate}"
        )
        fix = f"change its password, then run `spamodds bursts {shlex.quote(f'--clear={login}')}`"
        yield Finding(Level.WARNING, "outgoing", text, fix)
    if len(bursts) > MAX_NAMED:
        text = f"{len(bursts):,} logins in all have sent a burst of spam"
        yield Finding(Level.WARNING, "outgoing", text, "list them with `spamodds bursts`")

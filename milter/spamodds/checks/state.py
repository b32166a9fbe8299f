"""Check the state folder, the model, the ledger and the recent decisions."""

import os
import pwd
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from spamodds.checks.finding import Finding, Level
from spamodds.checks.permissions import permits
from spamodds.clock import DAY
from spamodds.decisions.records import Records
from spamodds.filter.status import Status
from spamodds.policy.decision import Rule
from spamodds.settings.schema import Settings

STALE_DAYS = 21
LOW_DISK_BYTES = 100_000_000
RECENT_DECISIONS = 10_000


def check_folder(state: Path) -> Iterator[Finding]:
    if not state.exists():
        return
    if (free := shutil.disk_usage(state).free) < LOW_DISK_BYTES:
        text = f"only {free // 1_000_000} MB is free under {state}"
        yield Finding(Level.WARNING, "state", text, "free some space, or learning will fail")
    try:
        owner = pwd.getpwuid(state.stat().st_uid)
    except KeyError:
        return
    for path in sorted(state.iterdir()):
        with suppress(FileNotFoundError):
            if path.is_file() and not permits(path, owner, os.R_OK | os.W_OK):
                fix = f"run `chown -R {owner.pw_name}: {state}; chmod -R u+rw {state}`"
                yield Finding(Level.CRITICAL, "state", f"the user {owner.pw_name} cannot use {path}", fix)
                return


def check_model(status: Status) -> Iterator[Finding]:
    learned = f"{status.spam:,} spam and {status.ham:,} ham"
    if status.model_problem:
        fix = "a running daemon rebuilds it by itself; otherwise run `spamodds rebuild`"
        yield Finding(Level.CRITICAL, "model", status.model_problem, fix)
    elif not status.trained:
        needed = status.min_messages_per_class
        text = f"untrained, so nothing is flagged: it has {learned}, and needs {needed} of each"
        fix = "run `spamodds learn --spam PATH --ham PATH`, or `spamodds sweep ROOT` on the mailboxes"
        yield Finding(Level.WARNING, "model", text, fix)
    else:
        yield Finding(Level.OK, "model", f"trained on {learned}")


def check_local_ledger(status: Status) -> Iterator[Finding]:
    if status.ledger_problem:
        fix = "nothing is learned until this is fixed; if the file is damaged, run `spamodds restore BACKUP`"
        yield Finding(Level.CRITICAL, "ledger", status.ledger_problem, fix)
    else:
        yield from check_last_learned(status)


def check_shared_ledger(status: Status, daemons_problem: str | None) -> Iterator[Finding]:
    """This process may have another user, password file or certificate, so the daemon's result wins."""
    problem = status.ledger_problem if daemons_problem is None else daemons_problem
    if problem:
        who = "the daemon" if daemons_problem else "this command"
        fix = (
            "bring the database back, or give the daemon's user access to it; "
            f"filtering continues, and {status.spooled:,} reports are queued"
        )
        yield Finding(Level.WARNING, "ledger", f"{who} cannot use it: {problem}", fix)
    elif status.ledger_problem:
        text = f"the daemon uses it, although this command cannot: {status.ledger_problem}"
        yield Finding(Level.OK, "ledger", text)
    else:
        yield from check_last_learned(status)


def check_last_learned(status: Status) -> Iterator[Finding]:
    if not status.last_learned:
        return
    days = int((time.time() - status.last_learned) / DAY)
    if days >= STALE_DAYS:
        fix = "check that users' reports arrive (`spamodds history`), or run `spamodds sweep`"
        yield Finding(Level.WARNING, "learning", f"nothing has been learned for {days} days", fix)
    else:
        text = f"last learned {days} days ago" if days > 1 else "learned in the last two days"
        yield Finding(Level.OK, "learning", text)


def check_decisions(settings: Settings) -> Iterator[Finding]:
    # Not from the index, since a check changes nothing.
    yesterday, latest = time.time() - DAY, islice(Records(settings).newest_first(), RECENT_DECISIONS)
    rules = [record.decision.rule for record in latest if record.time >= yesterday]
    if failures := rules.count(Rule.ERROR):
        text = f"{failures:,} of the last {len(rules):,} messages could not be scored"
        yield Finding(Level.WARNING, "scoring", text, "see `journalctl -u spamodds --grep 'cannot score'`")

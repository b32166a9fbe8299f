"""What the commands that change the ledger have in common."""

import os
import pwd
import time
from contextlib import suppress

import msgspec

from spamodds.ledger.records import Batch, Kind
from spamodds.printable import printable

BACKGROUND_NICENESS = 10


def new_batch(kind: Kind, source: str, reporter: str | None = None) -> Batch:
    return Batch(kind, printable(source), printable(reporter or user_name()))


def user_name() -> str:
    """Who is at the keyboard, also under sudo."""
    with suppress(KeyError):
        return os.environ.get("SUDO_USER") or pwd.getpwuid(os.getuid()).pw_name
    return str(os.getuid())


def yield_to_mail() -> None:
    """Let the daemon's workers go first whenever they want a CPU."""
    with suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, 0, BACKGROUND_NICENESS)
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def print_json(value: object) -> None:
    print(msgspec.json.encode(value).decode())


def local_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(seconds))


def counted(count: int, noun: str = "message") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('h') else 's'}"


def effects(batch: Batch) -> str:
    """A batch's counts in words, such as `3 spam, 1 relabelled`."""
    names = ("spam", "ham", "relabelled", "confirmed", "removed")
    return ", ".join(f"{count:,} {name}" for name in names if (count := getattr(batch, name))) or "no change"


def batch_table(batches: list[Batch]) -> str:
    rows = [("BATCH", "TIME", "KIND", "REPORTER", "MESSAGES", "SOURCE")]
    for batch in batches:
        undone = f" (undone by {batch.undone_by})" if batch.undone_by else ""
        when = local_time(batch.started)
        rows.append((str(batch.id), when, batch.kind, batch.reporter, effects(batch) + undone, batch.source))
    widths = [min(48, max(map(len, column))) for column in zip(*rows, strict=True)]
    return "\n".join(printable("  ".join(map(str.ljust, row, widths)).rstrip()) for row in rows)


def readiness(spam: int, ham: int, needed: int) -> str:
    counts = {"spam": spam, "ham": ham}
    lacking = [f"{needed - count:,} more {label}" for label, count in counts.items() if count < needed]
    return f"untrained: learn {' and '.join(lacking)} before any mail is tagged" if lacking else "ready"

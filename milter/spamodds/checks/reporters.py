"""Name the users whose moves no longer count."""

from collections.abc import Iterator
from shlex import quote

from spamodds.checks.finding import Finding, Level
from spamodds.filter.history import unreliable_reporters
from spamodds.filter.trainer import Trainer
from spamodds.label import Label
from spamodds.printable import printable
from spamodds.strength import RECORD_DAYS

MAX_NAMED = 10
HABITS = {Label.SPAM: "into Junk were clear ham", Label.HAM: "out of Junk were clear spam"}


def check_reporters(trainer: Trainer) -> Iterator[Finding]:
    records = sorted(unreliable_reporters(trainer), key=lambda record: -record.contradicting)
    for user, label, moves, contradicting in records[:MAX_NAMED]:
        name = printable(user)
        text = (
            f"{contradicting:,} of the {moves:,} messages that {name} moved {HABITS[label]}, "
            f"so their moves of the last {RECORD_DAYS} days are not learned"
        )
        fix = f"tell them that Junk is only for spam; see `spamodds history --reporter {quote(name)}`"
        yield Finding(Level.WARNING, "reporters", text, fix)
    if len(records) > MAX_NAMED:
        yield Finding(
            Level.WARNING, "reporters", f"{len(records) - MAX_NAMED:,} more users have such a record"
        )

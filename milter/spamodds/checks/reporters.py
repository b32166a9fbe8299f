"""Name the users whose moves no longer count, or whose Junk is full of good mail."""

import time
from collections.abc import Iterator
from shlex import quote

from spamodds.checks.finding import Finding, Level
from spamodds.clock import DAY
from spamodds.filter.history import unreliable_reporters
from spamodds.filter.sweep.progress import load_progress
from spamodds.filter.trainer import Trainer
from spamodds.label import Label
from spamodds.printable import printable
from spamodds.strength import RECORD_DAYS

MAX_NAMED = 10
ADVICE = "tell them that Junk is only for spam"
HABITS = {Label.SPAM: "into Junk were clear ham", Label.HAM: "out of Junk were clear spam"}


def check_reporters(trainer: Trainer) -> Iterator[Finding]:
    findings = [*_findings(trainer)]
    yield from findings[:MAX_NAMED]
    if (more := len(findings) - MAX_NAMED) > 0:
        yield Finding(Level.WARNING, "reporters", f"{more:,} more users have such a record")


def _findings(trainer: Trainer) -> Iterator[Finding]:
    records = sorted(unreliable_reporters(trainer), key=lambda record: -record.contradicting)
    for user, label, moves, contradicting in records:
        name = printable(user)
        text = (
            f"{contradicting:,} of the {moves:,} messages that {name} moved {HABITS[label]}, "
            f"so their moves of the last {RECORD_DAYS} days are not learned"
        )
        fix = f"{ADVICE}; see `spamodds history --reporter {quote(name)}`"
        yield Finding(Level.WARNING, "reporters", text, fix)
    # Mail that we did not score on delivery is no move, so only the sweep knows of it.
    swept = {seen.user: seen.junked_ham for seen in load_progress(trainer.folder).values() if seen.junked_ham}
    named = {record.user for record in records}
    for user, junked in sorted(swept.items()):
        if user not in named and junked.found > time.time() - RECORD_DAYS * DAY:
            text = (
                f"{junked.ham:,} of the {junked.messages:,} messages that a sweep read in "
                f"{printable(user)}'s Junk were clear ham"
            )
            yield Finding(Level.WARNING, "reporters", text, ADVICE)

"""A month at a mail site whose users correct only some of the filter's mistakes.

Each day the filter sorts the mail into INBOX and Junk, and users act as `Habits` says. A move between the
two is reported that evening. With `nightly`, the filter also sees each message in its folder once it has
lain there for three days. docs/accuracy.md lists the assumptions.
"""

import itertools
import random
import re
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from pathlib import Path
from typing import NamedTuple, Protocol

from spamodds.label import Label
from testkit import sets
from testkit.corpus import labelled

DAYS = 30
# The first tenth of the time is already sorted correctly when the filter is installed.
HISTORY_SHARE = 0.1
# A site's last user arrives after this share of the time, with no history.
NEWCOMER_SHARE = 0.4
SETTLING_DAYS = 3
FALSE_POSITIVE_COST = 9
CLEAR = 6.9

# The sites whose results are published. No constant is chosen on these.
SITES = {
    "spamassassin": ("easy_ham", "easy_ham_2", "hard_ham"),
    "enron-a": ("enron1", "enron2", "enron3"),
    "enron-b": ("enron4", "enron5", "enron6"),
}
# Of every 16 spam in the SpamAssassin corpus, those that go with each folder of ham.
SPAM_SHARES = {"easy_ham": range(9), "easy_ham_2": range(9, 15), "hard_ham": range(15, 16)}


@dataclass(frozen=True)
class Habits:
    """Shares of the mail in each place. They are assumptions, so vary them. The rest lies unread."""

    ham_read: float = 0.70
    # Part of the read.
    ham_answered: float = 0.10
    # Junk used as a delete key.
    ham_junked: float = 0.005
    # Of the ham in Junk.
    ham_rescued: float = 0.30
    # Of the spam in INBOX: moved to Junk, and opened but left there.
    spam_reported: float = 0.50
    spam_read: float = 0.10


HABITS = {
    "usual": Habits(),
    "lazy": Habits(0.5, 0.05, 0.01, 0.15, 0.2, 0.15),
    "keen": Habits(0.85, 0.15, 0.002, 0.5, 0.7, 0.05),
    "idle": Habits(0, 0, 0, 0, 0, 0),
}


@dataclass(eq=False)
class Delivery:
    user: str
    label: Label
    raw: bytes
    day: int
    # Fixed, so that every filter meets the same users.
    luck: float
    score: float = 0.0
    # None for mail from before the filter was installed.
    tagged: bool | None = None
    in_junk: bool = False
    # As in a Maildir: R for answered, and S for read.
    flags: str = ""


class Sorter(Protocol):
    def sort(self, mail: list[Delivery]) -> None:
        """Set each message's score and whether it is tagged."""

    def report(self, reports: list[tuple[Label, Delivery]]) -> None: ...

    def sweep(self, settled: list[Delivery]) -> None: ...


class Costs(NamedTuple):
    ham: int
    spam: int
    ham_in_junk: int
    spam_missed: int
    cost: int
    cost_at_best_threshold: int
    ham_at_long_odds: int
    spam_at_long_odds: int


def mailbox(corpora: Path, name: str) -> sets.Mail:
    """One user's mail, in the order of its arrival."""
    if name in sets.ENRON:
        return labelled(corpora, name)

    def folder(pattern: str, label: Label) -> sets.Mail:
        files = (path.read_bytes() for path in sorted(corpora.glob(f"spamassassin/{pattern}/*")))
        mail = [raw.partition(b"\n")[2] if raw.startswith(b"From ") else raw for raw in files]
        return [(label, raw) for raw in sorted(mail, key=arrival)]

    spam = [row for at, row in enumerate(folder("spam*", Label.SPAM)) if at % 16 in SPAM_SHARES[name]]
    runs = folder(name, Label.HAM), spam
    placed = [((at + 0.5) / len(run), row) for run in runs for at, row in enumerate(run)]
    return [row for _, row in sorted(placed, key=lambda pair: pair[0])]


def arrival(message: bytes) -> int:
    stamp = re.search(rb"^(?:Received:(?:.|\n[ \t])*?;|Date:)\s*((?:.|\n[ \t])*)", message[:8000], re.M)
    parsed = stamp and parsedate_tz(" ".join(stamp[1].decode("latin-1").split()))
    return mktime_tz(parsed) if parsed else 0


def schedule(mailboxes: list[sets.Mail], seed: int, days: int = DAYS) -> list[list[Delivery]]:
    """Each day's mail."""
    dice, mail = random.Random(seed), []
    for number, box in enumerate(mailboxes, 1):
        user, start = f"user{number}@example.test", round(NEWCOMER_SHARE * days) * (number == len(mailboxes))
        for at, (label, raw) in enumerate(box):
            named = re.search(rb"(?im)^message-id:", raw.partition(b"\n\n")[0])
            name = b"" if named else b"Message-ID: <%032x@example.org>\n" % dice.getrandbits(128)
            day = start + at * (days - start) // len(box)
            mail.append(Delivery(user, label, name + raw, day, dice.random()))
    mail.sort(key=lambda each: (each.day, dice.random()))
    return [[each for each in mail if each.day == day] for day in range(days)]


def act(mail: Delivery, habits: Habits) -> Label | None:
    """File the message as its user would. Returns the label that a move reports."""
    luck, mail.flags = mail.luck, ""
    if mail.tagged:
        report = Label.HAM if mail.label == Label.HAM and luck < habits.ham_rescued else None
    elif mail.label == Label.SPAM:
        report = Label.SPAM if luck < habits.spam_reported else None
        mail.flags = "S" * (luck > 1 - habits.spam_read)
    else:
        report = Label.SPAM if luck > 1 - habits.ham_junked else None
        mail.flags = "R" * (luck < habits.ham_answered) + "S" * (luck < habits.ham_read)
    mail.in_junk = mail.tagged != bool(report)
    mail.flags = "S" if report else mail.flags
    return report


def live(days: list[list[Delivery]], sorter: Sorter, habits: Habits, *, nightly: bool) -> list[Delivery]:
    """The mail that the filter sorted."""
    installed = round(HISTORY_SHARE * len(days))
    history = [*itertools.chain(*days[:installed])]
    for each in history:
        each.in_junk, each.flags = (True, "") if each.label == Label.SPAM else (False, "S")
    sorter.sweep(history)
    for day in range(installed, len(days)):
        sorter.sort(days[day])
        sorter.report([(label, each) for each in days[day] if (label := act(each, habits))])
        if nightly and day - SETTLING_DAYS >= installed:
            sorter.sweep(days[day - SETTLING_DAYS])
    return [*itertools.chain(*days[installed:])]


def costs(mail: list[Delivery]) -> Costs:
    ham, spam = ([each for each in mail if each.label == label] for label in (Label.HAM, Label.SPAM))
    junked, missed = sum(bool(each.tagged) for each in ham), sum(not each.tagged for each in spam)
    cost = best = FALSE_POSITIVE_COST * len(ham)
    for _, tied in itertools.groupby(sorted(mail, key=lambda each: each.score), key=lambda each: each.score):
        cost += sum(1 if each.label == Label.SPAM else -FALSE_POSITIVE_COST for each in tied)
        best = min(best, cost)
    clear = [sum(each.score >= CLEAR for each in members) for members in (ham, spam)]
    return Costs(len(ham), len(spam), junked, missed, FALSE_POSITIVE_COST * junked + missed, best, *clear)

"""What verified senders, answers and tastes save.

    python -m bench.people CORPORA [--seed N] [--broken SHARE] [RUN...]

The simulated month at the `spamassassin` site, with the nightly sweep and the mail of testkit/people.py.
Each RUN has the same mail and users. It is `all`, `no-senders`, `no-answers`, `no-taste` or `none`.
Seed 1 is published, so try changes on others. SHARE is how much real mail of a signing domain fails DMARC.
"""

import argparse
import contextlib
import os
import tempfile
from collections import Counter
from pathlib import Path
from unittest import mock

from bench.simulate import ProductSorter
from bench.table import heading, row
from spamodds.label import Label
from testkit.people import BROKEN_SHARE, Incoming, Kind, with_people
from testkit.senders import TRUSTING, received
from testkit.simulation import SITES, Habits, costs, live, mailbox, schedule

FEATURES = frozenset({"senders", "answers", "taste"})
RUNS = {
    "all": FEATURES,
    **{f"no-{name}": FEATURES - {name} for name in sorted(FEATURES)},
    "none": frozenset(),
}
# No setting turns tastes off. A lesson without a sender makes none, and is always learned for everyone.
WITHOUT_TASTE = "import spamodds.tokens.sender as module\nmodule.sender_of = lambda message, author: None\n"


class PeopleSorter(ProductSorter):
    """The product with some of the features. Without `answers`, it sees neither outgoing mail nor Sent."""

    def __init__(self, home: Path, stack: contextlib.ExitStack, features: frozenset[str]) -> None:
        self._sees_outgoing = "answers" in features
        if "taste" not in features:
            (home / "sitecustomize.py").write_text(WITHOUT_TASTE)
            path = os.pathsep.join(filter(None, [str(home), os.environ.get("PYTHONPATH")]))
            stack.enter_context(mock.patch.dict(os.environ, PYTHONPATH=path))
        super().__init__(home, stack, **(TRUSTING if "senders" in features else {}))
        self._asked: dict[tuple[str, str], Label] = {}
        # Of the newsletters that came after their user's move, how many were filed as it asked, and not.
        self.obeyed: Counter[bool] = Counter()

    def sort(self, mail: list[Incoming]) -> None:
        for each in mail:
            if each.question and self._sees_outgoing:
                envelope = {b"M": _path(each.user), b"R": _path(each.question.to)}
                self._milter(each.question.raw, envelope, login=each.user)
        super().sort(mail)
        for each in mail:
            if each.kind is Kind.NEWSLETTER and (asked := self._asked.get((each.user, each.author))):
                self.obeyed[each.tagged == (asked is Label.SPAM)] += 1

    def report(self, reports: list[tuple[Label, Incoming]]) -> None:
        super().report(reports)
        self._asked.update({(each.user, each.author): label for label, each in reports})

    def sweep(self, settled: list[Incoming]) -> None:
        for each in settled:
            if each.question and self._sees_outgoing:
                self._store(each.user, ".Sent", each.question.raw, "S")
        super().sweep(settled)

    def _receive(self, mail: Incoming) -> dict[str, str]:
        address, name, helo = _client(mail)
        family = "6" if ":" in address else "4"
        connect = f"{name}\0{family}".encode() + b"\xc0\0" + address.encode() + b"\0"
        envelope = {b"C": connect, b"H": f"{helo}\0".encode(), b"R": _path(mail.user)}
        return self._milter(mail.raw, envelope, queue_id=mail.queue_id)

    def _received(self, mail: Incoming) -> str:
        return received(*_client(mail), mail.queue_id).decode().rstrip()


def _path(address: str) -> bytes:
    return f"<{address}>\0".encode()


def _client(mail: Incoming) -> tuple[str, str, str]:
    client = mail.client
    return client.address.decode(), client.name.decode() or "unknown", client.helo.decode() or "unknown"


def month(corpora: Path, seed: int, broken: float = BROKEN_SHARE) -> list[list[Incoming]]:
    days = schedule([mailbox(corpora, box) for box in SITES["spamassassin"]], seed)
    return with_people(corpora, days, seed, broken)


def _mistakes(mail: list[Incoming]) -> str:
    found = costs(mail)
    return f"{found.cost:,} ({found.ham_in_junk}, {found.spam_missed})"


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--broken", type=float, default=BROKEN_SHARE)
    parser.add_argument("runs", nargs="*")
    options = parser.parse_intermixed_args()
    if {*options.runs} - {*RUNS}:
        parser.error(f"the runs are {', '.join(RUNS)}")
    heading("Run", "Cost (ham in Junk, spam missed)", *Kind, "Newsletters misfiled after a move")
    for run in options.runs or RUNS:
        with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
            sorter = PeopleSorter(Path(folder), stack, RUNS[run])
            mail = live(month(options.corpora, options.seed, options.broken), sorter, Habits(), nightly=True)
        parts = [mail, *([each for each in mail if each.kind is kind] for kind in Kind)]
        row(run, *map(_mistakes, parts), f"{sorter.obeyed[False]} of {sorter.obeyed.total()}")
    row("Ham, spam", *(f"{found.ham:,}, {found.spam:,}" for found in map(costs, parts)), "")


if __name__ == "__main__":
    main()

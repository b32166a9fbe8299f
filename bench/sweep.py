"""Time and memory of `spamodds sweep` on a large server: python -m bench.sweep CORPORA [MAILBOXES...]

Each mailbox has 333 messages on average, and a few have far more. The default is 300 and 3,000 mailboxes.
Past the first 100,000, messages are hard links to those, and a mailbox never holds one twice.
"""

import os
import random
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

from bench import table
from bench.sources import run
from spamodds.clock import DAY
from spamodds.label import Label
from testkit.corpus import synthetic

DISTINCT, PER_MAILBOX, NEW_PER_NIGHT = 100_000, 1000 / 3, 1000
READ_SHARE = 0.7


class Server:
    def __init__(self, root: Path, mailboxes: int) -> None:
        self.dice, self.serial = random.Random(1), count()
        self.maildirs = [f"{root}/example{n % 30}.org/user{n}/Maildir" for n in range(mailboxes)]
        for maildir in self.maildirs:
            for folder in ("", ".Junk", ".Sent", ".Trash"):
                for place in ("cur", "new", "tmp"):
                    Path(maildir, folder, place).mkdir(parents=True)

    def deliver(self, maildir: str, label: Label, original: str, days_ago: float) -> None:
        folder, flags = (
            (".Junk", "") if label is Label.SPAM else ("", "S" * (self.dice.random() < READ_SHARE))
        )
        name = f"{int(time.time() - days_ago * DAY)}.M{next(self.serial)}.mx:2,{flags}"
        os.link(original, f"{maildir}/{folder}/cur/{name}")

    def fill(self, mail: list[tuple[Label, str]]) -> int:
        weights = [self.dice.lognormvariate(0, 1) for _ in self.maildirs]
        unit, total = PER_MAILBOX * len(weights) / sum(weights), 0
        for maildir, weight in zip(self.maildirs, weights, strict=True):
            for _ in range(round(weight * unit)):
                self.deliver(maildir, *mail[total % len(mail)], self.dice.uniform(5, 300))
                total += 1
        return total


def originals(corpora: Path, folder: Path) -> Iterator[tuple[Label, str]]:
    for number, (label, raw) in enumerate(synthetic(corpora, DISTINCT + NEW_PER_NIGHT)):
        (folder / str(number)).write_bytes(raw)
        yield label, str(folder / str(number))


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        stream = originals(Path(sys.argv[1]), Path(folder))
        old, new = list(islice(stream, DISTINCT)), list(stream)
        table.heading("Sweep", "Time", "CPU", "Memory")
        for mailboxes in map(int, sys.argv[2:] or (300, 3000)):
            root, state = Path(folder, f"vmail-{mailboxes}"), Path(folder, f"state-{mailboxes}")
            server = Server(root, mailboxes)
            run(f"{mailboxes:,} mailboxes, {server.fill(old):,} messages: the first", state, "sweep", root)
            run("Nothing is new", state, "sweep", root)
            for label, original in new:
                server.deliver(server.dice.choice(server.maildirs), label, original, 4)
            run(f"{len(new):,} messages are new", state, "sweep", root)


if __name__ == "__main__":
    main()

"""What `evaluate` tells a simulated site, against the truth: python -m bench.evaluate CORPORA [RUN...]

A RUN is SITE:FEEDBACK:HABITS, such as enron-a:nightly:lazy. FEEDBACK is reports, nightly, or labels, where an
administrator labels every message. `evaluate` runs on day 20, and its advice on refusing is tried on the
last ten days.
"""

import contextlib
import json
import sys
import tempfile
from pathlib import Path

from bench.simulate import ProductSorter
from spamodds.label import Label
from testkit.simulation import HABITS, SITES, Delivery, costs, live, mailbox, schedule

DAY_OF_EVALUATION = 20
RUNS = [
    "spamassassin:reports:usual",
    "enron-a:reports:lazy",
    "enron-b:reports:keen",
    "spamassassin:nightly:lazy",
    "enron-a:nightly:keen",
    "enron-b:nightly:usual",
    "spamassassin:labels:usual",
    "enron-a:labels:usual",
]
COLUMNS = [
    "Run",
    "Spam caught: true",
    "stated",
    "in the test",
    "Ham flagged: true",
    "stated",
    "in the test",
    "Advised reject",
    "Later ham refused",
    "Later spam refused",
]


class EvaluatingSorter(ProductSorter):
    def __init__(self, home: Path, stack: contextlib.ExitStack, *, labels: bool) -> None:
        super().__init__(home, stack)
        self._labels = labels
        self.report_given: dict = {}

    def sort(self, mail: list[Delivery]) -> None:
        if mail[0].day == DAY_OF_EVALUATION:
            self.report_given = json.loads(self._product.run("evaluate", "--json"))
        super().sort(mail)

    def sweep(self, settled: list[Delivery]) -> None:
        if not self._labels:
            super().sweep(settled)
            return
        with tempfile.TemporaryDirectory() as folder:
            for number, each in enumerate(settled):
                Path(folder, each.label).mkdir(exist_ok=True)
                Path(folder, each.label, f"{number:06}.eml").write_bytes(self._delivered(each))
            self._product.run("learn", folder)


def span(shares: dict | None, digits: int) -> str:
    return f"{100 * shares['low']:.{digits}f}-{shares['high']:.{digits}%}" if shares else "none"


def row(corpora: Path, run: str) -> list[str]:
    site, feedback, habits = run.split(":")
    days = schedule([mailbox(corpora, box) for box in SITES[site]], seed=1)
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        sorter = EvaluatingSorter(Path(folder), stack, labels=feedback == "labels")
        mail = live(days, sorter, HABITS[habits], nightly=feedback != "reports")
    truth = costs([each for each in mail if each.day < DAY_OF_EVALUATION])
    said, test, refusal = (sorter.report_given[name] for name in ("deliveries", "figures", "refusal"))
    cells = [
        run,
        f"{1 - truth.spam_missed / truth.spam:.1%}",
        span(said["recall"], 1),
        f"{test['recall']:.1%}" if test else "none",
        f"{truth.ham_in_junk / truth.ham:.2%}",
        span(said["false_positive_rate"], 2),
        f"{test['false_positive_rate']:.2%}" if test else "none",
    ]
    if (threshold := refusal["threshold"]) is None:
        return [*cells, "too early", "", ""]
    ham, spam = (
        [each.score >= threshold for each in mail if each.day >= DAY_OF_EVALUATION and each.label == label]
        for label in (Label.HAM, Label.SPAM)
    )
    advised = f"{threshold}, for {refusal['spam_refused']:.0%} of spam"
    return [*cells, advised, f"{sum(ham)} of {len(ham):,}", f"{sum(spam) / len(spam):.0%}"]


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print("|", " | ".join(COLUMNS), "|\n" + "|---" * len(COLUMNS) + "|")
    for run in sys.argv[2:] or RUNS:
        print("|", " | ".join(row(Path(sys.argv[1]), run)), "|", flush=True)


if __name__ == "__main__":
    main()

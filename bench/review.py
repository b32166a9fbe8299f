"""What ten labels a day are worth: python -m bench.review CORPORA [SEEDS]

Each evening of the simulated month, an administrator labels what `spamodds review` would offer, without
mistakes. The figures are the month's costs, as in docs/accuracy.md, averaged over the seeds.
"""

import random
import sys
from pathlib import Path
from statistics import mean

from bench.table import heading, row
from spamodds.decisions.doubt import BORDERLINE, doubt, in_turns, objection
from spamodds.filter.review import DISPUTE_DAYS
from spamodds.label import Label
from spamodds.settings.schema import Settings
from spamodds.strength import Strength, Trust, contradicts
from testkit.simulation import HABITS, SITES, Delivery, costs, live, mailbox, schedule
from testkit.twin import Twin, keys

LABELS = 10
TAG = Settings().thresholds.tag


class Reviewed(Twin):
    def __init__(self, borderline_per_day: int) -> None:
        super().__init__()
        self.labelled: set[Delivery] = set()
        self._per_day = borderline_per_day
        self._today: list[Delivery] = []
        self._kept: list[Delivery] = []
        self._objections: dict[Delivery, float] = {}

    def sort(self, mail: list[Delivery]) -> None:
        super().sort(mail)
        self._today = mail
        near = [each for each in mail if doubt(each.score, TAG) < BORDERLINE]
        self._kept += sorted(near, key=lambda each: doubt(each.score, TAG))[: self._per_day]

    def _move(self, mail: Delivery, label: Label) -> None:
        if contradicts(label, score := self._score(mail)):
            self._objections[mail] = objection(label, score, TAG)
        super()._move(mail, label)

    def report(self, reports: list[tuple[Label, Delivery]]) -> None:
        super().report(reports)
        for each in self.offers():
            self.labelled.add(each)
            self._learn(each, each.label, Strength.LABELLED, Trust.FULL)
        self._publish()

    def offers(self) -> list[Delivery]:
        def is_open(mail: Delivery) -> bool:
            return mail not in self.labelled and mail.day > self._today[0].day - DISPUTE_DAYS

        def present_doubt(mail: Delivery) -> float:
            return doubt(self.estimator.log_odds(keys(mail.raw), [mail.user]), TAG)

        doubtful = sorted(filter(is_open, self._kept), key=present_doubt)
        disputed = sorted(filter(is_open, self._objections), key=lambda mail: -self._objections[mail])
        return in_turns(doubtful, disputed, LABELS)


class Unreviewed(Reviewed):
    def offers(self) -> list[Delivery]:
        return []


class AtRandom(Reviewed):
    def offers(self) -> list[Delivery]:
        return random.Random(self._today[0].luck).sample(self._today, min(LABELS, len(self._today)))


PLANS = {
    "No review": lambda: Unreviewed(0),
    "Ten messages at random": lambda: AtRandom(0),
    "`review`, default settings": lambda: Reviewed(0),
    "`review`, `borderline_per_day: 10`": lambda: Reviewed(LABELS),
}


def main(corpora: Path, seeds: int) -> None:
    sites = [[mailbox(corpora, name) for name in names] for names in SITES.values()]
    heading("Labels from", "Labels a day", *SITES, "Sum", "Change")
    baseline = 0.0
    for name, plan in PLANS.items():
        by_site, labels = [], []
        for boxes in sites:
            runs = []
            for seed in range(1, seeds + 1):
                mail = live(schedule(boxes, seed), twin := plan(), HABITS["usual"], nightly=True)
                runs.append(costs(mail).cost)
                labels.append(len(twin.labelled) / len({each.day for each in mail}))
            by_site.append(mean(runs))
        baseline = baseline or sum(by_site)
        figures = (f"{cost:,.0f}" for cost in (*by_site, sum(by_site)))
        row(name, f"{mean(labels):.1f}", *figures, f"{sum(by_site) / baseline - 1:+z.0%}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 3)

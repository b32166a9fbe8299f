"""Try the constants of learning in memory: python -m bench.twin CORPORA [NAME=VALUE...]

It runs other mailbox groupings, seeds and habits than the published sites of bench.simulate. A NAME is a
constant of filter/sweep/rules.py, model/priors.py or strength.py, such as CAUTION=0.
"""

import sys
from pathlib import Path

from spamodds import strength
from spamodds.filter.sweep import rules
from spamodds.model import priors
from testkit.simulation import DAYS, HABITS, Costs, costs, live, mailbox, schedule
from testkit.twin import Twin

# The last mailbox of each is the newcomer's.
TUNING_SITES = [
    ("enron3 enron1 enron2", 2, "usual"),
    ("enron6 enron4 enron5", 3, "usual"),
    ("enron5 enron2 enron4", 4, "lazy"),
    ("enron4 enron6 enron1", 5, "keen"),
    ("enron2 enron3 enron6", 6, "usual"),
    ("hard_ham easy_ham easy_ham_2", 7, "lazy"),
    ("easy_ham_2 easy_ham hard_ham", 8, "keen"),
    ("enron1 enron5 enron3", 9, "lazy"),
]
HALF_A_YEAR = 180
# Whether it sweeps each night, whether its users do nothing, and for how many days.
CONDITIONS = {
    "nightly": (True, False, DAYS),
    "reports": (False, False, DAYS),
    "idle users, nightly": (True, True, HALF_A_YEAR),
    "idle users, no learning": (False, True, HALF_A_YEAR),
}


def override(setting: str) -> None:
    name, _, value = setting.partition("=")
    modules = [module for module in (rules, priors, strength) if name.isupper() and hasattr(module, name)]
    if not modules:
        sys.exit(__doc__)
    for module in modules:
        setattr(module, name, float(value))


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for setting in sys.argv[2:]:
        override(setting)
    names = {name for boxes, _, _ in TUNING_SITES for name in boxes.split()}
    mail = {name: mailbox(Path(sys.argv[1]), name) for name in names}
    print("condition", *Costs._fields, "cost of each site", sep="\t")
    for title, (nightly, idle, length) in CONDITIONS.items():
        results, delivered = [], []
        for boxes, seed, habits in TUNING_SITES:
            days = schedule([mail[name] for name in boxes.split()], seed, length)
            delivered += (own := live(days, Twin(), HABITS["idle" if idle else habits], nightly=nightly))
            results.append(costs(own))
        each = " ".join(str(result.cost) for result in results)
        print(title, *map(sum, zip(*results, strict=True)), each, sep="\t", flush=True)
        # Drift would show as a trend from month to month.
        for month in range(length // DAYS if length > DAYS else 0):
            print(f"  month {month + 1}", *costs([m for m in delivered if m.day // DAYS == month]), sep="\t")


if __name__ == "__main__":
    main()

"""Fit how much evidence of spam long odds need. bench.tune calls this with the training halves."""

import numpy as np

from spamodds.label import Label
from spamodds.model.calibrated import Calibrated
from spamodds.model.calibration import calibrate
from spamodds.model.counts import Counts
from spamodds.model.estimator import calibration_sample
from spamodds.model.learned import Learned
from spamodds.model.priors import Shift
from spamodds.settings.scoring import ModelSettings
from spamodds.strength import CLEAR_SPAM
from testkit import sets
from testkit.model import examples
from testkit.sets import Mail
from testkit.tokens import keys

# Half of all spam must reach CLEAR_SPAM. These trials learn less than a site does, so a little less will do.
CLEAR_SHARE = 0.47
LEARNED_SHARE = 0.6


def typical_share(mail: dict[str, Mail], start: tuple[float, ...]) -> float:
    """The strictest TYPICAL_SHARE that leaves enough later spam at long odds."""
    trials = []
    for whole in mail.values():
        cut, counts = int(LEARNED_SHARE * len(whole)), Counts()
        taught = examples(whole[:cut])
        for example in taught:
            counts.add(example.keys, example.label)
        calibration = calibrate(Learned(counts), calibration_sample(taught), start=start)
        trials.append(
            (
                Learned(counts),
                calibration,
                [keys(raw) for _, raw in sets.of(whole[cut:], Label.SPAM)],
            )
        )

    def clear_share(share: float) -> float:
        scores: list[float] = []
        for learned, calibration, spam in trials:
            formula = Calibrated(learned, calibration, ModelSettings(), share)
            scores += [sum(formula.contributions(message, Shift()).values()) for message in spam]
        return float(np.mean(np.array(scores) >= CLEAR_SPAM))

    return next((step / 100 for step in range(50, 2, -2) if clear_share(step / 100) >= CLEAR_SHARE), 0.02)

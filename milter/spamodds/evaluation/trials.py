"""Learn some messages and score others."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spamodds.errors import DataError
from spamodds.evaluation import splits
from spamodds.evaluation.cases import Case
from spamodds.evaluation.estimators import Method, Model, Product
from spamodds.evaluation.figures import Mask, Scores, fewest_errors, ranking_error_percent
from spamodds.evaluation.splits import Round
from spamodds.label import Label
from spamodds.model.calibration import SAMPLE_PER_CLASS, Calibration, calibrate
from spamodds.model.counts import Counts
from spamodds.model.estimator import Estimator

# Refitting at a steady rate of growth keeps a replay linear.
REFIT_GROWTH = 1.2
CURVE_FROM = 20
CURVE_TEST_MESSAGES = 5000


class Trial(NamedTuple):
    """The tested messages with their scores, and the last model with what it had learned."""

    tested: list[Case]
    scores: Scores
    model: Model
    learned: Sequence[Case]

    @property
    def is_spam(self) -> Mask:
        return np.array([case.label == Label.SPAM for case in self.tested])


class CurvePoint(NamedTuple):
    learned: int
    ranking_error_percent: float
    fewest_errors_percent: float


def run_rounds(rounds: Iterable[Round], method: Method) -> Trial:
    tested, scores = [], []
    for train, test in rounds:
        if missing := set(Label) - {case.label for case in train}:
            raise DataError(f"this split leaves no {' or '.join(sorted(missing))} to learn from")
        model = method.train(train)
        tested += test
        scores += [model.log_odds(method.evidence(case)) for case in test]
    return Trial(tested, np.array(scores), model, train)


def replay(cases: Sequence[Case], method: Method) -> Trial:
    """Score each message and then learn it, from the point where there is enough of both classes."""
    enough = min(
        method.settings.min_messages_per_class, *(len(group) // 2 for group in splits.by_class(cases))
    )
    seen: Counter[Label] = Counter()
    while min(seen[label] for label in Label) < max(enough, 1):
        seen[cases[seen.total()].label] += 1
    start = seen.total()
    if method.estimator != "calibrated":
        # These take as long to update as to train, so they learn in steps.
        cuts = [start]
        while cuts[-1] < len(cases):
            cuts.append(int(cuts[-1] * REFIT_GROWTH) + 1)
        steps = (Round(list(cases[:cut]), list(cases[cut:end])) for cut, end in pairwise(cuts))
        return run_rounds(steps, method)
    counts, empty, calibration, fitted_at = Counts(), Counts(), Calibration(), 0
    scores = []
    for at, case in enumerate(cases):
        if at >= start:
            if at > fitted_at * REFIT_GROWTH:
                calibration, fitted_at = calibrate(counts, empty, calibration_sample(cases[:at])), at
            scores.append(
                Estimator(counts, empty, calibration, method.settings).log_odds(method.evidence(case))
            )
        counts.add(case.keys, case.label)
    model = Product(
        Estimator(counts, empty, calibration, method.settings), method.settings.prior_log_odds or 0.0
    )
    return Trial(list(cases[start:]), np.array(scores), model, cases)


def calibration_sample(cases: Sequence[Case]) -> list[tuple[bytes, Label]]:
    groups = splits.by_class(sorted(cases, key=lambda case: case.identity))
    return [(case.keys, case.label) for group in groups for case in group[:SAMPLE_PER_CLASS]]


def learning_curve(split: Round, method: Method) -> list[CurvePoint]:
    """The figures with the latest half of the training mail, the latest quarter, and so on."""
    if len({case.label for case in split.test}) < 2:
        return []
    test = [
        case
        for group in splits.by_class(split.test)
        for case in group[:: 1 + len(split.test) // CURVE_TEST_MESSAGES]
    ]
    points: list[CurvePoint] = []
    train = split.train
    while not points or len(train) >= CURVE_FROM:
        trial = run_rounds([Round(train, test)], method)
        errors = 100 * fewest_errors(trial.scores, trial.is_spam) / len(test)
        points.append(CurvePoint(len(train), ranking_error_percent(trial.scores, trial.is_spam), errors))
        train = splits.last_of_each_class(train, 0.5).test
    return points[::-1]

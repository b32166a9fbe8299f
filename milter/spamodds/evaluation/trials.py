"""Learn some messages and score others."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from spamodds.errors import DataError
from spamodds.evaluation import splits
from spamodds.evaluation.cases import Case
from spamodds.evaluation.estimators import Classifier, Method
from spamodds.evaluation.figures import Mask, Scores, fewest_errors, ranking_error_percent
from spamodds.evaluation.learner import Learner
from spamodds.evaluation.splits import Round
from spamodds.label import Label

# Refitting at a steady rate of growth keeps a replay linear.
REFIT_GROWTH = 1.2
CURVE_FROM = 20
CURVE_TEST_MESSAGES = 5000


class Trial(NamedTuple):
    """The tested messages with their scores, and the last model with what it had learned."""

    tested: list[Case]
    scores: Scores
    model: Classifier
    learned: Sequence[Case]

    @property
    def is_spam(self) -> Mask:
        return np.array([case.label == Label.SPAM for case in self.tested], bool)


class CurvePoint(NamedTuple):
    learned: int
    ranking_error_percent: float
    fewest_errors_percent: float


def run_rounds(rounds: Iterable[Round], method: Method) -> Trial:
    tested, scores = [], []
    for train, test in rounds:
        if missing := set(Label) - {case.label for case in train}:
            raise DataError(f"this split leaves no {' or '.join(sorted(missing))} to learn from")
        # The last round's model must go before the next one is built.
        model = None
        model = method.train(train)
        tested += test
        scores += [method.score(model, case) for case in test]
    assert model
    return Trial(tested, np.array(scores), model, train)


def replay(cases: list[Case], method: Method, is_tested: Callable[[Case], bool]) -> Trial:
    """Score each message and then learn it, from the point where there is enough of both classes."""
    start = warm_up(cases, method.settings.min_messages_per_class)
    if method.estimator != "calibrated":
        # These take as long to update as to train, so they learn in steps.
        cuts = steps(start, len(cases))
        return run_rounds(
            (Round(cases[:cut], [*filter(is_tested, cases[cut:end])]) for cut, end in cuts), method
        )
    learner, scores = Learner(method.settings, cases[:start]), []
    for cut, end in steps(start, len(cases)):
        learner.refit()
        for case in cases[cut:end]:
            if is_tested(case):
                scores.append(method.score(method.model(learner.estimator()), case))
            learner.add(case)
    tested = [*filter(is_tested, cases[start:])]
    return Trial(tested, np.array(scores), method.model(learner.estimator()), cases)


def warm_up(cases: Sequence[Case], per_class: int) -> int:
    """How many messages it takes to learn that many of each class, or half of a smaller class."""
    places = [[at for at, case in enumerate(cases) if case.label == label] for label in Label]
    enough = min(per_class, *(len(found) // 2 for found in places))
    return max(found[enough - 1] for found in places) + 1


def steps(start: int, total: int) -> Iterator[tuple[int, int]]:
    while start < total:
        end = int(start * REFIT_GROWTH) + 1
        yield start, end
        start = end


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
        points.append(curve_point(run_rounds([Round(train, test)], method)))
        train = splits.last_of_each_class(train, 0.5).test
    return points[::-1]


def curve_point(trial: Trial) -> CurvePoint:
    errors = 100 * fewest_errors(trial.scores, trial.is_spam) / len(trial.tested)
    return CurvePoint(len(trial.learned), ranking_error_percent(trial.scores, trial.is_spam), errors)

"""A small logistic regression that stays near given weights, and expects some labels to be wrong."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# The precision of a Gaussian prior on the bias, on the scale of all weights together, and on each weight.
BIAS_PRECISION = 2.0
SCALE_PRECISION = 20.0
WEIGHT_PRECISION = 20.0
# Little mail justifies little confidence, so the scale starts below the 1 that suits much mail.
STARTING_SCALE = 0.9
WRONG_LABELS = 0.02
ROUNDS = 4


def fit(
    measures: Floats, is_spam: NDArray[np.bool_], importance: Floats, start: Floats
) -> tuple[float, Floats]:
    """The bias and weights that give log-odds at even priors."""
    signs = np.where(is_spam, 1.0, -1.0)
    rows = np.column_stack([np.ones(len(signs)), measures @ start, measures]) * signs[:, None]
    prior = np.array([0, STARTING_SCALE, *np.zeros(len(start))])
    precision = np.array([BIAS_PRECISION, SCALE_PRECISION, *np.full(len(start), WEIGHT_PRECISION)])

    spam, ham = importance[is_spam].sum(), importance[~is_spam].sum()
    own, other = np.where(is_spam, spam, ham), np.where(is_spam, ham, spam)
    # The classes weigh the same, and together as much as the smaller one can vouch for.
    balanced = importance * 2 * other / (spam + ham)
    # A small class takes in more of the large one's mistakes than the other way round.
    slips = WRONG_LABELS * np.minimum(other / own, 3)

    solution = minimise(rows, balanced, prior, precision, prior * 0)
    for _ in range(ROUNDS - 1):
        right = sigmoid(rows @ solution)
        believed = right / (right + slips * (1 - right))
        solution = minimise(rows, balanced * believed, prior, precision, solution)
    return float(solution[0]), solution[1] * start + solution[2:]


def minimise(rows: Floats, weights: Floats, prior: Floats, precision: Floats, guess: Floats) -> Floats:
    """Logistic regression on rows whose sign is their class, by Newton's method with step halving."""

    def loss(point: Floats) -> float:
        return float(weights @ np.logaddexp(0, -rows @ point) + precision @ (point - prior) ** 2 / 2)

    best = loss(guess)
    for _ in range(50):
        wrong = sigmoid(-rows @ guess)
        slope = precision * (guess - prior) - (weights * wrong) @ rows
        step = np.linalg.solve((rows.T * (weights * wrong * (1 - wrong))) @ rows + np.diag(precision), slope)
        if step @ slope < 1e-8:
            break
        while (lower := loss(guess - step)) > best:
            step /= 2
        guess, best = guess - step, lower
    return guess


def sigmoid(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)

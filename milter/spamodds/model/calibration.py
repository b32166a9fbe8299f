"""The weights that turn each field's measures into honest log-odds."""

from collections.abc import Sequence

import msgspec

from spamodds.field import Field
from spamodds.label import Label
from spamodds.model.evidence import Features, TokenWeights
from spamodds.model.fitted import STARTING_WEIGHTS
from spamodds.model.learned import Learned
from spamodds.strength import CLEAR_SPAM

SAMPLE_PER_CLASS = 1500
# Users' moves are the hardest mail, not a sample of it. They only fill a class up to this many messages.
MIN_SAMPLE = 100

# What a reader does not see can only count against a message, so its weights are not fitted.
UNSEEN = (Field.HIDDEN, Field.ALTERNATIVE)
FITTED = [field for field in Field if field not in (*UNSEEN, Field.COPY)]

# A message with this share of its word pairs known has a near twin among the learned, and flatters the fit.
TWIN_SHARE = 0.9
TWIN_WEIGHT = 0.1

# A sample cannot vouch for very long odds. So log-odds beyond DAMPED_FROM are damped, until CLEAR_SHARE
# of spam would be left at CLEAR_SPAM or more even if it came to score DRIFT lower than the sample's does.
DAMPED_FROM = 3.0
CLEAR_SHARE = 0.8
DRIFT = 1.25
# Less mail than this, counted as if its classes were even, can vouch for less still.
ENOUGH_MESSAGES = 200


class Calibration(msgspec.Struct, frozen=True):
    bias: float = 0.0
    weights: tuple[float, ...] = tuple(weight for field in Field for weight in STARTING_WEIGHTS[field])
    # The power to which log-odds are raised, in units of DAMPED_FROM.
    damping: float = 1.0


def calibrate(
    learned: Learned,
    sample: Sequence[tuple[bytes, Label]],
    min_token_count: int = 1,
    *,
    start: tuple[float, ...] = Calibration().weights,
) -> Calibration:
    """Fit to learned messages, each measured as if it alone had not been learned."""
    if len({label for _, label in sample}) < 2:
        return Calibration()

    # Scoring does without NumPy, which takes longer to import than all the rest.
    import numpy as np

    from spamodds.model.regression import fit

    token_weights = TokenWeights(learned.spam, learned.ham, min_token_count)
    features = [
        Features(token_weights, keys, learned.totals(keys), label == Label.SPAM, label == Label.HAM)
        for keys, label in sample
    ]
    is_spam = np.array([label == Label.SPAM for _, label in sample])
    importance = np.array(
        [TWIN_WEIGHT if each.known_share(Field.PAIR) > TWIN_SHARE else 1 for each in features]
    )
    fitted = np.repeat(np.isin(list(Field), FITTED), 3)
    measures = np.array([each.measures() for each in features])[:, fitted]
    weights = np.array(start)
    bias, weights[fitted] = fit(measures, is_spam, importance, weights[fitted])
    clear = np.quantile(bias + measures[is_spam] @ weights[fitted], 1 - CLEAR_SHARE) - DRIFT
    damping = np.log(CLEAR_SPAM / DAMPED_FROM) / np.log(max(clear, CLEAR_SPAM) / DAMPED_FROM)
    even = 4 * learned.spam * learned.ham / (learned.spam + learned.ham)
    damping *= min(1, even / ENOUGH_MESSAGES) ** 0.5
    return Calibration(bias, tuple(weights.tolist()), float(damping))

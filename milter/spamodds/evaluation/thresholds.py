"""Thresholds that keep false positives within a budget, with a stated confidence.

The bounds are binomial (Clopper-Pearson). They assume nothing about the scores, only that
future ham is like the tested ham.
"""

import math

import msgspec
import numpy as np

from spamodds.evaluation.figures import Mask, Scores

CONFIDENCE = 0.95
# However clean the test, mail is not tagged at odds below even, nor refused below 100 to 1.
LOWEST = {"tag": 0.0, "reject": 4.6}


class Advice(msgspec.Struct):
    action: str
    budget: float
    confidence: float
    ham_tested: int
    ham_needed: int
    # With too little ham, the bound is the best that it could show, and the other three are None.
    threshold: float | None = None
    false_positives: int | None = None
    false_positive_bound: float = 1.0
    spam_caught: float | None = None


def chances_of_at_most(errors: int, trials: int, rate: float) -> Scores:
    """The binomial distribution function, at 0 to `errors`."""
    steps = np.arange(errors)
    log_ratios = np.log((trials - steps) / (steps + 1)) + math.log(rate) - math.log1p(-rate)
    return np.cumsum(np.exp(trials * math.log1p(-rate) + np.cumsum(np.append(0, log_ratios))))


def upper_bound(errors: int, trials: int) -> float:
    """The highest rate under which so few errors would not be a surprise."""
    if errors >= trials:
        return 1.0
    low, high = 0.0, 1.0
    for _ in range(40):
        rate = (low + high) / 2
        low, high = (
            (rate, high) if chances_of_at_most(errors, trials, rate)[-1] > 1 - CONFIDENCE else (low, rate)
        )
    return high


def advise(budgets: dict[str, float], scores: Scores, is_spam: Mask) -> list[Advice]:
    """Advice for each action, the mildest first. No threshold is below the one before."""
    found, lowest = [], -math.inf
    for action, budget in budgets.items():
        found.append(advise_one(action, budget, max(lowest, LOWEST[action]), scores, is_spam))
        lowest = found[-1].threshold or lowest
    return found


def advise_one(action: str, budget: float, lowest: float, scores: Scores, is_spam: Mask) -> Advice:
    ham, spam = np.sort(scores[~is_spam])[::-1], scores[is_spam]
    needed = math.ceil(math.log(1 - CONFIDENCE) / math.log1p(-budget))
    advice = Advice(action, budget, CONFIDENCE, len(ham), needed)
    allowed = int((chances_of_at_most(len(ham), len(ham), budget) <= 1 - CONFIDENCE).sum()) - 1
    if allowed < 0:
        advice.false_positive_bound = upper_bound(0, len(ham))
        return advice
    advice.threshold = threshold = max(lowest, math.floor(ham[allowed] * 10 + 1) / 10)
    advice.false_positives = int((ham >= threshold).sum())
    advice.false_positive_bound = upper_bound(advice.false_positives, len(ham))
    advice.spam_caught = float((spam >= threshold).mean()) if len(spam) else None
    return advice

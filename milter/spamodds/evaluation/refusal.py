"""Recommend a reject threshold from the few thousand ham that a site has.

Proving a rate of 1 in 10,000 takes 30,000 ham. This instead keeps a margin above the highest score that good
mail is known to have had, and states what that much ham does prove. bench/evaluate.py tests the advice on
later mail.
"""

import math

import msgspec
import numpy as np

from spamodds.evaluation.deliveries import FEWEST_RESCUED, History
from spamodds.evaluation.figures import Scores
from spamodds.evaluation.thresholds import upper_bound
from spamodds.evaluation.trials import Trial

LOWEST_THRESHOLD, MARGIN = 6.9, 1.5
ENOUGH_HAM = 300
# In this many ham, one may pass the threshold. Some labels in a large ledger are wrong.
HAM_PER_OUTLIER = 10_000
# A threshold that refuses less of the spam than this is not worth its risk.
WORTHWHILE_SHARE = 0.1


class Refusal(msgspec.Struct):
    # The tested ham, and as much of the delivered ham as users are sure to have checked.
    ham_seen: int
    highest_ham: float | None
    highest_ham_name: str | None
    # These are None if too little ham was seen.
    threshold: float | None = None
    false_positive_bound: float | None = None
    spam_refused: float | None = None

    @property
    def is_worthwhile(self) -> bool:
        return self.threshold is not None and (self.spam_refused or 0) >= WORTHWHILE_SHARE


def advise_on_refusal(trial: Trial, history: History | None, *, test_is_fair: bool) -> Refusal:
    """High-scoring ham is a warning wherever it is found, but only a fair sample can reassure."""
    scored = zip(trial.scores.tolist(), trial.tested, trial.is_spam, strict=True)
    ham = [(score, case) for score, case, is_spam in scored if not is_spam]
    seen, spam = len(ham) * test_is_fair, trial.scores[trial.is_spam]
    if history:
        ham += history.rescued
        # Users who correct nothing have checked nothing.
        if history.deliveries.false_positive_rate:
            seen += int(FEWEST_RESCUED * (history.deliveries.passed - history.deliveries.missed_spam))
        if len(history.spam_scores) > len(spam):
            spam = np.append(history.spam_scores, [-math.inf] * history.deliveries.missed_spam)
    ham.sort(key=lambda pair: -pair[0])
    deciding = ham[seen // HAM_PER_OUTLIER :][:1]
    found = Refusal(seen, *((deciding[0][0], deciding[0][1].name) if deciding else (None, None)))
    if seen >= ENOUGH_HAM:
        threshold = max(LOWEST_THRESHOLD, math.ceil(10 * ((found.highest_ham or 0) + MARGIN)) / 10)
        found.threshold, found.spam_refused = threshold, share_from(threshold, spam)
        found.false_positive_bound = upper_bound(sum(score >= threshold for score, _ in ham), seen)
    return found


def share_from(threshold: float, scores: Scores) -> float | None:
    return float((scores >= threshold).mean()) if len(scores) else None

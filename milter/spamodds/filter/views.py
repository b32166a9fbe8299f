"""Text that can only raise the score: the message is also scored as other readers would see it.

The highest score counts. docs/model.md gives the reasons.
"""

from collections.abc import Callable

from spamodds.model.calibrated import WEAK_AT_MOST
from spamodds.model.estimator import Evidence
from spamodds.tokens.tokenizer import Tokenized


def weigh_with_views(weigh: Callable[[bytes], Evidence], tokenized: Tokenized) -> Evidence:
    """What a view adds to the score is a share of its own, under the view's name."""
    evidence = weigh(tokenized.keys)
    for keys in tokenized.link_views:
        evidence = _raised(evidence, "redirect", weigh(keys).log_odds)
    if evidence.log_odds < WEAK_AT_MOST:
        for view in tokenized.body_views:
            # Good mail can carry a spam, as a complaint does. So this can get it tagged, but not refused.
            evidence = _raised(evidence, view.name, min(WEAK_AT_MOST, weigh(view.keys()).log_odds))
    return evidence


def _raised(evidence: Evidence, name: str, log_odds: float) -> Evidence:
    if log_odds <= evidence.log_odds:
        return evidence
    share = evidence.fields.get(name, 0.0) + log_odds - evidence.log_odds
    return Evidence(log_odds, {**evidence.fields, name: share})

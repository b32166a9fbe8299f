"""Text that can only raise the score: the message is also scored as other readers would see it.

The highest score counts. docs/model.md gives the reasons.
"""

import math
from collections.abc import Callable, Sequence

from spamodds.field import Field
from spamodds.model.calibrated import WEAK_AT_MOST
from spamodds.model.estimator import Estimator, Evidence
from spamodds.tokens.tokenizer import ATTACHMENT, Tokenized

SENDER_SHARES = (str(Field.HEADER), str(Field.RECEIVED))


def weigh_with_views(weigh: Callable[[bytes], Evidence], tokenized: Tokenized) -> Evidence:
    """What a view adds to the score is a share of its own, under the view's name."""
    evidence = weigh(tokenized.keys)
    for keys in tokenized.link_views:
        evidence = _raised(evidence, "redirect", weigh(keys).log_odds)
    if evidence.log_odds < WEAK_AT_MOST:
        for view in tokenized.body_views:
            log_odds, fields = weigh(view.keys())
            log_odds -= math.log(view.among)
            if view.name == ATTACHMENT:
                # Invoices and contracts read like spam to a model that knows only bodies. So here what speaks
                # for the sender counts twice.
                log_odds += min(0.0, sum([fields.get(name, 0.0) for name in SENDER_SHARES]))
            # Good mail can carry a spam, as a complaint does. So this can get it tagged, but not refused.
            evidence = _raised(evidence, view.name, min(WEAK_AT_MOST, log_odds))
    return evidence


def log_odds_for_learning(
    estimator: Estimator, tokenized: Tokenized, recipients: Sequence[str]
) -> float | None:
    """None while untrained. Without the views, spam in an attachment would pass for clear ham."""
    if not estimator.trained:
        return None
    return weigh_with_views(lambda keys: estimator.weigh_for_learning(keys, recipients), tokenized).log_odds


def _raised(evidence: Evidence, name: str, log_odds: float) -> Evidence:
    if log_odds <= evidence.log_odds:
        return evidence
    share = evidence.fields.get(name, 0.0) + log_odds - evidence.log_odds
    return Evidence(log_odds, {**evidence.fields, name: share})

"""Apply the recipients' taste in senders to a decision. The administrator's lists take precedence."""

from msgspec.structs import replace

from spamodds.label import Label
from spamodds.policy.decision import Action, Decision, Rule, SenderTaste

YIELDING_RULES = (Rule.THRESHOLD, Rule.ANSWER, Rule.OTHER_FILTER)
# As for a copy of learned mail: wanted mail scores at most the first, and junked mail at least the second.
WANTED_AT_MOST, JUNKED_AT_LEAST = -2.0, 3.9


def scored(log_odds: float, label: Label | None) -> float:
    if label is None:
        return log_odds
    return max(log_odds, JUNKED_AT_LEAST) if label is Label.SPAM else min(log_odds, WANTED_AT_MOST)


def with_taste(decision: Decision, taste: SenderTaste | None) -> Decision:
    """A taste gets mail tagged or accepted, and never refused or held."""
    if not taste or decision.rule not in YIELDING_RULES or decision.log_odds is None:
        return decision
    decision = replace(decision, log_odds=scored(decision.log_odds, taste.label))
    if taste.label and decision.is_spam != (taste.label is Label.SPAM):
        action = Action.TAG if taste.label is Label.SPAM else Action.ACCEPT
        return replace(decision, action=action, rule=Rule.TASTE, entry="", spared_by="")
    if decision.action in (Action.QUARANTINE, Action.REJECT) and taste.is_wanted():
        return replace(decision, action=Action.TAG, spared_by="taste")
    return decision


def delivery_note(decision: Decision, taste: SenderTaste | None) -> str:
    """Empty unless some user's taste may differ from the decision. It depends on no recipient."""
    if not taste or decision.rule not in (*YIELDING_RULES, Rule.TASTE):
        return ""
    shown, other = (Label.SPAM, Label.HAM) if decision.is_spam else (Label.HAM, Label.SPAM)
    if decision.rule is Rule.TASTE:
        return f"{taste.note()}.{other}"
    return f"{taste.note()}.{shown}" if other in taste.labels_given else ""

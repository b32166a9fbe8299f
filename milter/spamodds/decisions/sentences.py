"""Explain a decision or a score in plain sentences, for the command line and the console alike.

The sentences quote addresses and list entries, so they need escaping like any text from mail.
"""

import math
from collections.abc import Iterator, Mapping

from msgspec import Struct

from spamodds.decisions.records import Record
from spamodds.decisions.totals import OUTCOMES
from spamodds.policy.decision import Action, Decision, Rule

# What was found in the message.
EVIDENCE = {
    "word": "its words",
    "pair": "its pairs of words",
    "gram": "its fragments of words",
    "opening": "how its text begins",
    "subject": "its subject",
    "shape": "its style of writing",
    "header": "its sender and headers",
    "received": "the servers that it came through",
    "link": "its links",
    "redirect": "where its links lead",
    "structure": "its layout and kinds of attachment",
    "attachment": "the text of its attachments",
    "hidden": "its hidden text",
    "alternative": "its alternative text",
    "other-view": "how other mail programs show it",
    "padding": "text that looks like padding",
    "copy": "its likeness to a learned message",
    "absent": "the words that it lacks",
}
STARTING_POINT = "prior"
ADJUSTMENTS = {
    "caution": "caution about extreme or poorly supported scores",
    "recipient": "what the recipient's mail is usually like",
    "correspondent": "the recipient has written to this sender",
    "taste": "users' moves of this sender's mail",
    STARTING_POINT: "where every score starts, before the message is read",
}
# A smaller share is not worth a sentence.
NOTABLE = 0.5
MAX_NAMED = 3
MAX_ODDS = 1_000_000

HEADLINES = {
    Action.ACCEPT: "delivered",
    Action.TAG: "delivered, but tagged as spam",
    Action.QUARANTINE: "quarantined",
    Action.REJECT: "refused",
    Action.TEMPFAIL: "deferred, so that the sender tries again later",
}
REASONS = {
    Rule.RELEASE: "an administrator released it from the kept mail",
    Rule.OUTGOING: "outgoing mail passes whatever its score",
    Rule.ALLOW: "it is on the allow list",
    Rule.DENY: "it is on the deny list",
    Rule.GTUBE: "it holds the GTUBE test string",
    Rule.ERROR: "scoring failed, as the log says under this queue ID",
    Rule.TASTE: "users have moved mail from this sender into or out of Junk",
    Rule.ANSWER: "it answers a message that the recipient sent to its From address",
    Rule.OTHER_FILTER: "another filter had marked it as spam, and policy.other_filter is `either`",
    Rule.UNTRAINED: "too little mail had been learned",
}
DOWNGRADE_REASONS = {
    "local": "it did not come over SMTP, so refusing it would have made a bounce",
    "reinjected": "a content filter handed it back, so refusing it would have made a bounce",
    "taste": "a user has rescued mail from this sender",
    "relay": "it came from policy.relay_networks, so refusing it would have made a bounce",
    "correspondent": "the recipient has written to its From address",
    "recipients": "the settings of some recipients ask for a milder action",
}


class Share(Struct):
    """One part of a score. `key` is its name in JSON."""

    key: str
    title: str
    log_odds: float
    # False for the starting point and the adjustments, which are not found in the message.
    is_evidence: bool

    @property
    def name(self) -> str:
        """Beside the evidence, `prior` would be taken for the setting, which is only a part of it."""
        return "starting point" if self.key == STARTING_POINT else self.key


class PlainExplanation(Struct):
    sentences: list[str]
    # The evidence, strongest first, then the adjustments and the starting point. They sum to the score.
    shares: list[Share]


def outcome(record: Record) -> str:
    """What became of the message, in a word or three."""
    decision = record.decision
    if decision.action is Action.ACCEPT:
        word = {Rule.OUTGOING: "sent", Rule.RELEASE: "released"}.get(decision.rule, "delivered")
        return "partly refused" if decision.removed_recipients and not record.shadow else word
    return "would be " * record.shadow + OUTCOMES[decision.action]


def explain_decision(record: Record) -> PlainExplanation:
    """The first sentence says what was done and why."""
    decision = record.decision
    score = (
        PlainExplanation([], [])
        if decision.log_odds is None
        else explain_score(decision.log_odds, record.evidence)
    )
    return PlainExplanation(
        [*_about_action(record), *score.sentences, *_about_whereabouts(record)], score.shares
    )


def explain_score(log_odds: float, fields: Mapping[str, float]) -> PlainExplanation:
    shares = [
        Share(key, EVIDENCE.get(key) or ADJUSTMENTS.get(key, key), share, key not in ADJUSTMENTS)
        for key, share in fields.items()
        if round(share, 2)
    ]
    shares.sort(key=lambda each: (not each.is_evidence, each.key == STARTING_POINT, -abs(each.log_odds)))
    sentences = [f"It scored {log_odds:z.2f}, which means {_odds(log_odds)}."]
    for sign, label in sorted([(1, "spam"), (-1, "good mail")], key=lambda side: -side[0] * log_odds):
        if named := [each.title for each in shares if each.is_evidence and sign * each.log_odds >= NOTABLE]:
            sentences.append(f"The main signs of {label} are {_listed(named[:MAX_NAMED])}.")
    # The textbook estimator, which alone has absent words, fits no starting point.
    if abs(start := fields.get(STARTING_POINT, 0)) >= NOTABLE and "absent" not in fields:
        sentences.append(
            f"The starting point of {start:+.2f} says nothing about this message. Training fits it, "
            "to balance the evidence on this site's mail. It also includes any model.prior_log_odds."
        )
    return PlainExplanation(sentences, shares)


def reason(decision: Decision) -> str:
    if (decision.rule, decision.action) == (Rule.OUTGOING, Action.TEMPFAIL):
        return "its login had sent a burst of spam; see `spamodds bursts`"
    if (decision.rule, decision.action) == (Rule.RELEASE, Action.REJECT):
        return "this release was interrupted, and a later one took its place"
    if decision.rule in REASONS:
        return REASONS[decision.rule]
    if decision.action is Action.ACCEPT:
        return f"the score is below the tag threshold of {decision.thresholds.tag:g}"
    threshold = getattr(decision.thresholds, decision.action, None)
    return f"the score reached the {decision.action} threshold" + (
        "" if threshold is None else f" of {threshold:g}"
    )


def _about_action(record: Record) -> Iterator[str]:
    decision = record.decision
    what = "sent" if outcome(record) == "sent" else HEADLINES[decision.action]
    if record.shadow and decision.action is not Action.ACCEPT:
        what = f"delivered in shadow mode, but would have been {what.removeprefix('delivered, but ')}"
    yield f"This message was {what}: {reason(decision)}."
    if decision.entry:
        yield f"The {'override' if decision.rule is Rule.THRESHOLD else 'entry'} {decision.entry} applied."
    if spared := decision.spared_by:
        why = DOWNGRADE_REASONS.get(spared, f"of the entry {spared}")
        yield f"The action is milder than it would have been, because {why}."
    if denied := decision.removed_recipients:
        verb = "would have got" if record.shadow else "got"
        yield f"Because of the deny list, {_listed(denied)} {verb} no copy."
    if record.limits:
        yield f"It exceeded the limit on {_listed(record.limits)}, so only a part was scored."


def _about_whereabouts(record: Record) -> Iterator[str]:
    action = Action.ACCEPT if record.shadow else record.decision.action
    if action is Action.TAG:
        yield "Look for it in the recipient's Junk folder."
    if record.kept_id and (
        action in (Action.QUARANTINE, Action.REJECT) or record.decision.removed_recipients
    ):
        yield f"It was kept as {record.kept_id}, and can be released until that copy expires."
    elif action is Action.QUARANTINE:
        yield "It went to the mail server's hold queue."
    elif action is Action.REJECT and record.decision.rule is not Rule.RELEASE:
        yield "No copy was kept, so the sender has to send it again."


def _odds(log_odds: float) -> str:
    side = "spam" if log_odds > 0 else "good mail"
    if abs(log_odds) > math.log(MAX_ODDS):
        return f"odds of more than a million to 1 that it is {side}"
    odds = float(f"{math.exp(abs(log_odds)):.2g}")
    return "about even odds" if odds < 1.5 else f"odds of about {odds:,.0f} to 1 that it is {side}"


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))

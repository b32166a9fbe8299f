"""Decide on a message. `Rule` lists the rules in their order of precedence."""

from msgspec.structs import replace

from spamodds.label import Verdict
from spamodds.policy.decision import Action, Decision, Envelope, Relation, Rule, ScanResult
from spamodds.policy.lists import Entries, Networks
from spamodds.policy.taste_rules import with_taste
from spamodds.settings.addresses import patterns_matching
from spamodds.settings.policy import Thresholds, overridden
from spamodds.settings.schema import Settings

# From the mildest to the harshest.
SEVERITY = [Action.ACCEPT, Action.TEMPFAIL, Action.TAG, Action.QUARANTINE, Action.REJECT]


class Policy:
    def __init__(self, settings: Settings) -> None:
        self._settings = policy = settings.policy
        self._thresholds = settings.thresholds
        self._overrides = {
            pattern: overridden(settings.thresholds, settings.overrides, pattern)
            for pattern in settings.overrides
        }
        self._outgoing = Networks(policy.outgoing_networks)
        self._defers_bursts = settings.outgoing.on_burst == "defer"
        self._relays = Networks(policy.relay_networks)
        self._listed = Networks(entry.network for entry in policy.allow + policy.deny if entry.network)
        self._allow, self._deny = Entries(policy.allow), Entries(policy.deny)
        self._same_for_all = not (policy.allow or policy.deny or settings.overrides)

    def is_outgoing(self, envelope: Envelope) -> bool:
        return not envelope.release and (
            envelope.submitted or bool(self._outgoing.containing(envelope.client))
        )

    def decide(self, envelope: Envelope, scan: ScanResult) -> Decision:
        if envelope.release:
            return Decision(envelope.release, Rule.RELEASE, self._thresholds)
        if self.is_outgoing(envelope):
            action = Action.TEMPFAIL if envelope.in_burst and self._defers_bursts else Action.ACCEPT
            return Decision(action, Rule.OUTGOING, self._thresholds, scan.log_odds)
        decision = with_taste(self._for_all(envelope, scan), scan.taste)
        if decision.removed_recipients and decision.action in (Action.REJECT, Action.TEMPFAIL):
            # Nobody gets it anyway. That is only certain now, since a taste can spare a message.
            return replace(decision, removed_recipients=[])
        return decision

    def accepting(self, envelope: Envelope, scan: ScanResult, decision: Decision) -> dict[str, Rule]:
        """The recipients of a tagged message who would have accepted it alone, and by which rule."""
        is_shared = len(envelope.recipients) > 1 and (scan.by_recipient or not self._same_for_all)
        if not is_shared or decision.action is not Action.TAG or decision.rule is Rule.RELEASE:
            return {}
        alone = {to: self.decide(replace(envelope, recipients=[to]), scan) for to in envelope.recipients}
        return {to: own.rule for to, own in alone.items() if own.action is Action.ACCEPT}

    def _for_all(self, envelope: Envelope, scan: ScanResult) -> Decision:
        no_refusal = self._why_not_refused(envelope)
        if self._same_for_all and not scan.by_recipient:
            return downgrade(
                self._with_other_filter(self._by_content(scan, self._thresholds, ""), scan), no_refusal
            )
        networks, senders = self._listed.containing(envelope.client), patterns_matching(envelope.sender)
        decisions = {
            address: downgrade(self._for_recipient(networks, senders, address, scan), no_refusal)
            for address in sorted(envelope.recipients) or [""]
        }
        if envelope.incomplete:
            # One of the recipients that were not kept may be allowed.
            return combine([*decisions.values(), Decision(Action.ACCEPT, Rule.ALLOW, self._thresholds)])
        # A deny entry says nothing about the message, so it has no say in the other recipients' copy.
        others = [each for each in decisions.values() if each.rule is not Rule.DENY]
        decision = combine(others or list(decisions.values()))
        if not others:
            return decision
        denied = [
            to for to, each in decisions.items() if (each.rule, each.action) == (Rule.DENY, Action.REJECT)
        ]
        return replace(decision, removed_recipients=denied)

    def _why_not_refused(self, envelope: Envelope) -> str:
        """Where refusing would make a bounce, the reason for `spared_by`."""
        if envelope.local:
            return "local"
        if envelope.reinjected:
            return "reinjected"
        return "relay" if self._relays.containing(envelope.client) else ""

    def _for_recipient(
        self, networks: list[str], senders: list[str], address: str, scan: ScanResult
    ) -> Decision:
        recipients = patterns_matching(address)
        override = next((pattern for pattern in recipients if pattern in self._overrides), "")
        thresholds = self._overrides.get(override, self._thresholds)
        forgeable = ""
        authors = patterns_matching(scan.author) if scan.author else []
        for entry in self._allow.matching(networks, authors if scan.is_vouched else [], senders, recipients):
            if entry.network or entry.author or not entry.sender:
                return Decision(Action.ACCEPT, Rule.ALLOW, thresholds, scan.log_odds, str(entry))
            forgeable = f"allow:{entry}"
        if denied := next(self._deny.matching(networks, authors, senders, recipients), None):
            decision = Decision(Action.REJECT, Rule.DENY, thresholds, scan.log_odds, str(denied))
        else:
            decision = self._by_content(scan.by_recipient.get(address, scan), thresholds, override)
        return downgrade(self._with_other_filter(decision, scan), forgeable)

    def _with_other_filter(self, decision: Decision, scan: ScanResult) -> Decision:
        """Anyone can write such a header, so it can only get a message tagged."""
        if scan.flagged_by_other and self._settings.follows_other_filter and decision.yields_to_other_filter:
            return replace(decision, action=Action.TAG, rule=Rule.OTHER_FILTER, entry="")
        return decision

    def verdict(self, scan: ScanResult) -> Verdict:
        """What the content alone calls for, under the site's thresholds."""
        decision = with_taste(self._by_content(scan, self._thresholds, ""), scan.taste)
        if decision.rule is Rule.UNTRAINED:
            return Verdict.UNTRAINED
        return Verdict.SPAM if decision.is_spam else Verdict.HAM

    def _by_content(self, scan: ScanResult, thresholds: Thresholds, override: str) -> Decision:
        decision = downgrade(
            self._by_score(scan, thresholds, override), "correspondent" * bool(scan.relation)
        )
        if scan.gtube:
            # Anyone can add the string to a message, so it may only make the action harsher.
            action = Action.REJECT if self._settings.reject_gtube else Action.TAG
            if SEVERITY.index(action) >= SEVERITY.index(decision.action):
                return Decision(action, Rule.GTUBE, thresholds, scan.log_odds)
        return decision

    def _by_score(self, scan: ScanResult, thresholds: Thresholds, override: str) -> Decision:
        if scan.failed:
            return Decision(Action(self._settings.on_error), Rule.ERROR, thresholds)
        if scan.relation is Relation.ANSWER:
            return Decision(Action.ACCEPT, Rule.ANSWER, thresholds, scan.log_odds)
        if (score := scan.log_odds) is None:
            return Decision(Action.ACCEPT, Rule.UNTRAINED, thresholds)
        return Decision(action_for(score, thresholds), Rule.THRESHOLD, thresholds, score, override)


def action_for(score: float, thresholds: Thresholds) -> Action:
    is_refused = thresholds.reject is not None and score >= thresholds.reject
    return Action.REJECT if is_refused else action_below_reject(score, thresholds)


def action_below_reject(score: float, thresholds: Thresholds) -> Action:
    if thresholds.quarantine is not None and score >= thresholds.quarantine:
        return Action.QUARANTINE
    return Action.TAG if score >= thresholds.tag else Action.ACCEPT


def downgrade(decision: Decision, reason: str) -> Decision:
    """Given a reason not to refuse, tag instead, or hold if the score reaches that threshold."""
    if not reason or decision.action is not Action.REJECT:
        return decision
    held = (
        decision.log_odds is not None
        and action_below_reject(decision.log_odds, decision.thresholds) is Action.QUARANTINE
    )
    return replace(decision, action=Action.QUARANTINE if held else Action.TAG, spared_by=reason)


def combine(decisions: list[Decision]) -> Decision:
    """One answer for all recipients: refuse or hold only if all would, and tag if any would."""
    # An allowed recipient sorts last among equals, so that "No" never stands for an unscored message.
    ranked = sorted(decisions, key=lambda each: (SEVERITY.index(each.action), each.rule is Rule.ALLOW))
    mildest, harshest = ranked[0], ranked[-1]
    if mildest.action is harshest.action:
        return mildest
    if mildest.is_spam:
        return replace(mildest, spared_by=mildest.spared_by or "recipients")
    if harshest.action in (Action.QUARANTINE, Action.REJECT):
        return replace(harshest, action=Action.TAG, spared_by="recipients")
    return harshest

"""Keep refused and quarantined mail, although its fate is known only after it has streamed past."""

from spamodds.daemon import counters
from spamodds.daemon.log import describe, warn
from spamodds.daemon.message_copy import MessageCopy
from spamodds.daemon.scanner import Scanned
from spamodds.daemon.transaction import Transaction
from spamodds.decisions.doubt import BORDERLINE, doubt
from spamodds.decisions.kept import tickets
from spamodds.decisions.kept.entry import KeptEnvelope, Reason, subject_of
from spamodds.decisions.kept.space import KeptSpace
from spamodds.policy.decision import Action, Decision, Rule
from spamodds.settings.schema import Settings
from spamodds.state import StateFolder

REASONS = {Action.REJECT: Reason.REFUSED, Action.QUARANTINE: Reason.QUARANTINED}


class KeptMailWriter:
    """Shared by a process's threads."""

    def __init__(self, settings: Settings, shared: counters.CounterRow) -> None:
        self._settings = settings
        self._state = StateFolder(settings.state)
        self._space = KeptSpace(settings)
        self._counters = shared
        self.is_active = settings.may_keep_mail

    def new_copy(self) -> MessageCopy:
        return MessageCopy(self._state.path, self._space.max_bytes)

    def check_ticket(self, transaction: Transaction) -> None:
        """Recognise a released message. Call this once, at its end."""
        if header := transaction.incoming_headers.ticket:
            try:
                transaction.envelope.release = tickets.redeem(self._state, header)
            except Exception as error:
                warn(f"cannot record a release: {describe(error)}")
                transaction.envelope.release = Action.TEMPFAIL

    def keep(self, transaction: Transaction, scanned: Scanned, decision: Decision, queue_id: str) -> str:
        """The ID under which the message is now durably kept, or "" if it is not. Never raises."""
        if not transaction.copy:
            return ""
        try:
            if not (reason := self._reason(decision)):
                return ""
            written = zip(transaction.envelope.recipients, transaction.raw_recipients, strict=False)
            denied = set(decision.removed_recipients)
            envelope = KeptEnvelope(
                transaction.raw_sender,
                [raw for to, raw in written if to in denied]
                if reason is Reason.DENIED
                else transaction.raw_recipients,
                decision.removed_recipients,
                transaction.envelope.client,
                scanned.result.author,
                subject_of(scanned.message) if scanned.message else "",
                scanned.message.arrival if scanned.message else None,
            )
            return self._space.add(reason, queue_id, decision.log_odds, envelope, transaction.copy.rewound())
        except Exception as error:
            self._counters.add(counters.NOT_KEPT)
            warn(f"{queue_id}: cannot keep the message: {describe(error)}")
            return ""

    def _reason(self, decision: Decision) -> Reason | None:
        if decision.rule is Rule.RELEASE:
            return None
        if not self._settings.policy.shadow:
            if decision.action in REASONS:
                return REASONS[decision.action]
            if decision.removed_recipients:
                return Reason.DENIED
        score = decision.log_odds
        if not self._settings.kept.borderline_per_day or decision.rule is not Rule.THRESHOLD or score is None:
            return None
        is_near = doubt(score, self._settings.thresholds.tag) < BORDERLINE
        return Reason.BORDERLINE if is_near and self._space.wants_borderline(score) else None

"""Score a message in transit, decide on it, and log, count and record the decision."""

import os
import re
import time
from urllib.parse import quote

from msgspec import Struct

from spamodds.daemon import counters
from spamodds.daemon.delivery import DeliveryQuestions
from spamodds.daemon.kept_mail import KeptMailWriter
from spamodds.daemon.log import describe, log, warn
from spamodds.daemon.message_copy import MessageCopy
from spamodds.daemon.outgoing import OutgoingMail
from spamodds.daemon.scanner import Scanned, Scanner
from spamodds.daemon.transaction import Transaction
from spamodds.decisions.records import MAX_HEADER_CHARS, MAX_RECIPIENTS, Record, Recorder
from spamodds.filter.scorer import Scorer
from spamodds.policy.decision import Action, Decision, Envelope
from spamodds.policy.headers import shadow_headers, verdict_headers
from spamodds.policy.rules import Policy
from spamodds.policy.taste_rules import delivery_note
from spamodds.printable import printable
from spamodds.settings.schema import Settings
from spamodds.state import StateFolder

QUEUE_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
WARNING_SECONDS = 60


class PipelineResult(Struct):
    record: Record
    headers: list[tuple[str, str]]
    removed_recipients: set[str]

    @property
    def action(self) -> Action:
        """What is really done. Shadow mode only records the decision."""
        return Action.ACCEPT if self.record.shadow else self.record.decision.action

    @property
    def is_taken(self) -> bool:
        """It is quarantined and safely kept, so the mail server is to drop its own copy."""
        return self.action is Action.QUARANTINE and bool(self.record.kept_id)


class Pipeline:
    """Shared by a process's threads."""

    def __init__(self, settings: Settings, shared: counters.CounterRow) -> None:
        self.settings = settings
        scorer = Scorer(settings)
        self._scanner = Scanner(settings, scorer)
        self._policy = Policy(settings)
        self._counters = shared
        self._recorder = Recorder(settings) if settings.decisions.enabled else None
        self._outgoing = OutgoingMail(settings, scorer, shared)
        self.kept = KeptMailWriter(settings, shared)
        self.questions = DeliveryQuestions(StateFolder(settings.state), scorer.cache)
        self._warned_at: dict[str, float] = {}

    def responsive_at(self) -> float:
        """Now, or when scoring of the present message began."""
        return self._scanner.busy_since or time.monotonic()

    def new_copy(self, envelope: Envelope) -> MessageCopy | None:
        """Where to copy a message that is about to come. None if it cannot be one to keep, as by default."""
        return (
            self.kept.new_copy() if self.kept.is_active and not self._policy.is_outgoing(envelope) else None
        )

    def process(
        self, transaction: Transaction, queue_id: str = "", *, is_probe: bool = False
    ) -> PipelineResult:
        """Never raises: if parsing or scoring fails, `policy.on_error` decides."""
        envelope, shadow = transaction.envelope, self.settings.policy.shadow
        start = time.monotonic()
        if not QUEUE_ID.fullmatch(queue_id):
            queue_id = os.urandom(6).hex().upper()
        is_outgoing = self._policy.is_outgoing(envelope)
        recipients = [envelope.user] if envelope.user else envelope.recipients
        scanned = self._scanner.scan(transaction, queue_id, () if is_outgoing else recipients)
        self._track_outgoing(transaction, scanned, queue_id, is_outgoing=is_outgoing)
        decision = self._policy.decide(envelope, scanned.result)
        kept_id = "" if is_probe else self.kept.keep(transaction, scanned, decision, queue_id)
        if transaction.copy and not (kept_id or shadow):
            # Mail that is answered with 250 is never lost, so they get their copy after all.
            decision.removed_recipients = []
        removed = set() if shadow else set(decision.removed_recipients)
        del decision.removed_recipients[MAX_RECIPIENTS:]
        record = record_of(queue_id, envelope, scanned, decision, kept_id, shadow=shadow)
        if not is_probe:
            self._report(record, time.monotonic() - start)
        return PipelineResult(record, self._headers(envelope, scanned, decision), removed)

    def _track_outgoing(
        self, transaction: Transaction, scanned: Scanned, queue_id: str, *, is_outgoing: bool
    ) -> None:
        envelope = transaction.envelope
        envelope.in_burst = is_outgoing and self._outgoing.is_in_burst(envelope)
        try:
            if scanned.message and is_outgoing:
                self._outgoing.note(transaction, scanned.message, scanned.result, queue_id)
            elif scanned.message:
                self._outgoing.note_list_mail(envelope, scanned.message)
        except Exception as error:
            self._warn_rarely("cannot keep track of outgoing mail", error)

    def _headers(self, envelope: Envelope, scanned: Scanned, decision: Decision) -> list[tuple[str, str]]:
        if self.settings.policy.shadow:
            return shadow_headers(decision, scanned.stamp, scanned.limits)
        accepting = self._policy.accepting(envelope, scanned.result, decision)
        question = self.questions.headers(delivery_note(decision, scanned.result.taste), accepting)
        return verdict_headers(decision, scanned.stamp, scanned.limits) + question

    def _report(self, record: Record, seconds: float) -> None:
        log(log_line(record, seconds))
        self._counters.count(record.decision, seconds)
        if record.limits:
            self._counters.add(counters.LIMITED)
        if self._recorder:
            try:
                self._recorder.write(record)
            except Exception as error:
                self._counters.add(counters.UNRECORDED)
                self._warn_rarely("cannot record decisions", error)

    def _warn_rarely(self, problem: str, error: Exception) -> None:
        if time.monotonic() - self._warned_at.get(problem, -float("inf")) > WARNING_SECONDS:
            self._warned_at[problem] = time.monotonic()
            warn(f"{problem}, but mail is not affected: {describe(error)}")


def record_of(
    queue_id: str, envelope: Envelope, scanned: Scanned, decision: Decision, kept_id: str, *, shadow: bool
) -> Record:
    return Record(
        time.time(),
        queue_id,
        decision,
        scanned.message_id,
        envelope.client,
        envelope.sender,
        envelope.recipients[:MAX_RECIPIENTS],
        scanned.evidence,
        scanned.limits,
        shadow,
        scanned.result.flagged_by_other,
        envelope.login,
        kept_id,
        printable(scanned.result.author[:MAX_HEADER_CHARS]),
        scanned.subject,
    )


def log_line(record: Record, seconds: float) -> str:
    decision = record.decision
    score = "none" if decision.log_odds is None else f"{decision.log_odds:z.2f}"
    action = f"accept shadow={decision.action}" if record.shadow else decision.action
    line = f"{record.queue_id}: score={score} action={action} rule={decision.rule}"
    if decision.entry:
        line += f" entry={decision.entry}"
    if decision.spared_by:
        line += f" spared_by={decision.spared_by}"
    if decision.removed_recipients:
        line += f" removed_recipients={len(decision.removed_recipients)}"
    if record.kept_id:
        line += f" kept={record.kept_id}"
    if record.limits:
        line += f" limits={','.join(record.limits)}"
    if record.login:
        line += f" login={quote(record.login, safe='@+')}"
    return f"{line} time={seconds * 1000:.2f}ms"

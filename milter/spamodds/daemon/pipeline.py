"""Score a message in transit, decide on it, and log, count and record the decision."""

import os
import re
import threading
import time
from collections.abc import Callable

from msgspec import Struct

from spamodds.daemon import counters
from spamodds.daemon.log import describe, log, warn
from spamodds.decisions.records import MAX_RECIPIENTS, Record, Recorder, bare_message_id
from spamodds.filter.scorer import Scorer
from spamodds.filter.trainer import Trainer
from spamodds.mail.delivery import stamp
from spamodds.mail.gtube import is_gtube
from spamodds.mail.message import Message
from spamodds.policy.decision import Envelope, Reading
from spamodds.policy.headers import shadow_headers, verdict_headers
from spamodds.policy.rules import Policy
from spamodds.settings.schema import Settings

QUEUE_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
WARNING_SECONDS = 60


class Judgement(Struct):
    record: Record
    headers: list[tuple[str, str]]


class Pipeline:
    """Shared by a process's threads."""

    def __init__(self, settings: Settings, shared: counters.Row) -> None:
        self.settings = settings
        self.scorer = Scorer(settings)
        self.trainer = Trainer(settings)
        self.policy = Policy(settings)
        self._counters = shared
        self._recorder = Recorder(settings) if settings.decisions.enabled else None
        self._warned = -float("inf")
        self._busy_since: dict[int, float] = {}

    def responsive_at(self) -> float:
        """Now, or when the oldest unfinished judgement began."""
        return min(self._busy_since.copy().values(), default=time.monotonic())

    def judge(
        self,
        read: Callable[[], Message],
        envelope: Envelope,
        queue_id: str = "",
        *,
        shadow: bool = False,
        flagged_by_other: bool = False,
        is_probe: bool = False,
    ) -> Judgement:
        """Never raises: if `read` or the scoring fails, `policy.on_error` decides."""
        thread = threading.get_ident()
        self._busy_since[thread] = start = time.monotonic()
        if not QUEUE_ID.fullmatch(queue_id):
            queue_id = os.urandom(6).hex().upper()
        reading, mark, message_id = Reading(), "", ""
        evidence: dict[str, float] = {}
        limits: list[str] = []
        try:
            if not self.policy.is_outgoing(envelope):
                message = read()
                mark, limits, reading.gtube = stamp(message), message.limits, is_gtube(message)
                message_id = bare_message_id(message.header("message-id"))
                score = self.scorer.score(message)
                limits = score.limits
                if score.trained:
                    reading.log_odds, evidence = score.log_odds, score.fields
        except Exception as error:
            reading.failed = True
            warn(f"{queue_id}: cannot score the message: {describe(error)}")
        finally:
            del self._busy_since[thread]
        decision = self.policy.decide(envelope, reading)
        record = Record(
            time.time(),
            queue_id,
            decision,
            message_id,
            envelope.client,
            envelope.sender,
            envelope.recipients[:MAX_RECIPIENTS],
            evidence,
            limits,
            shadow,
            flagged_by_other,
        )
        if not is_probe:
            self._report(record, time.monotonic() - start)
        return Judgement(record, (shadow_headers if shadow else verdict_headers)(decision, mark, limits))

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
                if time.monotonic() - self._warned > WARNING_SECONDS:
                    self._warned = time.monotonic()
                    warn(f"cannot record decisions, but mail is not affected: {describe(error)}")


def log_line(record: Record, seconds: float) -> str:
    decision = record.decision
    score = "none" if decision.log_odds is None else f"{decision.log_odds:z.2f}"
    action = f"accept shadow={decision.action}" if record.shadow else decision.action
    line = f"{record.queue_id}: score={score} action={action} rule={decision.rule}"
    if decision.entry:
        line += f" entry={decision.entry}"
    if decision.spared_by:
        line += f" spared_by={decision.spared_by}"
    if record.limits:
        line += f" limits={','.join(record.limits)}"
    return f"{line} time={seconds * 1000:.2f}ms"

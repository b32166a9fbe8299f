"""Finish reading a message in transit, and score it."""

import threading
import time
from collections.abc import Sequence

from msgspec import Struct, field

from spamodds.daemon.log import describe, warn
from spamodds.daemon.transaction import Transaction
from spamodds.decisions.records import MAX_HEADER_CHARS, bare_message_id
from spamodds.filter.scorer import Scorer
from spamodds.mail.delivery import stamp
from spamodds.mail.message import Message
from spamodds.policy.decision import ScanResult
from spamodds.settings.schema import Settings


class Scanned(Struct):
    """After a failure, as much as was known before it."""

    result: ScanResult = field(default_factory=ScanResult)
    message: Message | None = None
    stamp: str = ""
    message_id: str = ""
    subject: str = ""
    evidence: dict[str, float] = {}
    limits: list[str] = []


class Scanner:
    """Shared by a process's threads."""

    def __init__(self, settings: Settings, scorer: Scorer) -> None:
        self._settings, self._scorer = settings, scorer
        # Threads cannot score in parallel. Taking turns keeps the wait for others out of a message's time.
        self._turn = threading.Lock()
        # When scoring of the present message began.
        self.busy_since: float | None = None

    def scan(self, transaction: Transaction, queue_id: str, recipients: Sequence[str]) -> Scanned:
        """Never raises."""
        scanned = Scanned()
        with self._turn:
            self.busy_since = time.monotonic()
            try:
                self._fill(scanned, transaction, queue_id, recipients)
            except Exception as error:
                scanned.result.failed = True
                warn(f"{queue_id}: cannot score the message: {describe(error)}")
            finally:
                self.busy_since = None
        scanned.result.flagged_by_other = transaction.incoming_headers.flagged
        return scanned

    def _fill(
        self, scanned: Scanned, transaction: Transaction, queue_id: str, recipients: Sequence[str]
    ) -> None:
        scanned.message = message = transaction.read(queue_id, self._settings.tokens)
        scanned.stamp, scanned.limits = stamp(message, via_spamd=transaction.via_spamd), message.limits
        scanned.message_id = bare_message_id(message.header("message-id"))
        if self._settings.decisions.subjects:
            scanned.subject = " ".join(message.header("subject")[:MAX_HEADER_CHARS].split())
        score = self._scorer.score(message, recipients)
        scanned.result, scanned.limits = score.scan, score.limits
        if score.trained:
            scanned.evidence = score.fields

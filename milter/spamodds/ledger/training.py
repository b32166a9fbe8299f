"""Learning, reporting and forgetting."""

from collections.abc import Callable, Sequence

from spamodds.clock import DAY
from spamodds.errors import DataError, TemporaryError
from spamodds.label import Label
from spamodds.ledger import rules
from spamodds.ledger.records import Batch, Claim, Kind, Lesson, Outcome, StoredMessage
from spamodds.ledger.write_transaction import WriteTransaction
from spamodds.mail.message import Message

# Reports this close together come from one move in a mail client, and make one batch.
BURST_SECONDS = 10


class ReportLimitError(TemporaryError):
    def __init__(self, reporter: str, limit: int) -> None:
        super().__init__(f"{reporter} has made {limit} reports in 24 hours (learning.max_reports_per_day)")


def learn(
    writer: WriteTransaction, batch: Batch, claims: Sequence[Claim], keep_seconds: float = 0
) -> list[tuple[Outcome, int | None]]:
    """Apply the claims in order. Each gives its outcome and, if its extract was stored, the message's id."""
    identities = [claim.identity for claim in claims]
    copies, lessons = writer.newest_copies(identities), writer.lessons(identities)
    results: list[tuple[Outcome, int | None]] = []
    for claim in claims:
        message, earlier = copies.get(claim.identity), lessons[claim.identity]
        outcome = _outcome(batch, claim, message, earlier)
        stored = None
        if outcome is Outcome.LEARNED:
            message = copies[claim.identity] = writer.store(claim)
            stored = message.id
        confirms = outcome is Outcome.KNOWN and not rules.is_repeat(earlier, batch, claim.label)
        if outcome is Outcome.UNKNOWN and message and rules.is_expired(earlier):
            confirms = True  # Or an undo could bring the message back.
        if message and outcome.changed:
            writer.relabel(batch, message, claim.label, keep_seconds)
            _note_learning(writer, claim, outcome)
        if confirms or outcome.changed:
            writer.record(batch, claim.identity, claim.label)
            batch.confirmed += confirms
            earlier.append(Lesson(claim.label, batch.kind, batch.source, batch.reporter, undone=False))
        results.append((outcome, stored))
    return results


def _outcome(batch: Batch, claim: Claim, message: StoredMessage | None, earlier: Sequence[Lesson]) -> Outcome:
    current = message.label if message else None
    if claim.label is None:
        return Outcome.FORGOTTEN if current else Outcome.UNKNOWN
    if claim.label == current:
        return Outcome.KNOWN
    if batch.kind is Kind.MAILBOX and not rules.mailbox_may_label(earlier, batch.source, claim.label):
        return Outcome.OVERRULED
    return Outcome.RELABELLED if current else Outcome.LEARNED


def _note_learning(writer: WriteTransaction, claim: Claim, outcome: Outcome) -> None:
    if claim.label is None:
        return
    writer.head.last_learned = writer.now
    if outcome is Outcome.RELABELLED or claim.verdict not in (None, claim.label):
        writer.head.corrections_spam += claim.label is Label.SPAM
        writer.head.corrections_ham += claim.label is Label.HAM


def report(
    writer: WriteTransaction, claim: Claim, reporter: str, *, daily_limit: int | None, keep_seconds: float
) -> Outcome:
    """Apply one user's report. A user's forget keeps the extract for a while, so that it can be undone."""
    if daily_limit is not None:
        query = """
            SELECT COALESCE(SUM(spam + ham + confirmed + removed), 0) FROM batches
            WHERE reporter = ? AND ended > ? AND ended < ? AND kind = ?
        """
        # Reports that a wrong clock dated in the future do not count.
        if (
            writer.database.run(query, reporter, writer.now - DAY, writer.now + DAY, Kind.REPORT)[0][0]
            >= daily_limit
        ):
            raise ReportLimitError(reporter, daily_limit)
    batch = writer.resumed(Batch(Kind.REPORT, f"spamd {claim.label or 'forget'}", reporter), BURST_SECONDS)
    return learn(writer, batch, [claim], keep_seconds)[0][0]


def erase(
    writer: WriteTransaction,
    batch: Batch,
    identities: Sequence[bytes],
    keys: Callable[[Message], bytes],
    tokenizer: str,
) -> set[bytes]:
    """Forget these messages, extract and all, and return those that were stored.

    Each leaves its token keys behind until every model has had time to subtract them.
    """
    copies = writer.copies(identities)
    found = {copy.identity for copy in copies if copy.identity}
    erased_keys = []
    for message, packed in writer.extracts([copy.id for copy in copies]):
        try:
            erased_keys.append((message, tokenizer, keys(writer.open_extract(packed))))
        except DataError:
            continue  # A damaged extract can still be erased. The models then rebuild.
    writer.database.insert("remains", erased_keys)
    writer.database.run_many("DELETE FROM extracts WHERE id = ?", [(copy.id,) for copy in copies])
    for identity in sorted(found):
        writer.record(batch, identity, None)
    for copy in copies:
        writer.relabel(batch, copy, None)
        copy.identity = None
    return found

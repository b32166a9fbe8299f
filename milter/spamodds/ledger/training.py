"""Learning, reporting and forgetting."""

from collections import Counter
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from spamodds.chunks import chunked
from spamodds.clock import DAY
from spamodds.errors import DataError, TemporaryError
from spamodds.label import Label
from spamodds.ledger import reporters, rules
from spamodds.ledger.records import Batch, Claim, Kind, Lesson, Outcome, StoredMessage
from spamodds.ledger.write_transaction import WriteTransaction
from spamodds.mail.message import Message
from spamodds.strength import Strength, Trust

# Reports this close together come from one move in a mail client, and make one batch.
BURST_SECONDS = 10
DECIDED_AT_ONCE = 5000


class ReportLimitError(TemporaryError):
    def __init__(self, reporter: str, limit: int) -> None:
        super().__init__(f"{reporter} has made {limit} reports in 24 hours (learning.max_reports_per_day)")


def learn(
    writer: WriteTransaction, batch: Batch, claims: Sequence[Claim], keep_seconds: float = 0
) -> list[tuple[Outcome, int | None]]:
    """Apply the claims in order. Each gives its outcome and, if its extract was stored, the message's id."""
    identities = [claim.identity for claim in claims]
    copies, lessons = writer.newest_copies(identities), writer.lessons(identities)
    records = reporters.Reporters(writer)
    results: list[tuple[Outcome, int | None]] = []
    for claim in claims:
        message, earlier = copies.get(claim.identity), lessons[claim.identity]
        current = message.label if message else None
        if refusal := _without_effect(batch, claim, message, earlier):
            results.append((refusal, None))
            continue
        trust = Trust.FULL
        if claim.label and claim.strength is Strength.MOVED:
            trust = records.add_move(claim.user, claim.label, claim.score)
        origin = batch.kind, batch.source, batch.reporter, False
        earlier.append(Lesson(claim.label, *origin, claim.user, claim.strength, trust, claim.score))
        writer.record(batch, claim.identity, earlier[-1])
        stored = None
        if claim.label and not current:
            message = copies[claim.identity] = writer.store(claim)
            stored = message.id
        assert message
        writer.relabel(batch, message, rules.deciding(earlier), keep_seconds)
        outcome = _outcome(claim, current, message.label)
        batch.confirmed += outcome in (Outcome.KNOWN, Outcome.UNKNOWN)
        batch.noted += outcome is Outcome.NOTED
        _note_learning(writer, claim, outcome)
        results.append((outcome, stored))
    for user in sorted(records.turned_unreliable):
        writer.save()
        decide_again(writer, batch, reporters.review(writer, user), keep_seconds)
    return results


def _without_effect(
    batch: Batch, claim: Claim, message: StoredMessage | None, earlier: Sequence[Lesson]
) -> Outcome | None:
    """The outcome of a claim that is not worth recording, or is not allowed."""
    current = message.label if message else None
    if claim.label is None:
        # An expired or untrusted message has no label, but an undo could give it one.
        stands = rules.is_expired(earlier) or any(lesson.label for lesson in rules.in_effect(earlier)[:1])
        return None if current or (message and stands) else Outcome.UNKNOWN
    if (claim.label == current or claim.user) and rules.is_repeat(earlier, batch, claim):
        return Outcome.KNOWN
    if batch.kind is Kind.SWEEP and not rules.sweep_may_label(earlier, claim.label):
        return Outcome.KNOWN if claim.label == current else Outcome.OVERRULED
    if batch.kind is Kind.MAILBOX and claim.label != current:
        return None if rules.mailbox_may_label(earlier, batch.source, claim.label) else Outcome.OVERRULED
    return None


def _outcome(claim: Claim, previous: Label | None, label: Label | None) -> Outcome:
    if claim.label is None:
        return Outcome.FORGOTTEN if previous else Outcome.UNKNOWN
    if claim.label != label:
        return Outcome.NOTED
    if label == previous:
        return Outcome.KNOWN
    return Outcome.RELABELLED if previous else Outcome.LEARNED


def decide_again(
    writer: WriteTransaction, batch: Batch, identities: Sequence[bytes], keep_seconds: float
) -> Counter[Outcome]:
    """Bring messages into line with their lessons. UNKNOWN counts those whose text is needed but gone."""
    outcomes: Counter[Outcome] = Counter()
    for some in chunked(dict.fromkeys(identities), DECIDED_AT_ONCE):
        copies, lessons = writer.newest_copies(some), writer.lessons(some)
        for identity in some:
            message, deciding = copies.get(identity), rules.deciding(lessons[identity])
            if message:
                previous = message.label
                writer.decide(batch, message, deciding, keep_seconds)
                outcomes[Outcome.KNOWN if message.label == previous else Outcome.RELABELLED] += 1
            else:
                outcomes[Outcome.UNKNOWN if deciding else Outcome.KNOWN] += 1
    return outcomes


def _note_learning(writer: WriteTransaction, claim: Claim, outcome: Outcome) -> None:
    if outcome not in (Outcome.LEARNED, Outcome.RELABELLED):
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
            SELECT COALESCE(SUM(spam + ham + confirmed + removed + noted), 0) FROM batches
            WHERE reporter = ? AND ended > ? AND ended < ? AND kind = ?
        """
        # Reports that a wrong clock dated in the future do not count.
        if (
            writer.database.run(query, reporter, writer.now - DAY, writer.now + DAY, Kind.REPORT)[0][0]
            >= daily_limit
        ):
            raise ReportLimitError(reporter, daily_limit)
    batch = writer.resumed(Batch(Kind.REPORT, f"spamd {claim.label or 'forget'}", reporter), BURST_SECONDS)
    return learn(writer, batch, [replace(claim, strength=Strength.MOVED)], keep_seconds)[0][0]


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
        writer.record_removal(batch, identity)
    for copy in copies:
        writer.relabel(batch, copy, None)
        copy.identity = None
    return found

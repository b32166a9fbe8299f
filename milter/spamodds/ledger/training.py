"""Learning, reporting and forgetting."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from spamodds.chunks import chunked
from spamodds.clock import DAY
from spamodds.errors import DataError, TemporaryError
from spamodds.label import Label
from spamodds.ledger import aliases, reporters, rules, tastes
from spamodds.ledger.opinions import Opinion
from spamodds.ledger.records import About, Batch, Claim, Kind, Lesson, Outcome, StoredMessage
from spamodds.ledger.write_transaction import WriteTransaction
from spamodds.mail.message import Message
from spamodds.strength import Strength, Trust
from spamodds.taste import Traits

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
    senders: set[int] = set()
    results: list[tuple[Outcome, int | None]] = []
    for claim in claims:
        message, earlier = copies.get(claim.identity), lessons[claim.identity]
        current = message.label if message else None
        if refusal := _without_effect(batch, claim, message, earlier):
            results.append((refusal, None))
            continue
        lesson, about = _lesson_of(writer, batch, claim, records)
        earlier.append(lesson)
        writer.record(batch, claim.identity, lesson, about)
        if about.sender:
            senders.add(about.sender)
        elif not claim.label:
            senders |= tastes.senders_of(writer, [claim.identity])
        stored = None
        if claim.label and not current:
            message = copies[claim.identity] = writer.store(claim)
            stored = message.id
        if message:
            writer.relabel(batch, message, rules.deciding(earlier), keep_seconds)
        outcome = _outcome(claim, current, message.label if message else None)
        batch.confirmed += outcome in (Outcome.KNOWN, Outcome.UNKNOWN)
        batch.noted += outcome is Outcome.NOTED
        _note_learning(writer, claim, outcome)
        results.append((outcome, stored))
    refresh_tastes(writer, batch, senders, keep_seconds)
    for user in sorted(records.turned_unreliable):
        writer.save()
        decide_again(writer, batch, reporters.review(writer, user), keep_seconds)
    return results


def _lesson_of(
    writer: WriteTransaction, batch: Batch, claim: Claim, records: reporters.Reporters
) -> tuple[Lesson, About]:
    trust, personal, about = Trust.FULL, False, About()
    if claim.label and claim.strength is Strength.MOVED:
        trust = records.add_move(claim.user, claim.label, claim.score)
    if claim.label and claim.sender:
        key = writer.site_key
        sender, traits = key.address(claim.sender.address), Traits.of(claim.sender, key)
        about = About(sender, traits.pack())
        if claim.label is Label.SPAM:
            move = Opinion(claim.user, claim.label, claim.strength, bool(trust), claim.score, traits)
            personal = tastes.stays_personal(writer, sender, move._replace(identity=claim.identity))
    alias = writer.site_key.address(claim.alias) if claim.label and claim.user and claim.alias else None
    origin = batch.kind, batch.source, batch.reporter, False
    weight = claim.strength, trust, claim.score
    return Lesson(claim.label, *origin, claim.user, *weight, writer.now, personal, alias), about


def _without_effect(
    batch: Batch, claim: Claim, message: StoredMessage | None, earlier: Sequence[Lesson]
) -> Outcome | None:
    """The outcome of a claim that is not worth recording, or is not allowed."""
    current = message.label if message else None
    if claim.label is None:
        # An expired or untrusted message has no label, but an undo could give it one.
        stands = any(lesson.label for lesson in rules.in_effect(earlier)[:1])
        return None if current or stands or (message and rules.is_expired(earlier)) else Outcome.UNKNOWN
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
    writer: WriteTransaction,
    batch: Batch,
    identities: Sequence[bytes],
    keep_seconds: float,
    senders: Iterable[int] = (),
) -> Counter[Outcome]:
    """Bring messages, and the tastes in their senders and in `senders`, into line with the lessons.

    Outcome.UNKNOWN counts the messages whose text is needed but gone.
    """
    flipped = tastes.refresh(writer, tastes.senders_of(writer, identities).union(senders))
    _decide(writer, batch, sorted({*flipped} - {*identities}), keep_seconds)
    return _decide(writer, batch, identities, keep_seconds)


def refresh_tastes(
    writer: WriteTransaction, batch: Batch, senders: Iterable[int], keep_seconds: float = 0
) -> None:
    _decide(writer, batch, tastes.refresh(writer, senders), keep_seconds)


def _decide(
    writer: WriteTransaction, batch: Batch, identities: Sequence[bytes], keep_seconds: float
) -> Counter[Outcome]:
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
    refresh_tastes(writer, batch, tastes.detach(writer, "identity", identities))
    aliases.remove(writer, "identity", identities)
    return found

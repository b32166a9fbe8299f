"""Learning in bulk: each message is read and tokenized once, on every core, and committed in chunks."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from time import monotonic
from typing import NamedTuple

from spamodds.chunks import GROUP_ITEMS, chunked
from spamodds.filter.model_builder import ModelBuilder
from spamodds.filter.model_updater import ModelUpdater
from spamodds.filter.schedule import Caller, Occasion, plan
from spamodds.label import Label
from spamodds.ledger import training
from spamodds.ledger.ledger import Ledger
from spamodds.ledger.records import Batch, Claim, Kind, Outcome
from spamodds.mail.extract import pack
from spamodds.mail.gtube import is_test_message
from spamodds.mail.identity import identity
from spamodds.mail.message import Message
from spamodds.parallel import map_batches
from spamodds.settings.scoring import TokenSettings
from spamodds.sources import Item
from spamodds.strength import Strength
from spamodds.tokens.author import author_of
from spamodds.tokens.sender import sender_of
from spamodds.tokens.tokenizer import Tokenizer

CHUNK_MESSAGES, CHUNK_BYTES, CHUNK_SECONDS = 2000, 16 << 20, 2.0


class Result(NamedTuple):
    name: str
    label: Label | None
    outcome: Outcome


class Prepared(NamedTuple):
    name: str
    # None for a message that must not be learned.
    claim: Claim | None
    keys: bytes

    def size(self) -> int:
        return len(self.keys) + (len(self.claim.extract) if self.claim else 0)


def claim_of(
    message: Message,
    label: Label | None,
    settings: TokenSettings = TokenSettings(),  # noqa: B008
    *,
    strength: Strength = Strength.LABELLED,
    user: str = "",
    score: float | None = None,
) -> Claim | None:
    """None for a GTUBE test message, which says nothing about real mail."""
    if label and is_test_message(message):
        return None
    verdict = {"Yes": Label.SPAM, "No": Label.HAM}.get(message.own_verdict.partition(",")[0])
    is_opinion = (label and strength is Strength.MOVED) or (label is Label.HAM and strength >= Strength.READ)
    sender = sender_of(message, author_of(message, settings)) if is_opinion else None
    return Claim(identity(message), label, pack(message), verdict, strength, user, score, sender)


class LearningRun:
    """Makes one batch. It keeps the model's lock between chunks, so as not to publish after each."""

    def __init__(self, ledger: Ledger, updater: ModelUpdater, tokenizer: Tokenizer, batch: Batch) -> None:
        self._ledger = ledger
        self._updater = updater
        self._tokenizer = tokenizer
        self._batch = batch
        self._first_labels: dict[tuple[bytes, str], Label | None] = {}

    def run(self, items: Iterable[Item], committed: Callable[[list[Result]], object]) -> None:
        self.run_prepared(map_batches(self._prepare, items, size=lambda item: item.size), committed)

    def run_prepared(self, prepared: Iterable[Prepared], committed: Callable[[list[Result]], object]) -> None:
        builder: ModelBuilder | None = None
        asked_at = monotonic()
        with ExitStack() as lock:
            for chunk in chunked(prepared, CHUNK_MESSAGES, Prepared.size, CHUNK_BYTES, CHUNK_SECONDS):
                slow = monotonic() - asked_at > CHUNK_SECONDS
                results, known_keys = self._commit(chunk)
                committed(results)
                changed = sum(result.outcome.changed for result in results)
                if changed and not builder:
                    builder = lock.enter_context(self._updater.building())
                    locked_at, shared = monotonic(), False
                if builder:
                    shared |= self._updater.advance(builder, known_keys) > changed
                    delay = monotonic() - locked_at
                    occasion = Occasion(
                        Caller.LONG_RUN, delay, has_others_changes=shared, source_is_slow=slow
                    )
                    if plan(occasion, builder.backlog()).publish:
                        self._updater.finish(builder, occasion)
                        lock.close()
                        builder = None
                asked_at = monotonic()
            if builder:
                self._updater.finish(builder, Occasion(Caller.COMMAND))
                return
        # What this run changed is published, so it need not wait for another that is at work.
        self._updater.update(Occasion(Caller.COMMAND), wait=False)

    def _prepare(self, items: list[Item]) -> list[Prepared]:
        assert all(item.label for item in items), "a claim without a label would forget the message"
        strength = Strength.READ if self._batch.kind is Kind.MAILBOX else Strength.LABELLED
        prepared: list[Prepared] = []
        for group in chunked(items, GROUP_ITEMS):
            messages = [item.message() for item in group]
            keys = [*map(self._tokenizer.keys, messages)]
            claims = [
                claim_of(message, item.label, self._updater.token_settings, strength=strength)
                for item, message in zip(group, messages, strict=True)
            ]
            prepared += map(Prepared, [item.name for item in group], claims, keys)
        return prepared

    def _commit(self, chunk: list[Prepared]) -> tuple[list[Result], dict[int, bytes]]:
        """The results in order, and the keys of the newly stored messages by their ids."""
        wanted = {at: one.claim for at, one in enumerate(chunk) if one.claim and self._is_wanted(one.claim)}
        with self._ledger.writing() as writer:
            outcomes = training.learn(
                writer, self._batch, [*wanted.values()], self._updater.limits.keep_seconds
            )
        taught = dict(zip(wanted, outcomes, strict=True))
        results = [
            Result(one.name, one.claim.label, taught[at][0] if at in taught else Outcome.OVERRULED)
            if one.claim
            else Result(one.name, None, Outcome.REFUSED)
            for at, one in enumerate(chunk)
        ]
        return results, {stored: chunk[at].keys for at, (_, stored) in taught.items() if stored}

    def _is_wanted(self, claim: Claim) -> bool:
        """Of two copies in one mailbox the first counts, or every run would move the message to and fro."""
        if self._batch.kind not in (Kind.MAILBOX, Kind.SWEEP):
            return True
        return self._first_labels.setdefault((claim.identity, claim.user), claim.label) == claim.label

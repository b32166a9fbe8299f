"""Keep the model files in step with the ledger, and the ledger within its bounds."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from time import monotonic

from spamodds.clock import DAY, read_clock
from spamodds.errors import DataError
from spamodds.filter.model_builder import ModelBuilder, stamp_of
from spamodds.filter.schedule import Caller, Occasion, plan
from spamodds.ledger import retention, swept, tastes, vacuum
from spamodds.ledger.ledger import Ledger
from spamodds.ledger.records import Head
from spamodds.mail.message import Message
from spamodds.model.files import BASE, Model, ModelError, ModelFiles
from spamodds.settings.schema import Settings
from spamodds.state import StateFolder
from spamodds.taste import Sender
from spamodds.tokens.author import author_of
from spamodds.tokens.sender import sender_of
from spamodds.tokens.tokenizer import Tokenizer

PRUNE_EVERY_SECONDS = 60


def require_ledger(ledger: Ledger, head: Head | None, files: ModelFiles, *, any_ledger: bool = False) -> None:
    """A ledger that was lost, or that waits for a restore, must not take the model with it.

    `head` is None if the ledger does not exist.
    """
    is_empty = not (head and head.last_batch)
    is_new = head and ledger.database.is_shared and not (head.restored or any_ledger)
    if not ((is_empty or is_new) and (model := files.published()) and model.stamp.position):
        return
    if is_empty:
        raise DataError(
            f"{ledger.database.location} is missing or empty, but this host has a model. "
            f"Fix: run `spamodds restore BACKUP`. To start from nothing, delete {BASE} in the state folder"
        )
    # A host without a model may have begun to fill the lost ledger's place.
    learned = model.base.spam + model.base.ham + model.delta.spam + model.delta.ham
    if head and head.id != model.stamp.ledger and 2 * (head.spam + head.ham) < learned:
        raise DataError(
            f"{ledger.database.location} is not the ledger that this host's model came from, and is much "
            "smaller. Fix: run `spamodds restore BACKUP`. To use this ledger as it is, run `spamodds rebuild`"
        )


class ModelUpdater:
    def __init__(self, ledger: Ledger, files: ModelFiles, tokenizer: Tokenizer, settings: Settings) -> None:
        self._ledger = ledger
        self._files = files
        self._tokenizer = tokenizer
        self.limits = retention.Limits.of(settings.learning)
        self._model_settings, self.token_settings = settings.model, settings.tokens
        self._swept_seconds = settings.sweep.keep_days * DAY
        self._folder = StateFolder(settings.state)
        self._changed_at = self._settled_at = monotonic()
        self._prune_at = 0.0

    def is_behind(self) -> bool:
        with self._ledger.reading() as reader:
            head = reader.head
        require_ledger(self._ledger, head, self._files)
        model = self._files.published()
        current = model and model.paired and model.stamp == stamp_of(head, self._tokenizer)
        current = current and model and model.fit.suits(self._model_settings)
        return not current or head.spam + head.ham > self.limits.max_messages

    def poll(self) -> bool:
        """One round of the daemon's work, nearly free if nothing changed. True if it rebuilt the model."""
        behind, now = self.is_behind(), monotonic()
        published = self._builder(self._files.published())
        if behind:
            self._changed_at = now
        elif not plan(Occasion(Caller.REBUILD), published.backlog()).has_slow_work:
            self._settled_at = now
            if now >= self._prune_at:
                self._prune_at = now + PRUNE_EVERY_SECONDS
                self._expire_swept()
                self._prune(published.position)
                vacuum.finish(self._ledger, self._folder, after_seconds=vacuum.REWRITE_AFTER_SECONDS)
                # Also for a command that found a reader in its way.
                self._ledger.database.empty_log()
            return False
        occasion = Occasion(Caller.DAEMON, now - self._settled_at, now - self._changed_at)
        if not behind and not plan(occasion, published.backlog()).has_slow_work:
            return False
        # The old model's memory must not be held while the next one is built.
        del published
        rebuilt = self.update(occasion, wait=False)
        if occasion.has_time:
            self._settled_at = monotonic()
        return rebuilt

    def update(self, occasion: Occasion, *, wait: bool = True) -> bool:
        """Publish a model with all that the ledger holds now. True if it had to be rebuilt."""
        with self.building(wait=wait, afresh=occasion.caller is Caller.REBUILD) as builder:
            return bool(builder and self.finish(builder, occasion))

    @contextmanager
    def building(self, *, wait: bool = True, afresh: bool = False) -> Iterator[ModelBuilder | None]:
        """Be the one process that writes the model. Yields None if another is and `wait` is off."""
        with self._folder.locked("model", timeout=None if wait else 0) as held:
            if not held:
                yield None
                return
            self._folder.remove_abandoned("model")
            builder = self._builder(None if afresh else self._files.published())
            self._files.release_pages()
            yield builder

    def _builder(self, model: Model | None) -> ModelBuilder:
        return ModelBuilder(self._files, model, self._tokenizer, self._model_settings)

    def advance(self, builder: ModelBuilder, known_keys: Mapping[int, bytes]) -> int:
        """Bring the builder up to the ledger. Returns how many changes that took, expiries aside."""
        before = builder.count_changes + self._expire()
        with self._ledger.reading() as reader:
            builder.follow(reader, known_keys)
        return builder.count_changes - before

    def finish(self, builder: ModelBuilder, occasion: Occasion) -> bool:
        """Bring the builder up to the ledger and publish its model. True if that had to be rebuilt."""
        self._expire()
        try:
            rebuilt = self._publish(builder, occasion)
        except ModelError:
            builder = self._builder(None)
            rebuilt = self._publish(builder, occasion)
        if rebuilt:
            self._describe_migrated()
        if self._prune(builder.position):
            self._ledger.database.empty_log()
        return rebuilt

    def _publish(self, builder: ModelBuilder, occasion: Occasion) -> bool:
        with self._ledger.reading() as reader:
            require_ledger(
                self._ledger, reader.head, self._files, any_ledger=occasion.caller is Caller.REBUILD
            )
            rebuilt = builder.follow(reader, {})
            steps = plan(occasion, builder.backlog())
            if steps.merge:
                builder.merge()
            if steps.refit_first:
                builder.refit(reader)
            builder.publish()
            if steps.refit_and_publish_again:
                builder.refit(reader)
                builder.publish()
        return rebuilt

    def _expire(self) -> int:
        with self._ledger.reading() as reader:
            head, expired = reader.head, 0
        while head.spam + head.ham > self.limits.max_messages:
            with self._ledger.writing() as writer:
                expired += retention.expire(writer, self.limits)
            head = writer.head
        return expired

    def _describe_migrated(self) -> None:
        """A migration cannot read mail, so this follows the rebuild that every upgrade brings."""

        def sender(message: Message) -> Sender | None:
            return sender_of(message, author_of(message, self.token_settings))

        with self._ledger.reading() as reader:
            more = tastes.has_migrated(reader)
        while more:
            with self._ledger.writing() as writer:
                tastes.describe_migrated(writer, sender)
                more = tastes.has_migrated(writer)

    def _expire_swept(self) -> None:
        """Swept text expires even if the sweeps have stopped."""
        before = read_clock(self._folder).cutoff(self._swept_seconds)
        with self._ledger.reading() as reader:
            due = swept.learned_before(reader, before)
        swept.withdraw(self._ledger, due)

    def _prune(self, applied: int) -> bool:
        clock = read_clock(self._folder)
        with self._ledger.reading() as reader:
            needed = retention.needs_pruning(reader, applied, self.limits, clock)
        if needed:
            with self._ledger.writing() as writer:
                retention.prune(writer, applied, self.limits, clock)
        return needed

"""Keep the model files in step with the ledger, and the ledger within its bounds."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import Enum, auto
from time import monotonic

from spamodds.errors import DataError
from spamodds.filter.model_builder import REFIT_SHARE, ModelBuilder, stamp_of
from spamodds.ledger import retention, scrubbing
from spamodds.ledger.ledger import Ledger
from spamodds.ledger.records import Head
from spamodds.model.files import BASE, ModelFiles
from spamodds.settings.schema import Settings
from spamodds.state import StateFolder
from spamodds.tokens.tokenizer import Tokenizer

# A delta of this many tokens is folded into the base. A command that changed little leaves that to the
# daemon, or to a later command, until the delta is three times as large.
FOLD_TOKENS = 400_000
FEW_CHANGES = 100
# Past this drift the old calibration is not published with the new counts, even for a moment.
FAR_DRIFT = 0.5
# With this many messages in each class, one more in the sample is not worth a command's wait.
LARGE_CLASS = 5000
QUIET_SECONDS, MAX_REFIT_DELAY_SECONDS = 0.5, 10
TIDY_EVERY_SECONDS = 60


class Pace(Enum):
    """How much of the slow work, folding and calibrating, the caller takes on."""

    HURRIED = auto()
    COMMAND = auto()
    THOROUGH = auto()


def refuse_blank(ledger: Ledger, head: Head | None, files: ModelFiles) -> None:
    """A ledger that was lost, or that waits for a restore, must not take the model with it.

    `head` is None if the ledger does not exist.
    """
    if not (head and head.last_batch) and (model := files.published()) and model.stamp.position:
        raise DataError(
            f"{ledger.database.location} is missing or empty, but this host has a model; "
            f"`spamodds restore` a backup or, to start from nothing, remove {BASE} from the state folder"
        )


class ModelUpdater:
    def __init__(self, ledger: Ledger, files: ModelFiles, tokenizer: Tokenizer, settings: Settings) -> None:
        self._ledger = ledger
        self._files = files
        self._tokenizer = tokenizer
        self._max_messages = settings.learning.max_messages
        self._max_tokens = settings.model.max_tokens
        self._fold_tokens = min(FOLD_TOKENS, self._max_tokens // 20)
        self._folder = StateFolder(settings.state)
        self._changed_at = self._settled_at = monotonic()
        self._tidy_at = 0.0

    def is_behind(self) -> bool:
        with self._ledger.reading() as view:
            head = view.head
        refuse_blank(self._ledger, head, self._files)
        model = self._files.published()
        current = model and model.paired and model.stamp == stamp_of(head, self._tokenizer)
        return not current or head.spam + head.ham > self._max_messages

    def poll(self) -> bool:
        """One round of a follower's work, nearly free if nothing changed. True if it rebuilt the model."""
        current, model, now = not self.is_behind(), self._files.published(), monotonic()
        if not current:
            self._changed_at = now
        elif model and not model.fit.due and model.delta.tokens <= self._fold_tokens:
            self._settled_at = now
            if now >= self._tidy_at:
                self._tidy_at = now + TIDY_EVERY_SECONDS
                self._tidy(model.stamp.position)
                scrubbing.finish(self._ledger, self._folder, after_seconds=scrubbing.REWRITE_AFTER_SECONDS)
                # Also for a command that found a reader in its way.
                self._ledger.database.empty_log()
            return False
        # Counts go out at once. The slow work waits for a pause in the learning.
        paused = now - self._changed_at > QUIET_SECONDS or now - self._settled_at > MAX_REFIT_DELAY_SECONDS
        if current and not paused:
            return False
        rebuilt = self.update(Pace.THOROUGH if paused else Pace.HURRIED, wait=False)
        if paused:
            self._settled_at = monotonic()
        return rebuilt

    def update(self, pace: Pace, *, wait: bool = True, afresh: bool = False) -> bool:
        """Publish a model with all that the ledger holds now. True if it had to be rebuilt."""
        with self.drafting(wait=wait, afresh=afresh) as draft:
            return bool(draft and self.finish(draft, pace))

    @contextmanager
    def drafting(self, *, wait: bool = True, afresh: bool = False) -> Iterator[ModelBuilder | None]:
        """Be the one process that writes the model. Yields None if another is and `wait` is off."""
        with self._folder.locked("model", wait=wait) as held:
            if held:
                self._folder.sweep("model")
            yield self._start(afresh) if held else None

    def _start(self, afresh: bool) -> ModelBuilder:
        model = None if afresh else self._files.published()
        self._files.release_pages()
        return ModelBuilder(self._files, model, self._tokenizer, self._max_tokens)

    def advance(self, draft: ModelBuilder, known_keys: Mapping[int, bytes]) -> int:
        """Bring the draft up to the ledger. Returns how many changes that took, expiries aside."""
        before = draft.position + self._expire()
        with self._ledger.reading() as view:
            draft.follow(view, known_keys)
        return draft.position - before

    def finish(self, draft: ModelBuilder, pace: Pace) -> bool:
        """Bring the draft up to the ledger and publish it. True if it had to be rebuilt."""
        self._expire()
        with self._ledger.reading() as view:
            head = view.head
            refuse_blank(self._ledger, head, self._files)
            rebuilt = draft.follow(view, {})
            patient = pace is Pace.THOROUGH or draft.changes > FEW_CHANGES
            if draft.delta.tokens > self._fold_tokens * (1 if patient else 3):
                draft.fold()
            if draft.drift(head) > FAR_DRIFT:
                draft.refit(view)
            draft.publish()
            matters = draft.drift(head) >= REFIT_SHARE or min(head.spam, head.ham) < LARGE_CLASS
            if draft.fit.due and (pace is Pace.THOROUGH or (pace is Pace.COMMAND and matters)):
                draft.refit(view)
                draft.publish()
        if self._tidy(head.position):
            self._ledger.database.empty_log()
        return rebuilt

    def _expire(self) -> int:
        with self._ledger.reading() as view:
            head, expired = view.head, 0
        while head.spam + head.ham > self._max_messages:
            with self._ledger.writing() as edit:
                expired += retention.expire(edit, self._max_messages)
            head = edit.head
        return expired

    def _tidy(self, applied: int) -> bool:
        with self._ledger.reading() as view:
            untidy = retention.is_untidy(view, applied, self._max_messages)
        if untidy:
            with self._ledger.writing() as edit:
                retention.tidy(edit, applied, self._max_messages)
        return untidy

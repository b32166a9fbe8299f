"""Everything that reads or changes what is learned. The ledger is opened on first use."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from time import monotonic
from typing import Self

from msgspec.structs import replace

from spamodds.errors import SpamoddsError, UnavailableError
from spamodds.filter.correspondents.recording import SentMailRecorder
from spamodds.filter.learning import LearningRun, Prepared, Result, claim_of
from spamodds.filter.model_builder import calibration_sample
from spamodds.filter.model_cache import ModelCache
from spamodds.filter.model_updater import ModelUpdater, require_ledger
from spamodds.filter.schedule import Caller, Occasion
from spamodds.filter.scorer import Scorer
from spamodds.filter.status import Status, read_status
from spamodds.filter.views import log_odds_for_learning
from spamodds.label import Label
from spamodds.ledger import training
from spamodds.ledger.ledger import Ledger, open_ledger
from spamodds.ledger.records import Batch, Kind, Outcome
from spamodds.ledger.retention import Limits
from spamodds.ledger.spool import Spool, SpooledReport
from spamodds.ledger.write_transaction import WriteTransaction
from spamodds.mail.message import Message
from spamodds.mail.mime import parse
from spamodds.model.files import ModelFiles
from spamodds.printable import printable
from spamodds.settings.addresses import canonical_user
from spamodds.settings.schema import Settings
from spamodds.sources import Item
from spamodds.state import StateFolder
from spamodds.strength import Strength
from spamodds.tokens.tokenizer import Tokenizer

RETRY_SECONDS = 1.0
# A report without a user is nobody's move.
UNKNOWN_REPORTER = "unknown"


class Trainer:
    """`report` may be called from many threads, the rest from one at a time."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.folder = StateFolder(settings.state)
        self.tokenizer = Tokenizer(settings.tokens)
        self.limits = Limits.of(settings.learning)
        self._files = ModelFiles(self.folder, self.tokenizer.version)
        self._cache = ModelCache(self._files, settings.model)
        self._spool = Spool(self.folder)
        self._sent_mail = SentMailRecorder(self.folder, self.limits)
        self._reporting = threading.Lock()
        self._failure: tuple[float, Exception] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def ledger(self) -> Ledger:
        return open_ledger(self.settings.ledger, self.folder)

    @property
    def location(self) -> str:
        """Where the ledger is, without any password."""
        return self.ledger.database.location

    def ledger_id(self) -> str:
        """Changes when the ledger is replaced, as by a restore."""
        with self.ledger.reading() as reader:
            return reader.head.id

    @cached_property
    def _updater(self) -> ModelUpdater:
        return ModelUpdater(self.ledger, self._files, self.tokenizer, self.settings)

    def learn(
        self, items: Iterable[Item], batch: Batch, committed: Callable[[list[Result]], object] = len
    ) -> None:
        """Learn labelled items and publish the model. `committed` hears of each chunk once it is durable."""
        self._start_run(batch).run(items, committed)

    def learn_prepared(
        self, prepared: Iterable[Prepared], batch: Batch, committed: Callable[[list[Result]], object] = len
    ) -> None:
        """`learn`, for a caller that has read and tokenized the messages itself."""
        self._start_run(batch).run_prepared(prepared, committed)

    def learn_one(self, message: Message, label: Label, source: str, by: str) -> Outcome:
        """Learn an administrator's label for one message, as a batch of its own."""
        results: list[Result] = []
        prepared = Prepared(source, claim_of(message, label), self.tokenizer.keys(message))
        self.learn_prepared([prepared], Batch(Kind.LEARN, printable(source), printable(by)), results.extend)
        return results[0].outcome

    def _start_run(self, batch: Batch) -> LearningRun:
        if self.has_ledger():
            with self.ledger.reading() as reader:
                require_ledger(self.ledger, reader.head, self._files)
        self.apply_spool()
        return LearningRun(self.ledger, self._updater, self.tokenizer, batch)

    def report(
        self, message: bytes | Message, label: Label | None, reporter: str, alias: str = ""
    ) -> Outcome:
        """Record a user's report durably, leaving the model to `catch_up`. Without a label it forgets.

        `alias` is the address that the message was sent to.
        """
        message = parse(message) if isinstance(message, bytes) else message
        users = [user] if (user := _user_of(printable(reporter))) else []
        score = log_odds_for_learning(self._cache.estimator(), self.tokenizer.read(message), users)
        claim = claim_of(message, label, self.settings.tokens, strength=Strength.MOVED, score=score)
        if claim is None:
            return Outcome.REFUSED
        report = SpooledReport(replace(claim, alias=alias), printable(reporter))
        limit = self.settings.learning.max_reports_per_day
        with self._reporting:
            # A report never overtakes those that wait, and does not wait for a database known to be down.
            if not len(self._spool):
                try:
                    return self._apply(report, limit)
                except training.ReportLimitError:
                    raise
                except SpamoddsError:
                    pass
            self._spool.add(report, limit)
            return Outcome.SPOOLED

    @contextmanager
    def _writing(self) -> Iterator[WriteTransaction]:
        with self.ledger.writing() as writer:
            require_ledger(self.ledger, writer.head, self._files)
            yield writer

    def _apply(self, report: SpooledReport, daily_limit: int | None = None) -> Outcome:
        with self._writing() as writer:
            return training.report(
                writer,
                replace(report.claim, user=_user_of(report.reporter)),
                report.reporter,
                daily_limit=daily_limit,
                keep_seconds=self.limits.keep_seconds,
            )

    def apply_spool(self) -> None:
        """Give the ledger the reports and the sent mail that wait for it."""
        self._spool.drain(self._apply)
        self._sent_mail.record(self._writing)

    def update_model(self, *, afresh: bool = False) -> None:
        """Publish a model with all that the ledger holds, `afresh` without using the present one."""
        self._updater.update(Occasion(Caller.REBUILD if afresh else Caller.COMMAND))
        self._sent_mail.release(self._files)

    def catch_up(self) -> str | None:
        """One round of following the ledger. Returns news for the log, if there is any.

        After a failure it repeats the error for a while, so that a rebuild that cannot end does not spin.
        """
        started = monotonic()
        if self._failure and started < self._failure[0]:
            raise self._failure[1].with_traceback(None)
        try:
            self._spool.drain(self._apply)
            self._sent_mail.record_gathered(self._writing)
            rebuilt = self.has_ledger() and self._updater.poll()
            self._sent_mail.release(self._files)
        except (SpamoddsError, OSError) as error:
            # An outage costs only the wait for an answer, so the ledger is asked again soon.
            effort = 0 if isinstance(error, UnavailableError) else monotonic() - started
            self._failure = monotonic() + RETRY_SECONDS + 4 * effort, error
            raise
        return f"rebuilt the model from the ledger in {monotonic() - started:.1f} s" if rebuilt else None

    def has_ledger(self) -> bool:
        if not (exists := self.ledger.database.exists()):
            require_ledger(self.ledger, None, self._files)
        return exists

    def scorer(self) -> Scorer:
        """A scorer for a command. First rebuilds a missing, damaged or outdated model, or warns."""
        usable = self._files.published() is not None
        try:
            if not usable and self.has_ledger():
                self._updater.update(Occasion(Caller.COMMAND))
            elif self.settings.ledger is None and self.has_ledger() and self._updater.is_behind():
                # A learner may have been killed. A shared ledger is left to the daemon, as it may be down.
                self._updater.update(Occasion(Caller.COMMAND), wait=False)
        except (SpamoddsError, OSError) as error:
            what = "the model may be out of date" if usable else "there is no usable model"
            print(f"spamodds: {what}: {printable(str(error))}", file=sys.stderr)
        self.close()
        return Scorer(self.settings, self._files)

    def sample(self) -> Iterator[Message]:
        """The messages that the calibration is fitted on."""
        if self.has_ledger():
            with self.ledger.reading() as reader:
                for _, packed in reader.extracts([*calibration_sample(reader)]):
                    yield reader.open_extract(packed)

    def status(self) -> Status:
        """A model or a ledger that cannot be read is reported in it, not raised."""
        return read_status(self._files, lambda: self.ledger, self._spool, self.settings.model)

    def close(self) -> None:
        if "ledger" in vars(self):
            self.ledger.database.close()


def _user_of(reporter: str) -> str:
    return "" if reporter == UNKNOWN_REPORTER else canonical_user(reporter)

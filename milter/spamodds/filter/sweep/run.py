"""One sweep: find the mailboxes, plan, learn, and let go of what has expired."""

import os
import time
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial

from msgspec import Struct, field

from spamodds.clock import DAY
from spamodds.errors import TemporaryError
from spamodds.filter.contradictions import Contradictions
from spamodds.filter.learning import Prepared, Result
from spamodds.filter.sweep.expiry import expire_swept, swept_users
from spamodds.filter.sweep.progress import (
    JunkedHam,
    SeenMailbox,
    load_progress,
    missing_mailboxes,
    save_progress,
)
from spamodds.filter.sweep.reader import SweepReader, SweptMessage, needs_model, reading_order
from spamodds.filter.sweep.sample import Pick, Sample, Sampler, share_of, top_up
from spamodds.filter.sweep.screening import doubted_mailboxes
from spamodds.filter.sweep.sent import SentCopy, remember_sent
from spamodds.filter.trainer import Trainer
from spamodds.label import Label
from spamodds.ledger.records import Batch
from spamodds.parallel import BATCH_BYTES, map_batches, ordered_map
from spamodds.printable import printable
from spamodds.settings.addresses import patterns_matching
from spamodds.settings.schema import Settings
from spamodds.sources.item import Problem
from spamodds.sources.server.mailbox import Mailbox, MailServer

# Mail that was read and kept in these mailboxes is not ham.
SPAM_COLLECTORS = {"abuse", "junk", "phishing", "quarantine", "spam", "spamtrap", "virus"}
MAILBOXES_AT_ONCE = 8


class SweepPlan(Struct):
    mailboxes: list[Mailbox] = []
    # One for each mailbox.
    samples: list[Sample] = []
    excluded: list[str] = []
    # The users whose swept mail is to be erased, and those who may only be out of reach.
    gone: list[str] = []
    missing: list[str] = []
    problems: list[Problem] = []


class SweepTotals(Struct):
    read: int = 0
    # Read, but neither its user nor the model gave a clear sign.
    undecided: int = 0
    by_strength: Counter[str] = field(default_factory=Counter)
    contradictions: Contradictions = field(default_factory=Contradictions)
    # Messages in Sent that told to whom their user writes.
    sent: int = 0
    expired: int = 0
    problems: list[Problem] = []

    def count(self, swept: SweptMessage, pick: Pick, user: str) -> None:
        assert pick.role.label
        self.read += 1
        self.contradictions.count(pick.role.label, swept.log_odds, user)
        if swept.lesson and swept.lesson.claim:
            self.by_strength[swept.lesson.claim.strength.name.lower()] += 1
        else:
            self.undecided += 1


@contextmanager
def only_sweep(trainer: Trainer, *, dry_run: bool) -> Iterator[None]:
    """Two sweeps at once would overwrite each other's progress. A dry run creates not even the lock."""
    with nullcontext(True) if dry_run else trainer.folder.locked("sweep", timeout=0) as held:
        if not held:
            raise TemporaryError("another sweep is running; try again when it has finished")
        yield


class Sweep:
    """Making one lists the mailboxes, and changes nothing. `learn` carries out its `plan`."""

    def __init__(self, trainer: Trainer, settings: Settings, servers: Sequence[MailServer]) -> None:
        self._trainer, self._settings, self._now = trainer, settings, time.time()
        self._servers = {printable(server.name): server for server in servers}
        self._progress = load_progress(trainer.folder)
        self._server_of: dict[str, str] = {}
        self._dropped: set[str] = set()
        self._doubted: set[int] = set()
        self._unread: defaultdict[int, list[tuple[Pick, Problem]]] = defaultdict(list)
        self.plan, self.totals = SweepPlan(), SweepTotals()
        self._find_mailboxes()
        self._take_samples()
        self._find_gone_users()

    def _is_excluded(self, user: str) -> bool:
        is_collector = user.partition("@")[0] in SPAM_COLLECTORS
        patterns = patterns_matching(user) if "@" in user else [user]
        return is_collector or any(pattern in self._settings.sweep.exclude for pattern in patterns)

    def _find_mailboxes(self) -> None:
        for name, server in self._servers.items():
            for found in server.mailboxes():
                if isinstance(found, Problem):
                    self.plan.problems.append(found)
                # Roots may overlap.
                elif found.store.source not in self._server_of:
                    self._server_of[found.store.source] = name
                    if self._is_excluded(found.user):
                        self.plan.excluded.append(found.user)
                    else:
                        self.plan.mailboxes.append(found)

    def _basis(self) -> str:
        """With another ledger or other limits, a sweep takes a fresh sample."""
        limits = self._settings.sweep
        ledger = self._trainer.ledger_id() if self._trainer.has_ledger() else None
        return f"{ledger} {limits.max_messages} {limits.max_per_mailbox}"

    def _take_samples(self) -> None:
        def sample(number: int) -> Sample:
            store = mailboxes[number].store
            seen = self._progress.get(store.source)
            skip_known = bool(seen and seen.basis == basis)
            return sampler.sample(number, store, seen.marks if seen else b"", skip_known=skip_known)

        mailboxes, basis, status = self.plan.mailboxes, self._basis(), self._trainer.status()
        # Twice the least, since copies of one message count once.
        wanted = 0 if status.trained else 2 * status.min_messages_per_class
        limits = self._settings.sweep
        # The spare messages of many mailboxes must not add up to far more than a sweep reads.
        spare = min(wanted, limits.max_messages // max(1, len(mailboxes)) + 1)
        sampler = Sampler(limits, self._now, share_of(len(mailboxes), limits), spare)
        self.plan.samples = [
            *ordered_map(sample, range(len(mailboxes)), size=lambda _: BATCH_BYTES // MAILBOXES_AT_ONCE)
        ]
        top_up(self.plan.samples, wanted)
        self.plan.problems += [problem for sample in self.plan.samples for problem in sample.problems]

    def _find_gone_users(self) -> None:
        plan = self.plan
        intact = [
            box.store.source for box, one in zip(plan.mailboxes, plan.samples, strict=True) if one.is_intact
        ]
        absent = dict(missing_mailboxes(self._progress, self._servers, self._server_of, intact))
        removed = {source for source, is_certain in absent.items() if is_certain}
        # A user may have moved, or have a second mailbox under a root that this run was not given.
        present = {box.user for box in plan.mailboxes}
        staying = present | {seen.user for source, seen in self._progress.items() if source not in removed}
        excluded = set(filter(self._is_excluded, swept_users(self._trainer)))
        plan.gone = sorted({self._progress[source].user for source in removed} - staying | excluded)
        plan.missing = sorted({self._progress[source].user for source in absent} - present - {*plan.gone})
        self._dropped = removed | {
            source for source, seen in self._progress.items() if self._is_excluded(seen.user)
        }

    def learn(self, batch: Batch, committed: Callable[[list[Result]], object]) -> None:
        """`committed` hears of each chunk once it is durable."""
        picks = [pick for sample in self.plan.samples for pick in sample.picks]
        reader = self._reader()
        if not reader.estimator.trained:
            picks = self._learn_first(reader, picks, batch, committed)
            reader = self._reader()
        self._learn(reader, picks, batch, committed)
        self._learn_correspondents(reader, batch)
        self.totals.problems = [summary([one for _, one in unread]) for unread in self._unread.values()]
        self.totals.expired = expire_swept(self._trainer, gone_users=self.plan.gone)
        self._save_progress(self._basis() if reader.estimator.trained else "")

    def _learn_first(
        self,
        reader: SweepReader,
        picks: list[Pick],
        batch: Batch,
        committed: Callable[[list[Result]], object],
    ) -> list[Pick]:
        """Learn what needs no model's opinion, and return the rest."""
        plain = [pick for pick in picks if not needs_model(pick)]
        self._doubted = doubted_mailboxes(reader, plain, self._settings.model)

        def waits(pick: Pick) -> bool:
            return needs_model(pick) or self._is_doubted(pick)

        self._learn(reader, [pick for pick in plain if not waits(pick)], batch, committed)
        return [*filter(waits, picks)]

    def _is_doubted(self, pick: Pick) -> bool:
        return pick.mailbox in self._doubted and pick.role.label is Label.SPAM

    def _reader(self) -> SweepReader:
        model, estimator = self._trainer.scorer().cache.current()
        return SweepReader(
            self.plan.mailboxes,
            self.plan.samples,
            self._trainer.tokenizer,
            model,
            estimator,
            self._trainer.settings.tokens,
        )

    def _learn(
        self,
        reader: SweepReader,
        picks: list[Pick],
        batch: Batch,
        committed: Callable[[list[Result]], object],
    ) -> None:
        def lessons() -> Iterator[Prepared]:
            swept = map_batches(reader.read_all, picks, size=lambda pick: pick.message.size)
            for pick, result in zip(picks, swept, strict=True):
                if isinstance(result, Problem):
                    self._unread[pick.mailbox].append((pick, result))
                    continue
                # Doubted Junk is only scored, so that its user can be named.
                message = result._replace(lesson=None) if self._is_doubted(pick) else result
                self.totals.count(message, pick, self.plan.mailboxes[pick.mailbox].user)
                if message.lesson:
                    yield message.lesson

        picks.sort(key=reading_order)
        if picks:
            self._trainer.learn_prepared(lessons(), batch, committed)

    def _learn_correspondents(self, reader: SweepReader, batch: Batch) -> None:
        def copies() -> Iterator[SentCopy]:
            read = partial(reader.read_all_sent, self._settings.outgoing.spam_score)
            for pick, copy in zip(
                picks, map_batches(read, picks, size=lambda one: one.message.size), strict=True
            ):
                if isinstance(copy, Problem):
                    self._unread[pick.mailbox].append((pick, copy))
                else:
                    yield copy

        if picks := sorted((pick for sample in self.plan.samples for pick in sample.sent), key=reading_order):
            self.totals.sent = remember_sent(self._trainer, batch, copies())

    def _save_progress(self, basis: str) -> None:
        """Without a `basis`, as while the model is untrained, the next sweep looks at everything again."""
        forget_before = self._now - self._settings.sweep.keep_days * DAY
        progress = {
            source: seen
            for source, seen in self._progress.items()
            if source not in self._dropped and seen.last_found > forget_before
        }
        junked = {
            one.user: JunkedHam(self._now, one.contradicted, one.scored)
            for one in self.totals.contradictions.found()
            if one.label is Label.SPAM
        }
        for number, (box, sample) in enumerate(zip(self.plan.mailboxes, self.plan.samples, strict=True)):
            marks, source = sample.marks, box.store.source
            if again := {pick.mark for pick, problem in self._unread[number] if not is_not_mail(problem)}:
                marks = array("Q", (mark for mark in array("Q", marks) if mark not in again)).tobytes()
            since = self._progress[source].intact_since if sample.is_intact else self._now
            server = self._server_of[source]
            earlier = self._progress.get(source)
            ham = junked.get(box.user, earlier.junked_ham if earlier else None)
            progress[source] = SeenMailbox(
                box.user, server, box.parent_id, basis, marks, self._now, since, ham
            )
        save_progress(self._trainer.folder, progress)


def summary(problems: list[Problem]) -> Problem:
    """One line for a mailbox. A stray file that is not mail must not make every night's run fail."""
    worst = max(problems, key=lambda problem: (not is_not_mail(problem), problem.status))
    more = f" (and {len(problems) - 1:,} more in this mailbox)" if len(problems) > 1 else ""
    return Problem(worst.name, worst.reason + more, os.EX_OK if is_not_mail(worst) else worst.status)


def is_not_mail(problem: Problem) -> bool:
    return problem.reason.startswith("not mail")

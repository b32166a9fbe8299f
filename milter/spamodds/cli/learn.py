"""`spamodds learn`: train the filter from files, folders or a whole mailbox."""

import argparse
import os
import sys
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct, field

from spamodds.cli import inputs, mailbox
from spamodds.cli.batches import new_batch
from spamodds.cli.main import fail
from spamodds.cli.output import print_json, print_warning, readiness
from spamodds.cli.priority import yield_to_mail
from spamodds.errors import SpamoddsError
from spamodds.filter.contradictions import Contradictions
from spamodds.filter.learning import Result
from spamodds.filter.trainer import Trainer
from spamodds.label import Label
from spamodds.ledger.records import Batch, Kind, Outcome
from spamodds.mail.attached import attached_messages, is_local_forward
from spamodds.printable import printable
from spamodds.settings.schema import Settings
from spamodds.sources import Entry, Item, Problem
from spamodds.sources.account.progress import Progress
from spamodds.state import StateFolder

# From this many messages on, a run shows its progress and gives way to the daemon.
BULK = 200
GTUBE = "the GTUBE test message is never learned"
FORWARDED = "a local user forwarded it; use --attached to learn the attached message as spam"
OVERRULED = "overridden by a correction, an undo, a forget or another copy"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_arguments(parser, labelled=True)
    parser.add_argument("--reporter", metavar="NAME", help="who reports this mail, for undo (default: you)")
    parser.add_argument("--json", action="store_true", help="print the totals as JSON")
    mailbox.add_arguments(parser)


class Totals(Struct):
    learned: int = 0
    already_known: int = 0
    relabelled: int = 0
    skipped: int = 0
    # Those of the already known that a mailbox's last run dealt with.
    unchanged: int = 0
    learned_spam: int = 0
    learned_ham: int = 0
    reasons: Counter[str] = field(default_factory=Counter)
    batch: int | None = None
    mailbox: dict[str, Any] | None = None

    def skip(self, reason: str) -> None:
        self.skipped += 1
        self.reasons[printable(reason)] += 1

    def count(self, result: Result) -> None:
        match result.outcome:
            case Outcome.LEARNED:
                self.learned += 1
                self.learned_spam += result.label is Label.SPAM
                self.learned_ham += result.label is Label.HAM
            case Outcome.KNOWN:
                self.already_known += 1
            case Outcome.RELABELLED:
                self.relabelled += 1
            case outcome:
                self.skip(GTUBE if outcome is Outcome.REFUSED else OVERRULED)

    def lines(self) -> Iterator[str]:
        classes = f" ({self.learned_spam:,} spam, {self.learned_ham:,} ham)" if self.learned else ""
        yield (
            f"{self.learned:,} learned{classes}, {self.already_known:,} already known, "
            f"{self.relabelled:,} relabelled, {self.skipped:,} skipped"
        )
        yield from (f"  {count:,} skipped: {reason}" for reason, count in self.reasons.most_common(10))
        if self.unchanged:
            yield f"  {self.unchanged:,} not read again, because they have not moved since the last run"
        if self.batch:
            yield f"This is batch {self.batch}; `spamodds undo {self.batch}` reverts it."


class LearnCommand:
    """Feeds entries to the filter, and reports what became of them."""

    def __init__(self, trainer: Trainer, *, as_json: bool, attached: bool) -> None:
        self._trainer, self._as_json, self._attached = trainer, as_json, attached
        self._learned_whole = 0
        self._contradictions = Contradictions()
        self.totals, self.skipped = Totals(), inputs.Skipped()
        self._source_error: SpamoddsError | None = None
        self._bar: Any = None
        # For each item under way, how many entries are settled once it is.
        self._places: deque[int] = deque()

    def learn(self, entries: Iterable[Entry], batch: Batch, progress: Progress | None = None) -> None:
        def committed(results: list[Result]) -> None:
            for result in results:
                self.totals.count(result)
                settled = self._places.popleft()
                if result.outcome is Outcome.REFUSED:
                    self.skipped.report(Problem(result.name, GTUBE, os.EX_OK))
            self.totals.batch = batch.id or None
            if progress:
                progress.settle(settled)

        finished = False
        items = self._items(entries, progress.total if progress else None)
        try:
            self._trainer.learn(self._contradictions.watch(items, self._trainer.settings), batch, committed)
            finished = True
        finally:
            if self._bar is not None:
                self._bar.close()
            # A run that fails still says what it made durable.
            if finished or self.totals.batch:
                self._print_totals()
        if self._source_error:
            raise self._source_error

    def _print_totals(self) -> None:
        if self._learned_whole:
            print_warning(
                f"{self._learned_whole:,} of the spam had a message attached and were read whole. "
                "If only the attached messages are spam, undo this batch and use --attached."
            )
        for found in self._contradictions.found() if self.totals.batch else ():
            print_warning(
                f"warning: {found.contradicted:,} of {found.scored:,} messages checked were "
                f"given as {found.label}, but look like {found.likely_label}. "
                f"If --ham and --spam were swapped, run `spamodds undo {self.totals.batch}`."
            )
        if self._as_json:
            print_json(self.totals)
        else:
            print(*self.totals.lines(), sep="\n", flush=True)

    def _items(self, entries: Iterable[Entry], total: int | None) -> Iterator[Item]:
        try:
            for place, entry in enumerate(map(self._unless_forwarded, entries), 1):
                self._advance(place, total)
                if isinstance(entry, Item):
                    self._places.append(place)
                    yield entry
                else:
                    self.skipped.report(entry)
                    self.totals.skip(entry.reason)
        except SpamoddsError as error:
            # What was read before the source failed is still learned.
            self._source_error = error

    def _unless_forwarded(self, entry: Entry) -> Entry:
        """Learning a user's forward as spam would count against that user's own mail."""
        if self._attached or isinstance(entry, Problem) or entry.label is not Label.SPAM:
            return entry
        if isinstance(entry.content, bytes) and attached_messages(entry.content):
            if is_local_forward(entry.content):
                return Problem(entry.name, FORWARDED, os.EX_OK)
            self._learned_whole += 1
        return entry

    def _advance(self, place: int, total: int | None) -> None:
        if place == BULK:
            yield_to_mail()
            if sys.stderr.isatty():
                from tqdm import tqdm

                self._bar = tqdm(total=total, initial=place, desc="learning", unit=" messages", leave=False)
        elif self._bar is not None:
            self._bar.update()


def learn_mailbox(place: str, args: argparse.Namespace, trainer: Trainer, state: StateFolder) -> int:
    job = LearnCommand(trainer, as_json=args.json, attached=args.attached)
    with mailbox.open_store(place, args) as store:
        plans = mailbox.plan_for(store, args)
        job.totals.mailbox = mailbox.plan_json(store.source, plans)
        if not args.json:
            print(*mailbox.plan_lines(store.source, plans), sep="\n", flush=True)
        elif args.dry_run:
            print_json(job.totals.mailbox)
        if not args.dry_run:
            progress = Progress(store, plans, trainer.ledger_id(), state, attached=args.attached)
            job.totals.already_known = job.totals.unchanged = progress.unchanged
            job.learn(progress.entries(), new_batch(Kind.MAILBOX, store.source, args.reporter), progress)
    return job.skipped.status


def run(args: argparse.Namespace, settings: Settings) -> int:
    mailbox.check_arguments(args)
    statuses = []
    with Trainer(settings) as trainer:
        if not args.mailbox:
            job = LearnCommand(trainer, as_json=args.json, attached=args.attached)
            entries = inputs.entries(args, labelled=True)
            job.learn(entries, new_batch(Kind.LEARN, inputs.describe(args), args.reporter))
            statuses.append(job.skipped.status)
        for place in args.mailbox or ():
            try:
                statuses.append(learn_mailbox(place, args, trainer, StateFolder(settings.state)))
            except SpamoddsError as error:
                if len(args.mailbox) == 1:
                    raise
                statuses.append(fail(error, error.status))
        if not (args.json or args.dry_run or (status := trainer.status()).trained):
            print(readiness(status.spam, status.ham, status.min_messages_per_class))
    return next(filter(None, statuses), os.EX_OK)

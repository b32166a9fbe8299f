"""`spamodds sweep`: learn from what users did with their mail, in every mailbox of a server."""

import argparse
import os
from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec.structs import asdict

from spamodds.cli.batches import new_batch
from spamodds.cli.inputs import Skipped
from spamodds.cli.learn import Totals
from spamodds.cli.output import print_json, print_warning, readiness
from spamodds.cli.priority import yield_to_mail
from spamodds.errors import UsageError
from spamodds.filter.sweep.run import Sweep, SweepPlan, SweepTotals, only_sweep
from spamodds.filter.sweep.sample import Sample
from spamodds.filter.trainer import Trainer
from spamodds.label import Label
from spamodds.ledger.records import Kind
from spamodds.printable import printable
from spamodds.settings.schema import Settings
from spamodds.sources.account.roles import FolderRole
from spamodds.sources.server.doveadm import DovecotServer
from spamodds.sources.server.layouts import MaildirTree
from spamodds.sources.server.mailbox import Mailbox, MailServer
from spamodds.wording import counted

NAMES_SHOWN = 10
NOTHING_TO_SWEEP = "say where the mail is: give a folder such as /var/vmail, or --doveadm, or set sweep.roots"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "roots", nargs="*", metavar="ROOT", help="a folder with users' Maildirs (default: sweep.roots)"
    )
    parser.add_argument("--doveadm", action="store_true", help="read every Dovecot user's mail with doveadm")
    parser.add_argument("--dry-run", action="store_true", help="show the plan and change nothing")
    parser.add_argument(
        "--if-configured", action="store_true", help="do nothing if the settings name no mail, for a timer"
    )
    parser.add_argument("--json", action="store_true", help="print the plan and the totals as JSON")


def run(args: argparse.Namespace, settings: Settings) -> int:
    chosen = args if args.roots or args.doveadm else settings.sweep
    if "" in chosen.roots:
        raise UsageError(f"a root is empty; {NOTHING_TO_SWEEP}")
    servers: list[MailServer] = [*map(MaildirTree, chosen.roots)]
    if chosen.doveadm:
        servers.append(DovecotServer(settings.sweep.doveadm_users))
    if not servers:
        if args.if_configured:
            return os.EX_OK
        raise UsageError(NOTHING_TO_SWEEP)
    yield_to_mail()
    skipped, totals = Skipped(), Totals()
    with Trainer(settings) as trainer, only_sweep(trainer, dry_run=args.dry_run):
        sweep = Sweep(trainer, settings, servers)
        for problem in sweep.plan.problems:
            skipped.report(problem)
        if not args.json:
            print(*map(printable, plan_lines(sweep.plan, settings, args.dry_run)), sep="\n", flush=True)
        if not args.dry_run:
            batch = new_batch(Kind.SWEEP, " ".join(server.name for server in servers))
            sweep.learn(batch, lambda results: [*map(totals.count, results)])
            totals.batch = batch.id or None
        for problem in sweep.totals.problems:
            skipped.report(problem)
        for line in warnings(sweep, totals.batch):
            print_warning(line)
        if args.json:
            print_json(as_json(sweep, totals, args.dry_run))
        elif not args.dry_run:
            print(*result_lines(sweep.totals, totals), sep="\n")
            if not (status := trainer.status()).trained:
                print(readiness(status.spam, status.ham, status.min_messages_per_class))
    return skipped.status


def plan_lines(plan: SweepPlan, settings: Settings, dry_run: bool) -> Iterator[str]:
    yield f"{counted(len(plan.mailboxes), 'mailbox')}: {to_read(plan.samples)}"
    if dry_run:
        width = min(40, max((len(box.user) for box in plan.mailboxes), default=0))
        for box, sample in zip(plan.mailboxes, plan.samples, strict=True):
            junk = folders_of(sample, FolderRole.JUNK)
            yield f"  {box.user:{width}}  {box.store.source}: {to_read([sample])}"
            yield f"  {'':{width}}  Junk folders: {some(junk) or 'none'}"
            if others := [
                f.name for f, role in sample.roles.items() if not role.label and role is not FolderRole.SENT
            ]:
                yield f"  {'':{width}}  not read: {some(others)}"
    if plan.excluded:
        yield f"Left out: {some(plan.excluded)}"
    if plan.gone:
        verb = "Would erase" if dry_run else "Erasing"
        yield f"{verb} the swept mail of those who are gone or left out: {some(plan.gone)}"
    if plan.missing:
        yield f"Not found, but kept in case a disk is not mounted: {some(plan.missing)}"
    if dry_run:
        yield (
            "A sweep reads these messages and learns those whose label is clear. The ledger keeps their "
            f"headers and text for {settings.sweep.keep_days} days. Nothing was changed."
        )


def to_read(samples: list[Sample]) -> str:
    labels = Counter(pick.role.label for sample in samples for pick in sample.picks)
    left_out = sum((sample.left_out for sample in samples), Counter[str]())
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())
    text = f"{labels[Label.SPAM]:,} to read in Junk and {labels[Label.HAM]:,} elsewhere"
    text += f" (left out: {reasons})" if reasons else ""
    if sent := sum(len(sample.sent) for sample in samples):
        text += f"; {sent:,} in Sent for correspondents"
    return text


def result_lines(swept: SweepTotals, totals: Totals) -> Iterator[str]:
    if swept.read:
        evidence = [f"{count:,} {strength}" for strength, count in swept.by_strength.most_common()]
        yield f"{counted(swept.read)} read: {', '.join([*evidence, f'{swept.undecided:,} undecided'])}"
    if swept.sent:
        yield f"Correspondents noted from {counted(swept.sent)} in Sent"
    if swept.expired:
        yield f"{counted(swept.expired)} from earlier sweeps expired or erased"
    yield from totals.lines()


def warnings(sweep: Sweep, batch: int | None) -> Iterator[str]:
    found = sweep.totals.contradictions.found()
    for one in found[:NAMES_SHOWN]:
        mail = f"{one.scored:,} messages {'in' if one.label is Label.SPAM else 'outside'} Junk"
        yield f"warning: {one.contradicted:,} of {one.user}'s {mail} look like {one.likely_label}"
    if len(found) > NAMES_SHOWN:
        yield f"warning: and {len(found) - NAMES_SHOWN:,} more like these"
    if found:
        undo = f", and `spamodds undo {batch}` reverts this sweep" if batch else ""
        yield f"sweep.exclude leaves a user out{undo}"


def as_json(sweep: Sweep, totals: Totals, dry_run: bool) -> dict[str, Any]:
    plan, swept = sweep.plan, sweep.totals
    return {
        "dry_run": dry_run,
        "mailboxes": [*map(mailbox_json, plan.mailboxes, plan.samples)],
        **{name: getattr(plan, name) for name in ("excluded", "gone", "missing")},
        **{name: getattr(swept, name) for name in ("read", "undecided", "by_strength", "sent", "expired")},
        **{name: value for name, value in asdict(totals).items() if name not in ("mailbox", "unchanged")},
        "contradictions": [one._asdict() for one in swept.contradictions.found()],
        "problems": [
            {"name": printable(one.name), "reason": printable(one.reason)}
            for one in plan.problems + swept.problems
        ],
    }


def mailbox_json(box: Mailbox, sample: Sample) -> dict[str, Any]:
    return {
        "user": box.user,
        "source": printable(box.store.source),
        "to_read": len(sample.picks),
        "left_out": sample.left_out,
        "folders": {printable(folder.name): role.name.lower() for folder, role in sample.roles.items()},
    }


def folders_of(sample: Sample, wanted: FolderRole) -> list[str]:
    return [folder.name for folder, role in sample.roles.items() if role is wanted]


def some(names: list[str]) -> str:
    unique = sorted({*names})
    more = f" and {len(unique) - NAMES_SHOWN:,} more" if len(unique) > NAMES_SHOWN else ""
    return ", ".join(unique[:NAMES_SHOWN]) + more

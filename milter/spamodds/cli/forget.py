"""`spamodds forget`: erase messages from the ledger and the model."""

import argparse

from spamodds.cli import inputs
from spamodds.cli.batches import new_batch
from spamodds.cli.output import print_json, print_warning
from spamodds.errors import UsageError
from spamodds.filter.forgetting import ErasedRecords, damaged_files, forget, forget_kept_mail, forget_person
from spamodds.filter.trainer import Trainer
from spamodds.ledger.records import Kind
from spamodds.mail.identity import identity
from spamodds.parallel import ordered_map
from spamodds.printable import printable
from spamodds.settings.schema import Settings
from spamodds.sources.attached import with_originals
from spamodds.wording import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_arguments(parser)
    person = parser.add_argument_group("all of one person's mail, and their name in the history")
    person.add_argument(
        "--mentioning",
        action="append",
        default=[],
        metavar="TEXT",
        help="mail with this address or name in it, or learned from a source with it; may be repeated",
    )
    person.add_argument("--reporter", type=printable, metavar="NAME", help="mail that this reporter taught")
    parser.add_argument("--dry-run", action="store_true", help="count the messages and erase nothing")
    parser.add_argument("--json", action="store_true", help="print the totals as JSON")


def run(args: argparse.Namespace, settings: Settings) -> int:
    # Expiries have an empty reporter, so it would select all the mail that has ever expired.
    if args.reporter == "":
        raise UsageError("--reporter needs a name")
    is_person = bool(args.mentioning or args.reporter)
    if is_person and inputs.given(args):
        raise UsageError("name either messages or a person to forget, not both")
    skipped = inputs.Skipped()
    batch = new_batch(Kind.FORGET, "one person's mail" if is_person else inputs.describe(args))
    erased: list[ErasedRecords] = []
    with Trainer(settings) as trainer:
        kept = forget_kept_mail(trainer, args.mentioning, dry_run=args.dry_run)
        if is_person:
            count = forget_person(
                trainer,
                args.mentioning,
                args.reporter,
                batch,
                dry_run=args.dry_run,
                records_erased=erased.append,
            )
            unknown = 0
        else:
            items = with_originals(skipped.items(inputs.entries(args)))
            named = {*ordered_map(lambda item: identity(item.message()), items, size=lambda item: item.size)}
            count = forget(trainer, [*named], batch, dry_run=args.dry_run)
            unknown = len(named) - count
        damaged = damaged_files(trainer.folder)
    records = erased[0] if erased else ErasedRecords()
    if hosts := ", ".join(records.waiting_hosts):
        later = "Each erases its records and kept mail as soon as its daemon is connected"
        print_warning(f"these hosts have not finished yet: {hosts}. {later}.")
    for path in damaged:
        print_warning(f"{path} is damaged and may hold this mail. Delete it.")
    if args.json:
        totals = {"forgotten": count, "not_learned": unknown, "skipped": skipped.count, "kept_deleted": kept}
        more = {"records_erased": records.count, "waiting_hosts": records.waiting_hosts}
        print_json(
            totals | more | {"dry_run": args.dry_run, "batch": batch.id or None, "damaged_files": damaged}
        )
    else:
        verb = "would be forgotten" if args.dry_run else "forgotten"
        print(f"{counted(count)} {verb}, {unknown:,} not in the ledger, {skipped.count:,} skipped")
        if batch.noted:
            print("The record of whom they wrote to, or who wrote to them, is erased too.")
        if records.count:
            print(f"{counted(records.count, 'decision record')} erased")
        if kept:
            print(f"{counted(kept, 'kept message')} {'would be deleted' if args.dry_run else 'deleted'}")
    return skipped.status

"""`spamodds forget`: erase messages from the ledger and the model."""

import argparse

from spamodds.cli import inputs
from spamodds.cli.batches import new_batch
from spamodds.cli.wording import counted, print_json
from spamodds.errors import TemporaryError, UsageError
from spamodds.filter.trainer import Trainer
from spamodds.ledger import scrubbing
from spamodds.ledger.erasure import Person
from spamodds.ledger.records import Kind
from spamodds.mail.identity import identity
from spamodds.parallel import ordered_map
from spamodds.printable import printable
from spamodds.settings.schema import Settings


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
    person = Person(args.mentioning, args.reporter) if args.mentioning or args.reporter else None
    if person and inputs.given(args):
        raise UsageError("name either messages or a person to forget, not both")
    skipped = inputs.Skipped()
    with Trainer(settings) as trainer:
        ledger = trainer.ledger
        identities: list[bytes] = []
        if not person:
            items = skipped.items(inputs.entries(args))
            named = ordered_map(lambda item: identity(item.message()), items, size=lambda item: item.size)
            identities = list(dict.fromkeys(named))
        if not args.dry_run:
            trainer.apply_spool()
        stored: list[bytes] = []
        batch = new_batch(Kind.FORGET, "one person's mail" if person else inputs.describe(args))
        if trainer.has_ledger():
            with ledger.reading() as view:
                copies = view.newest_copies(person.identities(view) if person else identities)
            stored = [known for known in copies if known]
            if not args.dry_run:
                trainer.forget(stored, batch)
                if person:
                    remove_traces(trainer, person)
    unknown = 0 if person else len(identities) - len(stored)
    if args.json:
        totals = {"forgotten": len(stored), "not_learned": unknown, "skipped": skipped.count}
        print_json(totals | {"dry_run": args.dry_run, "batch": batch.id or None})
    else:
        verb = "would be forgotten" if args.dry_run else "forgotten"
        print(f"{counted(len(stored))} {verb}, {unknown:,} not in the ledger, {skipped.count:,} skipped")
    return skipped.status


def remove_traces(trainer: Trainer, person: Person) -> None:
    """The model's base still has the hashes of forgotten tokens, and the ledger's pages may have scraps."""
    with trainer.ledger.writing() as edit:
        person.remove_from_history(edit)
    trainer.update_model(afresh=True)
    scrubbing.rewrite(trainer.ledger, trainer.folder)
    if not trainer.ledger.database.empty_log():
        raise TemporaryError(
            "a long read, such as a backup, keeps erased text in the ledger's log; try again"
        )

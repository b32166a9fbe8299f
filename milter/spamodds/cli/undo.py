"""`spamodds undo`: revert batches of learning."""

import argparse
import os

from spamodds.cli.batches import batch_table, user_name
from spamodds.cli.dates import past_moment
from spamodds.cli.output import print_json, print_warning
from spamodds.errors import UsageError
from spamodds.filter.history import BatchChoice, Undone, effects, undo
from spamodds.filter.trainer import Trainer
from spamodds.printable import printable
from spamodds.settings.schema import Settings
from spamodds.wording import counted

SHOWN_BATCHES = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("batches", nargs="*", type=int, metavar="BATCH", help="a number from `history`")
    parser.add_argument("--last", action="store_true", help="the latest batch that is not undone")
    parser.add_argument("--reporter", type=printable, metavar="NAME", help="all that this reporter taught")
    parser.add_argument(
        "--since", type=past_moment, metavar="DATE", help="with --reporter: 2026-03-14, monday, '3 days ago'"
    )
    parser.add_argument("--dry-run", action="store_true", help="show what would change, and change nothing")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def run(args: argparse.Namespace, settings: Settings) -> int:
    if sum(map(bool, (args.batches, args.last, args.reporter))) != 1:
        raise UsageError("say what to undo: --last, a batch number from `history`, or --reporter NAME")
    if args.since is not None and not args.reporter:
        raise UsageError("--since goes with --reporter NAME")
    choice = BatchChoice(args.batches, args.last, args.reporter or "", args.since or 0)
    with Trainer(settings) as trainer:
        user = printable(user_name())
        result = undo(trainer, choice, user, dry_run=args.dry_run, committed=lambda done: show(done, args))
    return os.EX_DATAERR if result.lost else os.EX_OK


def show(result: Undone, args: argparse.Namespace) -> None:
    if result.lost:
        print_warning(
            f"{counted(result.lost)} cannot be restored, because the text has been erased. "
            "Learn the original mail again."
        )
    if args.json:
        made = None if args.dry_run else result.undo.id
        counts = {name: getattr(result.undo, name) for name in ("removed", "relabelled", "spam", "ham")}
        rest = {"unchanged": result.unchanged, "lost": result.lost, "dry_run": args.dry_run}
        rest["brought_back"] = result.brought_back
        print_json({"undone": result.batches, "batch": made, **counts, **rest})
        return
    print(batch_table(result.batches[:SHOWN_BATCHES]))
    verb = "Would undo" if args.dry_run else "Undid"
    unchanged = (
        f"; {result.unchanged:,} unchanged, because other batches give the same label"
        if result.unchanged
        else ""
    )
    print(f"{verb} {counted(len(result.batches), 'batch')}: {effects(result.undo)}{unchanged}.")
    if result.brought_back:
        print(f"This includes {counted(result.brought_back)} that had expired to make room.")
    if not args.dry_run:
        print(f"This is batch {result.undo.id}.")

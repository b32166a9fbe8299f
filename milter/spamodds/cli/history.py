"""`spamodds history`: the batches of learning, newest first."""

import argparse
import os

from spamodds.cli.batches import batch_table
from spamodds.cli.dates import past_moment
from spamodds.cli.output import print_json
from spamodds.errors import UsageError
from spamodds.filter.history import list_batches
from spamodds.filter.trainer import Trainer
from spamodds.printable import printable
from spamodds.settings.schema import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--reporter", type=printable, metavar="NAME", help="only this reporter's batches")
    parser.add_argument("--since", type=past_moment, metavar="DATE", help="2026-03-14, monday, '3 days ago'")
    parser.add_argument("--limit", type=int, default=50, metavar="N", help="0 for all (default: 50)")
    parser.add_argument("--json", action="store_true", help="print the batches as JSON")


def run(args: argparse.Namespace, settings: Settings) -> int:
    if not 0 <= args.limit < 1 << 31:
        raise UsageError("--limit takes a number of batches, or 0 for all")
    with Trainer(settings) as trainer:
        batches = list_batches(
            trainer, args.reporter, args.since or 0, args.limit + 1 if args.limit else None
        )
    shown = batches[: args.limit or None]
    if args.json:
        print_json(shown)
    elif shown:
        print(batch_table(shown))
        if len(batches) > len(shown):
            print("There are older batches; --limit 0 lists them all.")
    else:
        print("No batch matches." if args.reporter or args.since else "Nothing has been learned yet.")
    return os.EX_OK

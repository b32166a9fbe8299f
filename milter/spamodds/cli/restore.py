"""`spamodds restore`: replace the ledger with a backup, and rebuild the model."""

import argparse
import os
from pathlib import Path

from spamodds.cli.output import print_json
from spamodds.filter.maintenance import Restored, restore
from spamodds.filter.trainer import Trainer
from spamodds.printable import printable
from spamodds.settings.schema import Settings
from spamodds.wording import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="what `spamodds backup` wrote")
    parser.add_argument("--json", action="store_true", help="print the totals as JSON")


def run(args: argparse.Namespace, settings: Settings) -> int:
    def show(done: Restored) -> None:
        if args.json:
            print_json(done)
            return
        replaced = f", in place of {counted(done.replaced_messages)}" if done.replaced_messages else ""
        print(printable(f"Restored {done.spam:,} spam and {done.ham:,} ham to {trainer.location}{replaced}."))
        if done.replaced_ledger:
            print(printable(f"The replaced ledger had other learning. It is kept as {done.replaced_ledger}."))
            print("To go back, restore that file. Delete it when you no longer need it.")
        if done.damaged_ledger:
            print(printable(f"The damaged ledger is kept as {done.damaged_ledger}."))

    with Trainer(settings) as trainer:
        restore(trainer, args.file, show)
    return os.EX_OK

"""`spamodds rebuild`: count every message in the ledger again."""

import argparse
import os
import time

from spamodds.cli.output import print_json
from spamodds.cli.priority import yield_to_mail
from spamodds.filter.maintenance import rebuild
from spamodds.filter.trainer import Trainer
from spamodds.settings.schema import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the totals as JSON")


def run(args: argparse.Namespace, settings: Settings) -> int:
    started = time.monotonic()
    yield_to_mail()
    with Trainer(settings) as trainer:
        rebuild(trainer)
        status = trainer.status()
    seconds = time.monotonic() - started
    if args.json:
        print_json({"spam": status.spam, "ham": status.ham, "tokens": status.tokens, "seconds": seconds})
    else:
        print(
            f"Rebuilt the model from {status.spam:,} spam and {status.ham:,} ham "
            f"({status.tokens:,} tokens) in {seconds:.1f} s."
        )
    return os.EX_OK

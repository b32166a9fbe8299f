"""`spamodds score`: a line for each message, in input order."""

import argparse
import sys

from spamodds.cli import inputs, recipient
from spamodds.cli.output import json_text, print_warning
from spamodds.filter.scorer import Score
from spamodds.filter.trainer import Trainer
from spamodds.parallel import map_batches
from spamodds.printable import printable
from spamodds.settings.schema import Settings
from spamodds.sources import Item


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_arguments(parser)
    recipient.add_argument(parser)
    parser.add_argument("--json", action="store_true", help="print a JSON object a line")


def run(args: argparse.Namespace, settings: Settings) -> int:
    entries = inputs.entries(args)
    scorer = Trainer(settings).scorer()

    def lines(items: list[Item]) -> list[str]:
        scores = scorer.score_all(map(Item.message, items), args.recipient)
        # One text for the batch, which is also one write if the output is unbuffered.
        return ["".join(map(line, items, scores))]

    def line(item: Item, score: Score) -> str:
        name = printable(item.name)
        if args.json:
            row = {
                "log_odds": score.log_odds,
                "verdict": score.verdict,
                "name": name,
                "limits": score.limits,
            }
            return json_text(row) + "\n"
        if score.limits:
            print_warning(f"{name}: only partly scored, as it exceeds the limit on {', '.join(score.limits)}")
        return f"{score.log_odds:.4f}\t{score.verdict}\t{name}\n"

    skipped = inputs.Skipped()
    sys.stdout.writelines(map_batches(lines, skipped.items(entries), size=lambda item: item.size))
    return skipped.status

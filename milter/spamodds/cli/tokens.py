"""`spamodds tokens`: the evidence in a message, before any counts."""

import argparse
import sys

from spamodds.cli import inputs
from spamodds.cli.output import print_json
from spamodds.printable import printable
from spamodds.settings.schema import Settings
from spamodds.tokens.tokenizer import Tokenizer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print a JSON object a message")


def run(args: argparse.Namespace, settings: Settings) -> int:
    tokenizer = Tokenizer(settings.tokens)
    skipped = inputs.Skipped()
    for number, item in enumerate(skipped.items(inputs.entries(args))):
        tokens = [(token.field, printable(token.text)) for token in tokenizer.tokens(item.message())]
        if args.json:
            rows = [{"field": field, "token": text} for field, text in tokens]
            print_json({"name": printable(item.name), "tokens": rows})
        else:
            sys.stdout.write("\n" * (number > 0) + "".join(f"{field}\t{text}\n" for field, text in tokens))
    return skipped.status

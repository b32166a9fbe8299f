"""`spamodds explain`: why a message gets its score, or why the daemon acted as it did."""

import argparse
from collections.abc import Iterator

from spamodds.cli import decisions, inputs, recipient
from spamodds.cli.output import print_json
from spamodds.decisions.sentences import explain_score
from spamodds.errors import UsageError
from spamodds.filter.explanation import Explanation, explain
from spamodds.filter.trainer import Trainer
from spamodds.settings.schema import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_arguments(parser)
    recipient.add_argument(parser)
    decisions.add_arguments(parser)
    parser.add_argument(
        "--top", type=int, default=10, metavar="N", help="tokens to list each way (default 10)"
    )
    parser.add_argument("--json", action="store_true", help="print a JSON object a message")


def run(args: argparse.Namespace, settings: Settings) -> int:
    if decisions.wanted(args):
        if inputs.given(args):
            raise UsageError("give either a message or the ID of a decision, not both")
        if args.recipient:
            raise UsageError("--recipient goes with a message. A decision has its recipients already")
        return decisions.run(args, settings)
    entries = inputs.entries(args)
    scorer = Trainer(settings).scorer()
    skipped = inputs.Skipped()
    for number, item in enumerate(skipped.items(entries)):
        explanation = explain(scorer, item, max(0, args.top), args.recipient)
        if args.json:
            print_json(explanation)
        else:
            print("\n" * (number > 0) + "\n".join(lines(explanation)))
    return skipped.status


def lines(why: Explanation) -> Iterator[str]:
    yield f"{why.name}: {why.verdict}, log-odds {why.log_odds:z.2f}"
    yield from why.notes
    if why.fields:
        account = explain_score(why.log_odds, why.fields)
        yield from decisions.paragraph(account.sentences)
        yield from decisions.share_lines(account.shares, why.log_odds)
    for title, clues in (("Spammiest", why.spammiest), ("Hammiest", why.hammiest)):
        if clues:
            yield f"\n{title} tokens, among {why.learned_spam:,} spam and {why.learned_ham:,} ham:"
            yield f"  {'weight':>7} {'spam':>7} {'ham':>7}  {'field':<12}token"
            for clue in clues:
                yield f"  {clue.weight:+7.2f} {clue.spam:7,} {clue.ham:7,}  {clue.field:<12}{clue.token}"

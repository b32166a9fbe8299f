"""`spamodds explain`: why a message gets its score, or why the daemon acted as it did."""

import argparse
from collections.abc import Iterator

import msgspec

from spamodds.cli import decisions, inputs
from spamodds.errors import UsageError
from spamodds.field import Field
from spamodds.filter.scorer import Scorer
from spamodds.filter.trainer import Trainer
from spamodds.label import Verdict
from spamodds.mail.gtube import is_gtube
from spamodds.printable import printable
from spamodds.settings.schema import Settings
from spamodds.sources import Item

# Fragments and hashes, which tell a reader nothing.
UNREADABLE = frozenset(map(str, (Field.GRAM, Field.OPENING, Field.COPY)))


class Clue(msgspec.Struct):
    field: str
    token: str
    spam: int
    ham: int
    weight: float


class Explanation(msgspec.Struct):
    name: str
    log_odds: float
    verdict: Verdict
    notes: list[str]
    fields: dict[str, float]
    learned_spam: int
    learned_ham: int
    spammiest: list[Clue]
    hammiest: list[Clue]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    inputs.add_arguments(parser)
    decisions.add_arguments(parser)
    parser.add_argument(
        "--top", type=int, default=10, metavar="N", help="tokens to list each way (default 10)"
    )
    parser.add_argument("--json", action="store_true", help="print a JSON object a message")


def run(args: argparse.Namespace, settings: Settings) -> int:
    if decisions.wanted(args):
        if inputs.given(args):
            raise UsageError("give either a message or the ID of a decision, not both")
        return decisions.run(args, settings)
    entries = inputs.entries(args)
    scorer = Trainer(settings).scorer()
    skipped = inputs.Skipped()
    for number, item in enumerate(skipped.items(entries)):
        explanation = explain(scorer, item, max(0, args.top))
        if args.json:
            print(msgspec.json.encode(explanation).decode())
        else:
            print("\n" * (number > 0) + "\n".join(lines(explanation)))
    return skipped.status


def explain(scorer: Scorer, item: Item, top: int) -> Explanation:
    message, estimator = item.message(), scorer.estimator
    score = scorer.score(message)
    clues = [
        Clue(token.field, printable(token.text), *estimator.token(token.key))
        for token in scorer.tokenizer.tokens(message)
        if token.field not in UNREADABLE
    ]
    clues.sort(key=lambda clue: -abs(clue.weight))
    notes = [f"It is past the limit on {name}, and scored on what fits." for name in score.limits]
    if is_gtube(message):
        notes.append("It holds the GTUBE test string, which is spam whatever the score.")
    if not score.trained:
        notes.append("Too little mail has been learned for the score to be used.")
    return Explanation(
        name=printable(item.name),
        log_odds=score.log_odds,
        verdict=score.verdict,
        notes=notes,
        fields={name: share for name, share in score.fields.items() if share},
        learned_spam=estimator.spam,
        learned_ham=estimator.ham,
        spammiest=[clue for clue in clues if clue.weight > 0][:top],
        hammiest=[clue for clue in clues if clue.weight < 0][:top],
    )


def lines(why: Explanation) -> Iterator[str]:
    yield f"{why.name}: {why.verdict}, log-odds {why.log_odds:z.2f}"
    yield from why.notes
    if why.fields:
        yield "\nEvidence, in log-odds:"
        for name, share in sorted(why.fields.items(), key=lambda item: -abs(item[1])):
            yield f"  {share:+z7.2f}  {name}"
        yield f"  {why.log_odds:+z7.2f}  in all"
    for title, clues in (("Spammiest", why.spammiest), ("Hammiest", why.hammiest)):
        if clues:
            yield f"\n{title} tokens, among {why.learned_spam:,} spam and {why.learned_ham:,} ham:"
            yield f"  {'weight':>7} {'spam':>7} {'ham':>7}  {'field':<12}token"
            for clue in clues:
                yield f"  {clue.weight:+7.2f} {clue.spam:7,} {clue.ham:7,}  {clue.field:<12}{clue.token}"

"""`spamodds words`: what the model knows of single words."""

import argparse
import os
from typing import TYPE_CHECKING

from spamodds.cli.output import print_json
from spamodds.errors import NoInputError, UsageError
from spamodds.filter.scorer import Scorer
from spamodds.filter.trainer import Trainer
from spamodds.mail.message import Message, Part
from spamodds.printable import printable
from spamodds.settings.schema import Settings

if TYPE_CHECKING:
    from spamodds.evaluation.report import Word


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("words", nargs="*", metavar="WORD", help="look these up instead of listing")
    parser.add_argument(
        "--top", type=int, default=20, metavar="N", help="words to list each way (default 20)"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace, settings: Settings) -> int:
    from spamodds.evaluation.estimators import Method
    from spamodds.evaluation.report import extreme_words, look_up

    trainer = Trainer(settings)
    scorer = trainer.scorer()
    estimator = scorer.estimator
    if not estimator.spam and not estimator.ham:
        raise NoInputError("nothing is learned yet; start with `spamodds learn`")
    model = Method(settings.model.estimator, settings.model).model(estimator)
    if args.words:
        tables = {"words": [look_up(model, word) for text in args.words for word in spelt(scorer, text)]}
    else:
        # The model holds only hashes. Any word that is common enough to lead the list is in the sample.
        known = {word for message in trainer.sample() for word in scorer.tokenizer.words(message)}
        spammiest, hammiest = extreme_words(model, known, max(0, args.top))
        tables = {"spammiest": spammiest, "hammiest": hammiest}
    if args.json:
        print_json({"spam": estimator.spam, "ham": estimator.ham, **tables})
    else:
        print(f"Messages with the word, among {estimator.spam:,} spam and {estimator.ham:,} ham.")
        for title, words in tables.items():
            print(f"\n{'spam':>8} {'ham':>8}  P(spam | word)  {title}", *map(row, words), sep="\n")
    return os.EX_OK


def spelt(scorer: Scorer, text: str) -> list[str]:
    """The words that this text would give in a message."""
    if words := scorer.tokenizer.words(Message([Part([], text=os.fsencode(text))])):
        return words
    raise UsageError(f"there is no word in {printable(repr(text))}; words are made of letters and digits")


def row(word: "Word") -> str:
    return f"{word.spam:8,} {word.ham:8,}  {word.posterior:14.4f}  {word.word}"

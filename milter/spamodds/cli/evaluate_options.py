"""The options of `spamodds evaluate`."""

import argparse
import math
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path

from spamodds.cli import inputs
from spamodds.field import Field

ESTIMATORS = ("calibrated", "bernoulli", "presence", "multinomial")
TOKENIZERS = ("mail", "whitespace", "unpunctuated", "alphanumeric", "letters")
FEATURES = ("numbers", "phones", "links", "addresses")
MAX_FOLDS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With no mail named, the ledger's is used."
    inputs.add_arguments(parser, labelled=True)
    add_split_arguments(parser.add_argument_group("split").add_argument)
    add_filter_arguments(parser.add_argument_group("filter (default: as configured)").add_argument)
    add_report_arguments(parser.add_argument_group("report").add_argument)


def add_split_arguments(add: Callable[..., object]) -> None:
    add("--split", choices=("time", "random", "folds", "first", "replay"), help="default: time")
    add("--test-size", type=test_size, metavar="SIZE", help="a share or a number of messages (default: 25%%)")
    add("--seed", type=int, help="for a random split or folds (default: 0)")
    add("--folds", type=between(int, 2, MAX_FOLDS), metavar="K", help="test K folds in turn (default: 5)")
    paths = {"nargs": "+", "action": "extend", "default": [], "metavar": "PATH"}
    add("--train", help="labelled mail, an index or a table to learn", **paths)
    add("--test", help="labelled mail, an index or a table to test", **paths)
    add("--test-everything", action="store_true", help="test the ledger's corrections and swept mail too")
    add("--keep-duplicates", action="store_true", help="as the textbook does; it flatters the filter")


def add_filter_arguments(add: Callable[..., object]) -> None:
    add("--estimator", choices=ESTIMATORS, help="how counts become log-odds")
    add("--tokenizer", choices=TOKENIZERS, default="mail", help="how text becomes tokens")
    add("--part", choices=("whole", "subject", "body"), default="whole", help="what is read of a message")
    add("--smoothing", type=between(float, 1e-9, 1000), metavar="K", help="added to each count")
    add("--prior", type=between(float, -1000, 1000), metavar="LOGODDS", help="before a message is read")
    add("--repeats", action="store_true", help="a repeated word counts each time towards a score")
    add("--min-count", type=between(int, 1, 10**6), metavar="N", help="rarer tokens count as unknown")
    add("--stem", action="store_true", help="count words by their English stems")
    add("--stop-words", action="store_true", help="leave out the commonest English words")
    add("--features", type=some_of(*FEATURES), default=(), metavar="LIST", help=f"add: {','.join(FEATURES)}")
    add("--without", type=some_of(*map(str, Field)), default=(), metavar="LIST", help="fields to leave out")


def add_report_arguments(add: Callable[..., object]) -> None:
    add(
        "--threshold",
        type=between(float, -1e6, 1e6),
        metavar="LOGODDS",
        help="spam from this score (default: thresholds.tag, or 0 for a textbook --estimator)",
    )
    add(
        "--budget",
        "--false-positive-budget",
        type=budget,
        metavar="SHARE",
        help="recommend thresholds, given the ham that may be tagged: 0.1%%, 0.001 or 1/1000",
    )
    add(
        "--reject-budget", type=budget, metavar="SHARE", help="the ham that may be refused (default: a tenth)"
    )
    add(
        "--top",
        type=between(int, 0, 10**6),
        default=10,
        metavar="N",
        help="length of the lists (default: 10)",
    )
    add("--word", action="append", default=[], help="show this word's counts and posterior")
    add("--list", action="store_true", help="list every tested message with its score")
    add("--json", action="store_true", help="print JSON")
    add("--html", type=Path, metavar="FILE", help="also write a page with plots")


def between(kind: Callable[[str], float], low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= (value := kind(text)) <= high:
            raise argparse.ArgumentTypeError(f"{text} is not between {low:g} and {high:g}")
        return value

    return number


def some_of(*choices: str) -> Callable[[str], tuple[str, ...]]:
    def names(text: str) -> tuple[str, ...]:
        given = tuple(dict.fromkeys(text.replace(",", " ").split()))
        if not set(given) <= set(choices):
            raise argparse.ArgumentTypeError(f"choose from {','.join(choices)}")
        return given

    return names


def fraction(text: str) -> float:
    try:
        value = float(Fraction(text)) if "/" in text else float(text.removesuffix("%"))
    except (ValueError, ArithmeticError):
        return math.nan
    return value / 100 if text.endswith("%") else value


def budget(text: str) -> float:
    if not 1e-9 <= (share := fraction(text)) < 0.5:
        raise argparse.ArgumentTypeError(
            "give a share of the ham below a half, such as 0.1%, 0.001 or 1/1000"
        )
    return share


def test_size(text: str) -> float:
    if not (0 < (size := fraction(text)) < 1 or (text.isdecimal() and size >= 1)):
        raise argparse.ArgumentTypeError("give a share, such as 25% or 0.25, or a number of messages")
    return size

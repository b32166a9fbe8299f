"""`spamodds evaluate`: measure the filter on labelled mail, changing nothing."""

import argparse
import os
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from spamodds.cli import inputs
from spamodds.cli.evaluate_options import add_arguments as add_arguments
from spamodds.cli.output import print_json
from spamodds.errors import NoInputError, UnavailableError, UsageError
from spamodds.field import Field
from spamodds.settings.schema import Settings
from spamodds.sources import Item

if TYPE_CHECKING:
    from spamodds.evaluation.design import Split
    from spamodds.evaluation.estimators import Method
    from spamodds.evaluation.experiment import Questions
    from spamodds.evaluation.tokenizers import Tokenizing

PLOT_EXTRA = ("jinja2", "matplotlib", "wordcloud")


def run(args: argparse.Namespace, settings: Settings) -> int:
    from spamodds.evaluation import wording
    from spamodds.evaluation.design import Design
    from spamodds.evaluation.experiment import Experiment
    from spamodds.evaluation.tokenizers import Analyzer

    split, method = chosen_split(args), chosen_method(args, settings)
    if args.html:
        check_page(args.html)
    experiment = Experiment(
        settings, Analyzer(chosen_tokenizing(args), settings.tokens), method, args.keep_duplicates
    )
    skipped = inputs.Skipped()
    train = [*args.sources, *bare(args.train)]

    def mail(named: list[inputs.Source]) -> Iterator[Item]:
        return skipped.items(inputs.entries(args, labelled=True, named=named))

    cases = experiment.load(mail(train)) if train else []
    test = experiment.load_test(mail(bare(args.test)), learned=cases) if args.test else []
    if not train and not (cases := experiment.load_ledger(held_out=test)):
        empty = "has no mail but the test's" if experiment.duplicates else "is empty"
        raise NoInputError(f"the ledger {empty}: learn some mail first, or name the mail to evaluate")
    design = Design(
        split,
        cases,
        test,
        test_everything=args.test_everything,
        **given(test_size=args.test_size, seed=args.seed, folds=args.folds),
    )
    trial = design.run(method)
    source = inputs.describe(args, train) if train else "the ledger"
    if args.test:
        source += f"; test: {inputs.describe(args, bare(args.test))}"
    report = experiment.report(design, trial, chosen_questions(args, settings), source, skipped.count)
    if args.html:
        write_privately(args.html, experiment.page(design, trial, report))
    if args.json:
        print_json(report, indent=True)
    else:
        print(*wording.as_text(report, settings.thresholds), sep="\n")
    return skipped.status


def bare(paths: Iterable[str]) -> list[inputs.Source]:
    return [inputs.Source("", path) for path in paths]


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def chosen_split(args: argparse.Namespace) -> "Split":
    """An option that the split would ignore is refused, so that nobody measures the wrong thing."""
    if args.train and not args.test:
        raise UsageError("--train needs --test")
    if args.test and args.split:
        raise UsageError("--test is a split already; leave out --split")
    implied: Split = "folds" if args.folds else "time" if args.seed is None else "random"
    split: Split = "given" if args.test else args.split or implied
    applies = {"folds": ("folds",), "seed": ("random", "folds"), "test_size": ("time", "random", "first")}
    for option, splits in applies.items():
        if getattr(args, option) is not None and split not in splits:
            raise UsageError(f"--{option.replace('_', '-')} needs --split {' or '.join(splits)}")
    return split


def chosen_method(args: argparse.Namespace, settings: Settings) -> "Method":
    from spamodds.evaluation.estimators import Method

    estimator = args.estimator or settings.model.estimator
    if args.smoothing is not None and estimator == "calibrated":
        raise UsageError("--smoothing needs a textbook --estimator")
    if args.repeats and (args.tokenizer == "mail" or estimator not in ("presence", "multinomial")):
        raise UsageError("--repeats needs a textbook --tokenizer, and --estimator presence or multinomial")
    changes = given(smoothing=args.smoothing, prior_log_odds=args.prior, min_token_count=args.min_count)
    return Method(estimator, msgspec.structs.replace(settings.model, **changes), args.repeats)


def chosen_tokenizing(args: argparse.Namespace) -> "Tokenizing":
    from spamodds.evaluation.tokenizers import Tokenizing

    if args.without and args.tokenizer != "mail":
        raise UsageError("--without needs --tokenizer mail; the others have only words")
    without = tuple(Field[name.upper()] for name in args.without)
    encoding = args.encoding or "utf-8"
    return Tokenizing(args.tokenizer, args.part, encoding, args.stem, args.stop_words, args.features, without)


def chosen_questions(args: argparse.Namespace, settings: Settings) -> "Questions":
    from spamodds.evaluation.experiment import Questions

    usual = settings.thresholds.tag if args.estimator in (None, "calibrated") else 0.0
    budgets = given(tag=args.budget, reject=args.reject_budget or (args.budget and args.budget / 10))
    return Questions(
        usual if args.threshold is None else args.threshold, budgets, args.top, args.word, args.list
    )


def check_page(path: Path) -> None:
    """Fail now rather than after the work."""
    if not all(map(find_spec, PLOT_EXTRA)):
        raise UnavailableError("--html needs the plot extra: pip install 'spamodds[plot]'")
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise UsageError(f"cannot write a page to {path}")


def write_privately(path: Path, page: str) -> None:
    """The page quotes subjects and words from people's mail."""
    with open(path, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(page)

"""The arguments that name mail, shared by the commands that read it."""

import argparse
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from spamodds import sources
from spamodds.cli.output import print_warning
from spamodds.errors import UsageError
from spamodds.label import Label
from spamodds.sources import Entry, Item, Problem, TableOptions
from spamodds.sources.attached import originals
from spamodds.sources.labels import label_of_path
from spamodds.sources.table import is_table_name

PATH_HELP = "a message, folder tree, Maildir, mbox or table; - is standard input"


class Source(NamedTuple):
    option: str
    path: str


class AddSources(argparse.Action):
    """Keeps the sources of all options in one list, in the order given."""

    def __call__(self, _: argparse.ArgumentParser, args: Any, values: Any, option: str | None = None) -> None:
        given = [Source(self.option_strings[0] if option else "", path) for path in values or ()]
        setattr(args, self.dest, [*(getattr(args, self.dest) or ()), *given])


def add_arguments(parser: argparse.ArgumentParser, *, labelled: bool = False) -> None:
    """Add PATH, --index and --csv; for a command that needs labels, --spam and --ham too."""
    shared: dict[str, Any] = {"action": AddSources, "default": ()}
    by_name = ", labelled by folders named ham and spam" if labelled else ""
    parser.add_argument("sources", nargs="*", metavar="PATH", help=PATH_HELP + by_name, **shared)
    shared |= {"dest": "sources", "nargs": "+"}
    if labelled:
        for label in reversed(Label):
            parser.add_argument(f"--{label}", metavar="PATH", help=f"all the mail here is {label}", **shared)
    parser.add_argument("--index", metavar="FILE", help="a `ham PATH` or `spam PATH` a line", **shared)
    parser.add_argument(
        "--attached",
        action="store_true",
        help="read the messages that are attached to these, as forwarded spam is",
    )
    tables = parser.add_argument_group("tables")
    tables.add_argument("--csv", "--tsv", metavar="FILE", help="a table with a message a row", **shared)
    tables.add_argument("--label-column", metavar="COLUMN", help="its name, or its number from 1")
    tables.add_argument(
        "--text-column", metavar="COLUMN", action="append", help="its name or number; repeat to join several"
    )
    tables.add_argument("--encoding", type=encoding, help="if it is not UTF-8, UTF-16 or Latin-1")


def encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise argparse.ArgumentTypeError(f"unknown encoding {name!r}") from None
    return name


def given(args: argparse.Namespace) -> bool:
    return bool(args.sources)


def describe(args: argparse.Namespace, named: Iterable[Source] | None = None) -> str:
    """The sources in a few words, for the history."""
    names = [
        "standard input" if path == "-" else str(Path(path).absolute()) for _, path in named or args.sources
    ]
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def entries(
    args: argparse.Namespace, *, labelled: bool = False, named: Iterable[Source] | None = None
) -> Iterator[Entry]:
    """Everything in the sources, in order. If `labelled`, mail whose label is unknown becomes a problem."""
    named = list(args.sources if named is None else named)
    if not named:
        options = "--spam PATH, --ham PATH" if labelled else "a PATH"
        raise UsageError(f"no mail given: name {options} or --index FILE; - is standard input")
    if sum(path == "-" for _, path in named) > 1:
        raise UsageError("standard input (-) can be read only once")
    table = TableOptions(args.label_column, args.text_column or (), args.encoding)
    found = (entry for source in named for entry in read_source(source, table, labelled=labelled))
    if labelled or args.attached:
        return (inner for entry in found for inner in originals(entry, attached=args.attached))
    return found


def read_source(source: Source, table: TableOptions, *, labelled: bool) -> Iterator[Entry]:
    option, path = source
    if option == "--index":
        return sources.read_index(path, table)
    if option == "--csv":
        found = sources.read_table(path, table)
    else:
        found = sources.read(path, Label(option.removeprefix("--")) if option else None, table)
    return with_labels(found, path, tables_only=option == "--csv") if labelled else found


def with_labels(found: Iterable[Entry], root: str, *, tables_only: bool = False) -> Iterator[Entry]:
    unlabelled = 0
    for entry in found:
        if isinstance(entry, Item) and not entry.label:
            # A table called spam.csv holds ham too.
            is_row = tables_only or is_table_name(entry.name.rpartition(":")[0])
            entry.label = None if is_row else label_of_path(entry.name, root)
            if not entry.label:
                unlabelled += 1
                continue
        yield entry
    if unlabelled:
        reason = (
            f"no label for {unlabelled} of its messages; use --spam or --ham (in a table, --label-column)"
        )
        yield Problem(root, reason, os.EX_USAGE)


class Skipped:
    """Names each problem on standard error, and keeps the exit status that they call for."""

    def __init__(self) -> None:
        self.count = 0
        self.status = os.EX_OK

    def report(self, problem: Problem) -> None:
        print_warning(f"skipped {problem.name}: {problem.reason}")
        self.count += 1
        self.status = self.status or problem.status

    def items(self, found: Iterable[Entry]) -> Iterator[Item]:
        for entry in found:
            if isinstance(entry, Item):
                yield entry
            else:
                self.report(entry)

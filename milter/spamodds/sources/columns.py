"""Find a table's separator, its header row, and the columns of the label and the text."""

import csv
import re
from collections.abc import Sequence
from itertools import takewhile

import msgspec

from spamodds.errors import DataError
from spamodds.label import Label
from spamodds.sources.labels import FLAGS, label_of_word

SEPARATORS = "\t,;|"
MAX_TITLE_ROWS = 20
LABEL_NAMES = ("label", "class", "category", "spamham", "hamspam", "isspam", "spam", "target", "type", "v1")
TEXT_NAMES = ("text", "message", "body", "content", "sms", "msg", "emailtext", "email", "mail", "v2")
HEADER_NAMES = {"subject": "Subject", "from": "From", "sender": "From", "to": "To", "date": "Date"}

Row = list[str]


class TableOptions(msgspec.Struct, frozen=True):
    """Columns are given by name, or by number from 1."""

    label_column: str | None = None
    text_columns: Sequence[str] = ()
    encoding: str | None = None


class Layout(msgspec.Struct):
    separator: str
    first_line: int
    label: int | None
    texts: list[int]
    headers: dict[str, int]
    # Text with an unquoted separator in it runs on into the columns that have no name.
    spill_from: int | None


def label_in(row: Row, column: int, *, flags: bool = True) -> Label | None:
    cell = row[column].strip(" \t\r\n'\"\xa0") if column < len(row) else ""
    return (FLAGS.get(cell.lower()) if flags else None) or (label_of_word(cell) if len(cell) < 20 else None)


def find_layout(lines: Sequence[str], options: TableOptions) -> Layout:
    """The layout under the first separator that gives labels, or else gives any."""
    layouts, failures = [], []
    for separator in sorted(SEPARATORS, key=lambda mark: -sum(mark in line for line in lines)):
        try:
            layouts.append(layout_with(separator, lines, options))
        except (DataError, csv.Error) as error:
            failures.append(str(error))
    if not layouts:
        raise DataError(failures[0])
    return max(layouts, key=lambda layout: layout.label is not None)


def layout_with(separator: str, lines: Sequence[str], options: TableOptions) -> Layout:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    ends, rows = [], []
    for row in reader:
        if any(cell.strip() for cell in row):
            ends.append(reader.line_num)
            rows.append(row)
    start = first_data_row(rows, options)
    names = [normalized(cell) for cell in rows[start - 1]] if start else []
    data = rows[start:]
    label = column(options.label_column, names) if options.label_column else label_column(names, data)
    headers = {HEADER_NAMES[name]: at for at, name in enumerate(names) if name in HEADER_NAMES}
    texts = [column(wanted, names) for wanted in options.text_columns]
    texts = texts or text_column(names, data, label, list(headers.values()))
    if max([label or 0, *texts]) >= max(map(len, rows), default=0):
        raise DataError("the table does not have that many columns")
    named = max((at + 1 for at, name in enumerate(names) if name and "unnamed" not in name), default=0)
    named = named or columns_always_filled(data)
    spills = texts and not options.text_columns and texts[-1] + 1 >= max(named, (label or 0) + 1)
    headers = {header: at for header, at in headers.items() if at not in texts}
    first_line = ends[start - 1] + 1 if start else 1
    return Layout(separator, first_line, label, texts, headers, texts[-1] + 1 if spills else None)


def normalized(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def first_data_row(rows: list[Row], options: TableOptions) -> int:
    """The row after the one that names the text column, or else the first with a label."""
    wanted = {normalized(name) for name in options.text_columns if not name.isdigit()} or {
        *TEXT_NAMES,
        "subject",
    }
    for number, row in enumerate(rows[:MAX_TITLE_ROWS]):
        labels = {label_in(row, at, flags=False) for at in range(len(row))}
        if Label.HAM not in labels and wanted.intersection(map(normalized, row)):
            return number + 1
        if any(labels) and len(row) > 1:
            return number
    by_name = [name for name in (options.label_column, *options.text_columns) if name and not name.isdigit()]
    return 1 if by_name and rows else 0


def column(wanted: str, names: list[str]) -> int:
    if wanted.isdigit() and int(wanted) > 0:
        return int(wanted) - 1
    if normalized(wanted) not in names:
        raise DataError(
            f"no column is named {wanted!r}; the header has: {', '.join(filter(None, names))[:200]}"
        )
    return names.index(normalized(wanted))


def label_column(names: list[str], rows: list[Row]) -> int | None:
    """A column that mostly holds labels. Only its name can say that a column of 0 and 1 is one."""
    named = [names.index(name) for name in LABEL_NAMES if name in names]
    for at in [*named, *range(max(map(len, rows), default=0))]:
        if 2 * sum(label_in(row, at, flags=at in named) is not None for row in rows) >= len(rows):
            return at
    return named[0] if named else None


def text_column(names: list[str], rows: list[Row], label: int | None, headers: list[int]) -> list[int]:
    if named := [names.index(name) for name in TEXT_NAMES if name in names]:
        return [max(named, key=lambda at: length(rows, at))]
    if "subject" in names:
        return []
    others: Sequence[int] = [
        at for at in range(max(map(len, rows), default=0)) if at != label and at not in headers
    ]
    if label is None or not others:
        raise DataError("found no columns of ham/spam and of text; give --label-column and --text-column")
    if not names and label == 0:
        others = range(1, max(2, columns_always_filled(rows)))
    return [max(others, key=lambda at: length(rows, at))]


def columns_always_filled(rows: list[Row]) -> int:
    """Without a header, this tells columns from text that spills over. A row or two cannot show it."""
    return min(len(list(takewhile(str.strip, row))) for row in rows) if len(rows) > 2 else 0


def length(rows: list[Row], at: int) -> int:
    return sum(len(row[at]) for row in rows if at < len(row))

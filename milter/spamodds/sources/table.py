"""Labelled CSV and TSV: a message a row."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise

from spamodds.errors import DataError
from spamodds.label import Label
from spamodds.sources.columns import Layout, Row, TableOptions, find_layout, label_in
from spamodds.sources.item import Entry, Item, Problem, gather
from spamodds.sources.kinds import OPENS_AS_MAIL
from spamodds.sources.labels import label_of_word
from spamodds.sources.stream import MAX_LINE_CHARACTERS

SAMPLE_LINES = 200


def is_table_name(path: str) -> bool:
    return path.lower().endswith((".csv", ".tsv", ".csv.gz", ".tsv.gz"))


def read_rows(name: str, label: Label | None, lines: Iterator[str], options: TableOptions) -> Iterator[Entry]:
    """The rows, named NAME:LINE. `label` is for a table without labels, and never overrides a row's own."""
    csv.field_size_limit(MAX_LINE_CHARACTERS)
    sample = list(islice(lines, SAMPLE_LINES))
    layout = find_layout(sample, options)
    left_out = 0
    for number, row in numbered_rows(chain(sample, lines), layout):
        row_label = label if layout.label is None else label_in(row, layout.label)
        if layout.label is not None and not row_label:
            found = "".join(row[layout.label : layout.label + 1])[:40]
            yield Problem(f"{name}:{number}", f"the label is {found!r}, not ham or spam")
        elif label and row_label != label:
            left_out += 1
        elif raw := row_message(row, layout):
            yield Item(f"{name}:{number}", row_label, gather([raw]))
        else:
            yield Problem(f"{name}:{number}", "the row has no text")
    if left_out:
        yield Problem(name, f"{left_out} rows are not labelled {label}; give the table with --csv instead")


def has_labels(lines: Iterable[str], options: TableOptions) -> bool:
    try:
        return any(isinstance(row, Item) and row.label for row in read_rows("", None, iter(lines), options))
    except DataError:
        return False


def numbered_rows(lines: Iterable[str], layout: Layout) -> Iterator[tuple[int, Row]]:
    """The rows that are not empty, each with the line that it starts on."""
    lines = with_stray_quotes_escaped(islice(lines, layout.first_line - 1, None), layout)
    number = layout.first_line

    def end() -> Iterator[str]:
        if number < layout.first_line + reader.line_num:
            raise csv.Error("a quote is opened and never closed, so the rest cannot be read")
        yield from ()

    reader = csv.reader(chain(lines, end()), delimiter=layout.separator, skipinitialspace=True)
    try:
        for row in reader:
            if any(cell.strip() for cell in row):
                yield number, row
            number = layout.first_line + reader.line_num
    except csv.Error as error:
        raise DataError(f"line {number}: {error}") from error


def with_stray_quotes_escaped(lines: Iterable[str], layout: Layout) -> Iterator[str]:
    """Much TSV is not quoted at all, and there a text that opens with a quote would swallow the next rows."""
    separator = layout.separator

    def starts_row(line: str) -> bool:
        cells = line.split(separator)[layout.label :] if layout.label is not None else []
        return bool(cells and label_of_word(cells[0]))

    def is_misquoted(line: str) -> bool:
        try:
            next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error:
            return True
        return False

    for line, following in pairwise(chain(lines, [""])):
        if (
            '"' in line
            and is_misquoted(line)
            and starts_row(line)
            and (not following or starts_row(following))
        ):
            cells = line.rstrip("\n").replace('"', '""').split(separator)
            yield separator.join(f'"{cell}"' for cell in cells) + "\n"
        else:
            yield line


def row_message(row: Row, layout: Layout) -> bytes:
    """The row as mail, or nothing if it has no text."""
    spilt = row[layout.spill_from :] if layout.spill_from else []
    text = " ".join(filter(None, [*(row[at] for at in layout.texts if at < len(row)), *spilt]))
    cells = {header: " ".join(row[at].split()) for header, at in layout.headers.items() if at < len(row)}
    if not (text.strip() or cells.get("Subject")):
        return b""
    body = text.encode(errors="surrogateescape")
    if OPENS_AS_MAIL.match(body) and b"\n" in body:
        return body
    headers = "".join(f"{header}: {cell}\n" for header, cell in cells.items() if cell)
    return b"%bContent-Type: text/plain\n\n%b\n" % (headers.encode(errors="surrogateescape"), body)

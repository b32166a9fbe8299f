"""What several commands print: JSON, warnings and tables. None of it can act on a terminal."""

import json
import sys
from collections.abc import Sequence

import msgspec

from spamodds.printable import printable

MAX_COLUMN_CHARS = 48


def json_text(value: object, *, indent: bool = False) -> str:
    """For every `--json`. Characters that act on a terminal, such as U+009B and U+202E, are escaped."""
    text = msgspec.json.encode(value).decode()
    if not text.isprintable():
        text = "".join(char if char.isprintable() else json.dumps(char)[1:-1] for char in text)
    return msgspec.json.format(text) if indent else text


def print_json(value: object, *, indent: bool = False) -> None:
    print(json_text(value, indent=indent))


def print_warning(text: str) -> None:
    print(f"spamodds: {printable(text)}", file=sys.stderr)


def table(rows: Sequence[Sequence[str]]) -> str:
    """A cell that is too wide pushes the rest of its row aside, so that nothing is cut off."""
    cells = [[*map(printable, row)] for row in rows]
    widths = [min(MAX_COLUMN_CHARS, max(map(len, column))) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def first_and_more(addresses: Sequence[str]) -> str:
    """For a table's cell: `jo@example.org +2`."""
    return f"{addresses[0]} +{len(addresses) - 1}" if len(addresses) > 1 else "".join(addresses)


def readiness(spam: int, ham: int, needed: int) -> str:
    counts = {"spam": spam, "ham": ham}
    lacking = [f"{needed - count:,} more {label}" for label, count in counts.items() if count < needed]
    return f"untrained: learn {' and '.join(lacking)} before any mail is tagged" if lacking else "ready"

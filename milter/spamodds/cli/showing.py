"""Show mail, and tables that quote it, as text that cannot act on a terminal."""

from collections.abc import Sequence

from spamodds.mail.message import Message
from spamodds.mail.text import body_text
from spamodds.printable import printable

MAX_COLUMN_CHARS = 48
SHOWN_HEADERS = ("From", "Reply-To", "To", "Date", "Subject")


def table(rows: Sequence[Sequence[str]]) -> str:
    """A cell that is too wide pushes the rest of its row aside, so that nothing is cut off."""
    cells = [[*map(printable, row)] for row in rows]
    widths = [min(MAX_COLUMN_CHARS, max(map(len, column))) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def score_text(log_odds: float | None) -> str:
    return "none" if log_odds is None else f"{log_odds:z.2f}"


def message_fields(message: Message) -> dict[str, object]:
    return {
        "headers": {name: value for name in SHOWN_HEADERS if (value := message.header(name))},
        "attachments": [part.content_type for part in message.parts if part.digest],
        "text": body_text(message),
    }


def message_lines(message: Message, facts: Sequence[tuple[str, str]] = ()) -> list[str]:
    attachments = ", ".join(part.content_type for part in message.parts if part.digest)
    rows = [*facts, *((name, message.header(name)) for name in SHOWN_HEADERS), ("Attachments", attachments)]
    head = [f"{name + ':':<14}{value}" for name, value in rows if value]
    return [*map(printable, [*head, "", *body_text(message).expandtabs().strip().splitlines()])]

"""Show a message as text that cannot act on a terminal."""

from collections.abc import Sequence

from spamodds.mail.message import Message
from spamodds.mail.text import body_text
from spamodds.printable import printable

SHOWN_HEADERS = ("From", "Reply-To", "To", "Date", "Subject")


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

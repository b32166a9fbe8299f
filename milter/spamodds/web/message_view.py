"""What the pages show of a message, and of its score. All of it is plain text."""

from collections.abc import Sequence
from typing import NamedTuple

from spamodds.decisions.sentences import PlainExplanation, explain_score
from spamodds.filter.explanation import Explanation, explain
from spamodds.filter.trainer import Trainer
from spamodds.mail.message import Message
from spamodds.mail.text import display
from spamodds.mail.values import header_text
from spamodds.sources import Item

HEADERS = ("From", "Reply-To", "To", "Date")
MAX_SUBJECT_CHARS = 300
MAX_LINKS = 30
CLUES = 8


class MessageView(NamedTuple):
    subject: str
    headers: dict[str, str]
    all_headers: str
    text: str
    hidden: str
    links: list[str]
    attachments: list[str]
    why: Explanation
    account: PlainExplanation


def view_of(trainer: Trainer, message: Message, recipients: Sequence[str] = ()) -> MessageView:
    rendered = display(message)
    why = explain(trainer.scorer(), Item("message", None, message), CLUES, recipients)
    lines = [f"{name}: {header_text(value).decode(errors='replace')}" for name, value in message.headers]
    return MessageView(
        subject=message.header("subject")[:MAX_SUBJECT_CHARS],
        headers={name: value for name in HEADERS if (value := message.header(name))},
        all_headers="\n".join(lines),
        text=_joined(rendered.shown),
        hidden=_joined(rendered.uncertain + rendered.hidden),
        links=[*dict.fromkeys(_joined([link.target]) for link in rendered.links)][:MAX_LINKS],
        attachments=[part.content_type for part in message.parts if part.digest],
        why=why,
        account=explain_score(why.log_odds, why.fields),
    )


def _joined(passages: list[bytes]) -> str:
    return b"\n".join(passages).decode(errors="replace").strip()

"""What a message's headers say of its part in a conversation."""

import re

from spamodds.mail.comments import QUOTED, without_comments
from spamodds.mail.headers import first
from spamodds.mail.message import Message
from spamodds.mail.values import ADDRESS

MESSAGE_ID = re.compile(rb"<([^\s<>]{1,300})>")
MAX_QUOTED_IDS = 10
LIST_POST = re.compile(rb"<mailto:([^\s<>?]{1,320})", re.I)

# RFC 3834 5 has Auto-Submitted. Programs that predate it, and mailing lists, use these.
AUTOMATIC_HEADERS = frozenset(
    {"x-autoreply", "x-autorespond", "x-autoresponder", "list-id", "list-unsubscribe"}
)
AUTOMATIC_PRECEDENCE = (b"bulk", b"junk", b"list", b"auto_reply")
AUTOMATIC_SUBJECT = re.compile(
    r"(auto(matic)?[ -]?(reply|response)|out of (the )?office|auto)\s*:|unsubscribe\b", re.I
)
CALENDAR_REPLY = re.compile(rb'method\s*=\s*"?reply', re.I)

FORWARDING_HEADERS = ("resent-", "x-forwarded-")
# In English, German, French, Spanish, Portuguese, Dutch, Swedish, Polish and Chinese mail clients.
FORWARDING_SUBJECT = re.compile(
    r"\[?(fwd?|wg|tr|rv|enc|doorst|vb|pd|转发|轉寄)\s*[:\N{FULLWIDTH COLON}]", re.I
)


def own_id(message: Message) -> str:
    return "".join(_ids(first(message.headers, "message-id"))[:1])


def quoted_ids(message: Message) -> list[str]:
    """The Message-IDs of what it answers: its parent, and the latest messages of its thread."""
    parents, thread = (_ids(first(message.headers, name)) for name in ("in-reply-to", "references"))
    return [*dict.fromkeys(parents[:MAX_QUOTED_IDS] + thread[-MAX_QUOTED_IDS:])]


def _ids(value: bytes) -> list[str]:
    return [found.decode(errors="replace") for found in MESSAGE_ID.findall(value)]


def named_recipients(message: Message) -> list[str]:
    """The addresses in To and Cc, without any that only a display name or a comment holds."""
    values = (without_comments(value) for name, value in message.headers if name in ("to", "cc"))
    bare = b",".join(re.sub(QUOTED, b" ", value, flags=re.S) for value in values)
    return [found.decode(errors="replace") for found in ADDRESS.findall(bare)]


def list_address(message: Message) -> str:
    """Where to post to the mailing list that distributed it (RFC 2369 3.4), if one did."""
    found = LIST_POST.search(first(message.headers, "list-post"))
    return found[1].decode(errors="replace") if found else ""


def is_automatic(message: Message) -> bool:
    """An absence notice, a bounce, a receipt, a bulk mailing, or a click on Unsubscribe or Decline."""
    headers = message.headers
    return bool(
        first(headers, "auto-submitted").lower()[:2] not in (b"", b"no")
        or first(headers, "precedence").lower().startswith(AUTOMATIC_PRECEDENCE)
        or any(name in AUTOMATIC_HEADERS for name, _ in headers)
        or message.parts[0].content_type == "multipart/report"
        or b"mailer-daemon" in first(headers, "from").lower()
        or AUTOMATIC_SUBJECT.match(message.header("subject"))
        or any(CALENDAR_REPLY.search(first(part.headers, "content-type")) for part in message.parts)
    )


def is_forwarded(message: Message) -> bool:
    return bool(
        # Some webmail notes its user's IP address in X-Forwarded-For.
        any(name.startswith(FORWARDING_HEADERS) and name != "x-forwarded-for" for name, _ in message.headers)
        or FORWARDING_SUBJECT.match(message.header("subject"))
        or any(part.content_type == "message/rfc822" for part in message.parts)
    )

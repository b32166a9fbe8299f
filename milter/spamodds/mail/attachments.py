# cython: infer_types=True
"""Cut the attachments that the parser read as text down to an excerpt.

The parser keeps the text of a part that has only a file name, and of an attached message, because that text
is part of the message's identity. The tokenizer and the ledger both take the cut message, so a stored message
gives the tokens that it was learned with.
"""

import xxhash
from msgspec.structs import replace

from spamodds.mail.headers import Header, first
from spamodds.mail.limits import MAX_EXCERPT_BYTES, MAX_EXCERPT_LINKS, MAX_EXCERPTS, MAX_HEADER_BYTES
from spamodds.mail.message import Message, Part
from spamodds.mail.rendered import Rendered
from spamodds.mail.text import display
from spamodds.mail.values import header_text, is_marked_attached, parameter

# Of the headers inside an attached message, those that give the type and the name of its own attachments.
DESCRIBING = ("content-type", "content-disposition")
MAX_LINK_BYTES = 128


def with_excerpts(message: Message) -> Message:
    """The message with each attachment cut down. It is the same object if there is nothing to cut."""
    spans = _attachments_in_full(message.parts)
    if not spans:
        return message
    parts, markup = list(message.parts), 0
    room = MAX_EXCERPT_BYTES // min(len(spans), MAX_EXCERPTS)
    for number, (start, end) in enumerate(spans):
        inside = [
            Part(p.headers, p.parent - start, p.content_type, p.text, p.digest) for p in parts[start:end]
        ]
        inside[0].parent = -1
        text = b""
        if number < MAX_EXCERPTS:
            rendered = display(Message(inside), markup)
            subject = first(inside[1].headers, "subject") if len(inside) > 1 else b""
            text, markup = excerpt(header_text(subject[:MAX_HEADER_BYTES]), rendered, room), rendered.markup
        for at in range(start + 1, end):
            part = parts[at]
            parts[at] = Part(_describing(part.headers), part.parent, part.content_type, b"", part.digest)
        part = parts[start]
        digest = xxhash.xxh3_128_digest(b"".join([each.text for each in inside]))
        parts[start] = Part(part.headers, part.parent, part.content_type, text, digest)
    return replace(message, parts=parts)


def excerpt(title: bytes, rendered: Rendered, room: int) -> bytes:
    """At most `room` bytes of UTF-8: the start of what someone sees on opening a document, and its links."""
    targets = [link.target for link in rendered.links if link.target[:4].lower() == b"http"]
    links = [target[:MAX_LINK_BYTES] for target in dict.fromkeys(targets)][:MAX_EXCERPT_LINKS]
    addresses = b" ".join(links)[: room // 4]
    words = b" ".join([title, *rendered.shown, *rendered.uncertain]).split(None, room // 2)[: room // 2]
    text = b" ".join(words)[: room - len(addresses) - 1] + b" " + addresses
    return text.strip().decode(errors="ignore").encode()


def _describing(headers: list[Header]) -> list[Header]:
    return [header for header in headers if header[0] in DESCRIBING]


def _attachments_in_full(parts: list[Part]) -> list[tuple[int, int]]:
    """Where each starts and ends among the parts."""
    spans = []
    start = 0
    while start < len(parts):
        end = start + 1
        if not parts[start].digest and _is_attachment(parts, start):
            while end < len(parts) and parts[end].parent >= start:
                end += 1
            spans.append((start, end))
        start = end
    return spans


def _is_attachment(parts: list[Part], at: int) -> bool:
    part = parts[at]
    if is_marked_attached(part.headers):
        return at > 0 or not part.content_type.startswith("multipart/")
    # Some mailers give the body a name too.
    container = parts[part.parent].content_type
    if at == 0 or container == "multipart/alternative":
        return False
    if container == "multipart/related" and at == part.parent + 1:
        return False
    return bool(
        parameter(first(part.headers, "content-type"), b"name")
        or parameter(first(part.headers, "content-disposition"), b"filename")
    )

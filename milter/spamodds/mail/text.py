# cython: infer_types=True
"""Choose and lay out the parts that a mail client would display."""

import re

from spamodds.mail.charsets import to_utf8
from spamodds.mail.contents import with_line_feeds
from spamodds.mail.headers import first
from spamodds.mail.html import render
from spamodds.mail.limits import MAX_MARKUP, MAX_SHOWN_BYTES
from spamodds.mail.message import Message, Part
from spamodds.mail.rendered import Rendered
from spamodds.mail.values import parameter

META_CHARSET = re.compile(rb"<meta\s[^<>]{0,200}?charset\s*=\s*[\"']?([\w:.-]+)", re.I)
HTML_OPENING = re.compile(rb"\s*+<(?:!doctype html|html|body|head|table|center|div|font|p)\b", re.I)


def display(message: Message, markup: int = 0) -> Rendered:
    """`markup` is how much of the cap on tags is used up already."""
    rendered = Rendered(markup=markup)
    parts = message.parts
    passed_over = _passed_over(parts) if len(parts) > 1 else ()
    for index, part in enumerate(parts):
        if part.text and index not in passed_over:
            _lay_out(part, rendered)
    if passed_over:
        blank = b"img" not in rendered.tags and not any(map(bytes.strip, rendered.shown))
        spare = rendered if blank else Rendered(markup=rendered.markup)
        for index in passed_over:
            _lay_out(parts[index], spare)
        rendered.unchosen = [] if blank else spare.shown
    if rendered.markup > MAX_MARKUP:
        rendered.limits.append("tags")
    if sum(map(len, rendered.shown)) > MAX_SHOWN_BYTES:
        rendered.limits.append("text")
        rendered.shown = [_ends(text, MAX_SHOWN_BYTES // len(rendered.shown)) for text in rendered.shown]
    return rendered


def body_text(message: Message) -> str:
    return b"\n".join(display(message).shown).decode(errors="replace")


def _ends(text: bytes, most: int) -> bytes:
    """The start and the end, since padding in front is the usual way to hide text."""
    return text if len(text) <= most else text[: most * 7 // 8] + b" " + text[-most // 8 :]


def _lay_out(part: Part, rendered: Rendered) -> None:
    if part.digest:
        # A message that is nothing but an attachment has no other body.
        (rendered.uncertain if part.parent >= 0 else rendered.shown).append(part.text)
        return
    declared = first(part.headers, "content-type")
    charset = parameter(declared, b"charset")
    if part.content_type == "text/html" or (not declared and HTML_OPENING.match(part.text)):
        if not charset and (found := META_CHARSET.search(part.text, 0, 4096)):
            charset = found[1]
        render(to_utf8(part.text, charset), rendered)
        return
    text = with_line_feeds(to_utf8(part.text, charset))
    if declared.lower().find(b"delsp") >= 0 and parameter(declared, b"delsp").lower() == b"yes":
        # RFC 3676: such a line may be broken in the middle of a word.
        text = text.replace(b" \n", b"")
    rendered.shown.append(text)


def _passed_over(parts: list[Part]) -> list[int]:
    """The texts that stand beside an HTML alternative, which is the one that clients show."""
    chosen: dict[int, int] = {}
    for index, part in enumerate(parts):
        if part.text and not part.digest and part.content_type == "text/html":
            while (parent := parts[index].parent) >= 0:
                if parts[parent].content_type == "multipart/alternative":
                    chosen[parent] = index
                index = parent
    lost: set[int] = set()
    for index, part in enumerate(parts):
        if part.parent in lost or chosen.get(part.parent, index) != index:
            lost.add(index)
    return [index for index in sorted(lost) if parts[index].text and not parts[index].digest]

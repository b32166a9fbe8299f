# cython: infer_types=True
"""Choose and lay out the parts that a mail client would display."""

import re

from spamodds.mail.charsets import to_utf8
from spamodds.mail.contents import with_line_feeds
from spamodds.mail.excerpts import add_excerpt
from spamodds.mail.headers import first
from spamodds.mail.html.renderer import render
from spamodds.mail.limits import MAX_MARKUP, MAX_SHOWN_BYTES, MAX_VIEW_BYTES, MAX_VIEWS
from spamodds.mail.message import Message, Part
from spamodds.mail.parts import SHOWN, UNCERTAIN, standings
from spamodds.mail.rendered import Rendered
from spamodds.mail.values import parameter

META_CHARSET = re.compile(rb"<meta\s[^<>]{0,200}?charset\s*=\s*[\"']?([\w:.-]+)", re.I)
HTML_OPENING = re.compile(rb"\s*+<(?:!doctype html|html|body|head|table|center|div|font|p)\b", re.I)
MIN_VIEW_BYTES = 100
MAX_VIEW_LINKS = 20


def display(message: Message, markup: int = 0) -> Rendered:
    """`markup` is how much of the cap on tags is used up already."""
    rendered = Rendered(markup=markup)
    others = []
    for part, standing in zip(message.parts, standings(message.parts), strict=True):
        if part.text and (standing == SHOWN or part.digest):
            _lay_out(part, rendered)
        elif part.text:
            others.append((part, standing))
    is_blank = bool(others) and _is_blank(rendered)
    for part, standing in others:
        if is_blank and standing != UNCERTAIN:
            _lay_out(part, rendered)
        else:
            _lay_out_aside(part, rendered, standing == UNCERTAIN)
    if rendered.uncertain or rendered.hidden:
        _add_views(rendered)
    if rendered.markup > MAX_MARKUP:
        rendered.limits.append("tags")
    if sum(map(len, rendered.shown)) > MAX_SHOWN_BYTES:
        rendered.limits.append("text")
        rendered.shown = [ends(text, MAX_SHOWN_BYTES // len(rendered.shown)) for text in rendered.shown]
    return rendered


def body_text(message: Message) -> str:
    return b"\n".join(display(message).shown).decode(errors="replace")


def ends(text: bytes, most: int) -> bytes:
    """The start and the end, since padding in front is the usual way to hide text."""
    return text if len(text) <= most else text[: most * 7 // 8] + b" " + text[-most // 8 :]


def _lay_out(part: Part, rendered: Rendered) -> None:
    if part.digest:
        add_excerpt(part, rendered)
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


def _is_blank(rendered: Rendered) -> bool:
    if rendered.has_picture or rendered.links:
        return False
    return not any(map(bytes.strip, rendered.shown + rendered.uncertain + rendered.hidden))


def _lay_out_aside(part: Part, rendered: Rendered, is_uncertain: bool) -> None:
    aside = Rendered(markup=rendered.markup)
    _lay_out(part, aside)
    rendered.markup = aside.markup
    if is_uncertain:
        rendered.uncertain += aside.shown + aside.uncertain
        rendered.uncertain_links += aside.links + aside.uncertain_links
    else:
        rendered.unchosen += aside.shown


def _add_views(rendered: Rendered) -> None:
    """Have the message scored again with each long uncertain passage as its body, and with all of them."""
    shown_bytes = sum(map(len, rendered.shown))
    # Each view is one more chance of a false positive, so a label or a button beside a long text gets none.
    least = min(MIN_VIEW_BYTES, shown_bytes)
    texts = sorted([text for text in rendered.uncertain if len(text) >= least], key=len, reverse=True)[
        :MAX_VIEWS
    ]
    if len(rendered.uncertain) > 1 and 2 * sum(map(len, rendered.uncertain)) >= shown_bytes:
        texts.append(b" ".join(rendered.uncertain))
    if sum(map(len, rendered.hidden)) > shown_bytes + MIN_VIEW_BYTES:
        # A client that removes style sheets or attributes shows it.
        texts.append(b" ".join(rendered.hidden))
    for text in texts:
        links = (rendered.uncertain_links + rendered.links)[:MAX_VIEW_LINKS]
        view = Rendered([ends(text, MAX_VIEW_BYTES)], links=links, tags=rendered.tags)
        view.has_picture = rendered.has_picture
        rendered.views.append(view)

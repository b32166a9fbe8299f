"""Bring pictures with text and invitations to HTML, and large pages to a size that can be read."""

import re
from html import escape
from itertools import islice

from spamodds.mail.limits import KIB

MAX_EDITS = 2000
# Patterns are compiled on first use, as most mail has no document.
SVG_EDITS = (
    (rb"<!\[CDATA\[|\]\]>", b""),
    (rb"<(/?)(?:\w{1,16}:)?(?:svg|text|textPath|foreignObject)\b", rb"<\1div"),
    # A span with a place of its own starts a line.
    (rb"<tspan\b(?=[^<>]{0,200}?\sd?y\s*=)", b"<br"),
    (rb"\sxlink:href\b", b" href"),
)
# RFC 5545 3.8: what a calendar program shows of an event.
EVENT_PROPERTY = (
    rb"(?im)^(summary|description|x-alt-desc|location|comment|url|attach|conference)"
    rb'(?:;(?:[^:"\n]++|"[^"\n]*+")*+)?:(.*)'
)
EVENT_ESCAPES = ((b"\\n", b" "), (b"\\N", b" "), (b"\\,", b","), (b"\\;", b";"))
HTML_TAG = rb"(?i)<(?:a|b|br|div|font|html|p|span)[\s/>]"
BULK_START = rb"<(?:[sS](?i:cript|tyle)\b|!--)|;base64,"
BULK_END = {
    b"<script": rb"(?i)</script",
    b"<style": rb"(?i)</style",
    b"<!--": rb"-->",
    b";base64,": rb"[\"')>]",
}
MIN_BULK_BYTES = 8 * KIB
FORWARDING = rb"""(?i)(?:location(?:\.href|\.replace|\.assign)?\s{0,8}[=(]|;\s{0,8}url=)\s{0,8}["'`]?"""


def from_svg(source: bytes) -> bytes:
    for pattern, replacement in SVG_EDITS:
        source = re.sub(pattern, replacement, source, count=MAX_EDITS)
    return source


def from_calendar(source: bytes) -> bytes:
    # A line may be folded anywhere, even inside a character.
    unfolded = source.replace(b"\r\n", b"\n").replace(b"\r", b"\n").replace(b"\n ", b"").replace(b"\n\t", b"")
    paragraphs = []
    for found in islice(re.finditer(EVENT_PROPERTY, unfolded), MAX_EDITS):
        value = found[2]
        for escaped, plain in EVENT_ESCAPES:
            value = value.replace(escaped, plain)
        # Google Calendar and others show HTML in a description.
        is_html = re.search(HTML_TAG, value)
        paragraphs.append(value if is_html else escape(value.decode("latin-1"), False).encode("latin-1"))
    return b"".join(b"<div>%s</div>" % each for each in dict.fromkeys(paragraphs))


def forwarding_targets(source: bytes) -> list[bytes]:
    """Where a page sends its reader at once, which is all that many attached pages do."""
    found = re.finditer(FORWARDING + rb"""(https?://[^\s"'`<>]++)""", source)
    return [each[1] for each in islice(found, 4)]


def without_bulk(source: bytes) -> bytes:
    """Without the contents of long scripts, style sheets, comments and embedded pictures."""
    pieces, done, at = [], 0, 0
    for _ in range(MAX_EDITS):
        start = re.compile(BULK_START).search(source, at)
        end = start and re.compile(BULK_END[start[0].lower()]).search(source, start.end())
        if not start or not end:
            break
        at = end.start()
        if at - start.end() > MIN_BULK_BYTES:
            pieces.append(source[done : start.end()] + (b">" if start[0][1:2] in b"sS" else b" "))
            done = at
    return b"".join([*pieces, source[done:]])

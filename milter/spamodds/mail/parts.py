# cython: infer_types=True
"""Which parts of a message mail clients display (RFC 2046 5.1.4, RFC 2387)."""

from spamodds.mail.headers import first
from spamodds.mail.message import Part
from spamodds.mail.values import parameter

# From best to worst. A part fares no better than the one that it is in.
SHOWN, UNCERTAIN, UNCHOSEN = range(3)
# Many clients offer other types of text only as files.
DISPLAYED_TYPES = (
    *("text/plain", "text/html", "text/enriched", "text/rfc822-headers", "multipart/", "message/rfc822"),
    *("message/delivery-status", "message/disposition-notification", "message/feedback-report"),
    *("message/global", "message/news", "message/partial"),
)


def standings(parts: list[Part]) -> list[int]:
    """For each part, whether every client shows it, some do, or they prefer its HTML alternative."""
    if len(parts) == 1:
        return [SHOWN]
    chosen, with_html = _chosen(parts)
    found = [SHOWN]
    for index in range(1, len(parts)):
        part = parts[index]
        choice = chosen.get(part.parent, index)
        if choice == index:
            own = SHOWN if part.content_type.startswith(DISPLAYED_TYPES) else UNCERTAIN
        elif index < choice and choice in with_html and part.content_type == "text/plain":
            own = UNCHOSEN if parts[part.parent].content_type == "multipart/alternative" else UNCERTAIN
        else:
            own = UNCERTAIN
        found.append(max(own, found[part.parent]))
    return found


def _chosen(parts: list[Part]) -> tuple[dict[int, int], set[int]]:
    """The one child that is shown of each alternative or related part, and the parts that hold HTML."""
    chosen: dict[int, int] = {}
    with_html: set[int] = set()
    with_text: set[int] = set()
    for index in range(len(parts) - 1, 0, -1):
        part, parent = parts[index], parts[parts[index].parent]
        if part.text and not part.digest and part.content_type.startswith(DISPLAYED_TYPES):
            (with_html if part.content_type == "text/html" else with_text).add(index)
        for kind in (with_html, with_text):
            if index in kind:
                kind.add(part.parent)
        if parent.content_type == "multipart/alternative":
            # The last one with HTML, or else the last one with text.
            best = chosen.get(part.parent)
            if (index in with_html and best not in with_html) or (index in with_text and best is None):
                chosen[part.parent] = index
        elif parent.content_type == "multipart/related" and (index in with_html or index in with_text):
            # The one that `start` names, or else the first one with text.
            later = chosen.get(part.parent)
            if later is None or not _is_start(parts[later], parent):
                chosen[part.parent] = index
    return chosen, with_html


def _is_start(part: Part, related: Part) -> bool:
    start = parameter(first(related.headers, "content-type"), b"start").strip(b"<>")
    return bool(start) and start == first(part.headers, "content-id").strip(b"<>")

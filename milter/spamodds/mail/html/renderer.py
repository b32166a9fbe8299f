"""Render a document, even one that has one layout for desktops and another for phones.

Each layout alone is uncertain, which would leave an honest newsletter without any words in its favour.
But a media query either holds or does not, so a word that is shown in both cases is shown to everyone.
"""

import re
from collections import Counter

from spamodds.mail.html.extraction import extract_text
from spamodds.mail.limits import KIB, MAX_LINKS, MAX_MARKUP
from spamodds.mail.rendered import Rendered

WORD = re.compile(rb"\S+")
MIN_LAYOUT_BYTES = 100
MAX_QUERIES = 2
# Each query costs two more renderings, so these leave room for four.
MAX_SOURCE_BYTES = 256 * KIB
MAX_MARKUP_USED = MAX_MARKUP // 8
BYTES_PER_TAG = 16
TAGS_PER_FRAME = 200


def render(source: bytes, rendered: Rendered) -> None:
    """Add a UTF-8 HTML document to what is rendered."""
    _add_layouts(source, rendered)
    while rendered.frames and rendered.markup < MAX_MARKUP:
        _add_frame(rendered.frames.pop(0), rendered)


def _add_frame(source: bytes, rendered: Rendered) -> None:
    """Most clients remove an `iframe`, so all that it shows is uncertain."""
    frame = Rendered(markup=rendered.markup, frames=rendered.frames, hidden=rendered.hidden)
    extract_text(source, frame)
    rendered.uncertain += filter(bytes.strip, frame.shown + frame.uncertain)
    room = max(0, MAX_LINKS - len(rendered.links) - len(rendered.uncertain_links))
    rendered.uncertain_links += (frame.links + frame.uncertain_links)[:room]
    rendered.markup = frame.markup + TAGS_PER_FRAME + len(source) // BYTES_PER_TAG


def _add_layouts(source: bytes, rendered: Rendered) -> None:
    first = len(rendered.uncertain)
    queries = extract_text(source, rendered)
    if not queries or len(source) > MAX_SOURCE_BYTES or rendered.markup > MAX_MARKUP_USED:
        return
    for query in queries[:MAX_QUERIES]:
        if sum(map(len, rendered.uncertain[first:])) < max(MIN_LAYOUT_BYTES, len(rendered.shown[-1]) // 4):
            return
        without, within = Rendered(markup=rendered.markup), Rendered(markup=rendered.markup)
        extract_text(source, without, query, holds=False)
        extract_text(source, within, query, holds=True)
        rendered.markup += len(without.shown[0]) // BYTES_PER_TAG + 1
        _add_common(without, within, rendered, first)


def _add_common(without: Rendered, within: Rendered, rendered: Rendered, first: int) -> None:
    before, default, other = (Counter(each.shown[-1].split()) for each in (rendered, without, within))
    common = default & other
    # A few words that two different texts happen to share are not worth mixing into the body.
    if 2 * (common - before).total() < max(1, (default - before).total()):
        return
    rendered.shown[-1] = WORD.sub(lambda word: word[0] if word[0] in common else b"", without.shown[0])
    rendered.uncertain[first:] = [
        passage for passage in rendered.uncertain[first:] if not common.keys() >= set(passage.split())
    ]
    targets = {link.target for link in within.links} - {link.target for link in rendered.links}
    rendered.links += [link for link in without.links if link.target in targets]
    rendered.tags |= without.tags & within.tags

"""The excerpt: all that is kept of an attachment's contents, in UTF-8.

It has a line for each passage, which is a text that someone would read by itself. So an attached message has
one for its body and one for each of its own attachments. A line is the words, a tab, and the links.
"""

import re
from itertools import islice

from spamodds.mail.limits import MAX_EXCERPT_BYTES, MAX_EXCERPT_LINKS, MAX_SECTIONS, SECTION_BYTES
from spamodds.mail.message import Part
from spamodds.mail.rendered import Link, Rendered

ADDRESS = re.compile(rb"\w{3,5}://[^\s<>\"]++")
MAX_LINK_BYTES = 256
MAX_ADDRESSES_SEARCHED = 200
# Longer runs are addresses, keys or encoded files, which give no words.
MAX_WORD_BYTES = 40
# A whole message of one of these types is its own body, in every mail client that can show it.
BODY_TYPES = ("text/", "application/pkcs7-mime", "application/x-pkcs7-mime")


def passage(text: bytes, targets: list[bytes]) -> bytes:
    """The start of a text, and a few of its links."""
    if b"://" in text:
        targets = targets + [found[0] for found in islice(ADDRESS.finditer(text), MAX_ADDRESSES_SEARCHED)]
    words = text.split(None, MAX_EXCERPT_BYTES // 2)[: MAX_EXCERPT_BYTES // 2]
    return _line(_prose(words), b" ".join(_chosen(targets)), MAX_EXCERPT_BYTES - 1)


def _prose(words: list[bytes]) -> bytes:
    return b" ".join(
        [word for word in words if b"://" not in word and (len(word) <= MAX_WORD_BYTES or not word.isascii())]
    )


def sections(texts: list[bytes]) -> list[bytes]:
    """The texts in pieces, if excerpts cannot hold them. Filler in front then hides nothing."""
    if sum(map(len, texts)) <= MAX_EXCERPT_BYTES:
        return []
    pieces = []
    for text in dict.fromkeys(texts):
        words = _prose(text.split())
        # The excerpt has the start, in at least three quarters of its share.
        ends = range(len(words), MAX_EXCERPT_BYTES * 3 // 4 // len(texts), -SECTION_BYTES)
        pieces += [words[max(0, end - SECTION_BYTES) : end] for end in ends]
    if len(pieces) > MAX_SECTIONS:
        pieces = [pieces[number * len(pieces) // MAX_SECTIONS] for number in range(MAX_SECTIONS)]
    return [piece.decode(errors="ignore").encode() for piece in pieces]


def _chosen(targets: list[bytes]) -> list[bytes]:
    """One link to each host comes first, so that a row of pictures crowds out nothing."""
    links = [found[0] for target in targets if (found := ADDRESS.match(target.lstrip()[:MAX_LINK_BYTES]))]
    by_host: dict[bytes, bytes] = {}
    for link in links:
        by_host.setdefault(link.split(b"/", 3)[2], link)
    return list(dict.fromkeys([*by_host.values(), *links]))[:MAX_EXCERPT_LINKS]


def _line(words: bytes, links: bytes, room: int) -> bytes:
    links = links[: max(room // 4, room - len(words) - 1)]
    line = words[: max(0, room - len(links) - 1)] + b"\t" + links if links else words[:room]
    return line.decode(errors="ignore").encode()


def shortened(excerpts: list[bytes]) -> list[bytes]:
    """All within one bound. Passages get equal shares, and a short one leaves its rest to the others."""
    if sum(map(len, excerpts)) <= MAX_EXCERPT_BYTES:
        return excerpts
    passages = [excerpt.split(b"\n") for excerpt in excerpts]
    sizes = sorted(len(line) for lines in passages for line in lines)
    room = max(0, MAX_EXCERPT_BYTES - len(sizes))
    for done, size in enumerate(sizes):
        if size > (share := room // (len(sizes) - done)):
            break
        room -= size
    return [b"\n".join(_line(*line.partition(b"\t")[::2], share) for line in lines) for lines in passages]


def add_excerpt(part: Part, rendered: Rendered) -> None:
    for number, line in enumerate(part.text.split(b"\n")):
        words, _, targets = line.partition(b"\t")
        links = [Link(target) for target in targets.split()]
        if number == 0 and part.parent < 0 and part.content_type.startswith(BODY_TYPES):
            rendered.shown.append(words)
            rendered.links += links
        elif line:
            rendered.attached.append(Rendered(shown=[words], links=links))

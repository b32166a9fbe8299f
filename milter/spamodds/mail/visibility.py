# cython: infer_types=True, wraparound=False
"""Whether an element's text can be seen, given its inline style and what it inherits."""

from __future__ import annotations

import cython
from cython.cimports.spamodds.mail.scan import Names, find

from spamodds.mail import style
from spamodds.mail.style import colour, keyword, pixels

UNKNOWN = cython.declare(cython.int, style.UNKNOWN)
TRANSPARENT = cython.declare(cython.int, style.TRANSPARENT)
SIZES = frozenset({b"height", b"max-height", b"width", b"max-width"})
OFFSETS = frozenset({b"text-indent", b"left", b"top", b"margin-left", b"margin-top"})
BACKGROUNDS = frozenset({b"background", b"background-color", b"background-image"})
OTHERS = frozenset({b"color", b"display", b"font", b"font-size", b"opacity", b"overflow", b"visibility"})
PROPERTIES = cython.declare(Names, Names(SIZES | OFFSETS | BACKGROUNDS | OTHERS))


@cython.final
@cython.cclass
class Look:
    hides = cython.declare(cython.bint, visibility="readonly")
    # Nothing inside can undo this one; it can the others.
    _removed: cython.bint
    _invisible: cython.bint
    _tiny: cython.bint
    _ink: cython.int
    _paper: cython.int
    _flat: cython.bint
    _clipped: cython.bint

    def __init__(self) -> None:
        self._ink, self._paper = UNKNOWN, style.WHITE

    def inside(self, tag: bytes, attributes: dict[bytes, bytes], has_style_sheet: cython.bint) -> Look:
        """The look of a child element."""
        look: Look = Look.__new__(Look)
        look._removed = self._removed or b"hidden" in attributes
        look._invisible, look._tiny = self._invisible, self._tiny
        look._ink, look._paper = UNKNOWN if tag == b"a" else self._ink, self._paper
        # When in doubt text is visible: a class or a picture may bring any colour.
        if has_style_sheet and b"class" in attributes:
            look._ink = look._paper = UNKNOWN
        if (ink := attributes.get(b"text" if tag == b"body" else b"color")) and tag in (b"body", b"font"):
            look._declare(b"color", ink[:64])
        if paper := attributes.get(b"bgcolor"):
            look._declare(b"background", paper[:64])
        if b"background" in attributes:
            look._paper = UNKNOWN
        if declarations := attributes.get(b"style"):
            look._apply(declarations)
        look._removed |= look._flat and look._clipped
        look.hides = look._removed or look._invisible or look._tiny or look._blends_in()
        return look

    @cython.cfunc
    def _blends_in(self) -> cython.bint:
        shift: cython.int
        if self._ink < 0 or self._paper < 0:
            return bool(self._ink == TRANSPARENT)
        distance: cython.int = 0
        for shift in range(0, 24, 8):
            distance += abs((self._ink >> shift & 255) - (self._paper >> shift & 255))
        return distance < 32

    @cython.cfunc
    def _apply(self, text: bytes) -> None:
        start: cython.Py_ssize_t = 0
        if min(find(text, 38, 0, len(text)), find(text, 42, 0, len(text))) < len(text):
            text = style.undisguised(text)
        while start < len(text):
            end = find(text, 59, start, len(text))
            stop = colon = find(text, 58, start, end)
            while start < stop and text[start] <= 32:
                start += 1
            while start < stop and text[stop - 1] <= 32:
                stop -= 1
            if colon < end and (which := PROPERTIES.index(text, start, stop)) >= 0:
                self._declare(PROPERTIES.names[which], text[colon + 1 : min(end, colon + 64)])
            start = end + 1

    @cython.cfunc
    def _declare(self, name: bytes, value: bytes) -> None:
        if name == b"color":
            self._ink = colour(value)
        elif name in BACKGROUNDS:
            paper: cython.int = colour(value)
            if paper != TRANSPARENT:
                self._paper = paper
        elif name == b"font-size" or name == b"font":
            self._tiny = 0 <= pixels(value) <= 2
        elif name == b"display":
            self._removed |= keyword(value) == b"none"
        elif name in SIZES:
            self._flat |= pixels(value) <= 1
        elif name in OFFSETS:
            self._removed |= pixels(value) <= -999
        elif name == b"overflow":
            self._clipped = keyword(value) == b"hidden"
        elif name == b"opacity":
            self._removed |= pixels(value) < 0.05
        else:
            self._invisible = keyword(value) in (b"hidden", b"collapse")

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
class Visibility:
    hides = cython.declare(cython.bint, visibility="readonly")
    # Nothing inside can undo this one; it can the others.
    _removed: cython.bint
    _invisible: cython.bint
    _tiny: cython.bint
    _colour: cython.int
    _background: cython.int
    _flat: cython.bint
    _clipped: cython.bint

    def __init__(self) -> None:
        self._colour, self._background = UNKNOWN, style.WHITE

    def inside(self, tag: bytes, attributes: dict[bytes, bytes], has_style_sheet: cython.bint) -> Visibility:
        """The visibility of a child element."""
        visibility: Visibility = Visibility.__new__(Visibility)
        visibility._removed = self._removed or b"hidden" in attributes
        visibility._invisible, visibility._tiny = self._invisible, self._tiny
        visibility._colour, visibility._background = (
            UNKNOWN if tag == b"a" else self._colour,
            self._background,
        )
        # When in doubt text is visible: a class or a picture may bring any colour.
        if has_style_sheet and b"class" in attributes:
            visibility._colour = visibility._background = UNKNOWN
        if (foreground := attributes.get(b"text" if tag == b"body" else b"color")) and tag in (
            b"body",
            b"font",
        ):
            visibility._declare(b"color", foreground[:64])
        if background := attributes.get(b"bgcolor"):
            visibility._declare(b"background", background[:64])
        if b"background" in attributes:
            visibility._background = UNKNOWN
        if declarations := attributes.get(b"style"):
            visibility._apply(declarations)
        visibility._removed |= visibility._flat and visibility._clipped
        visibility.hides = (
            visibility._removed or visibility._invisible or visibility._tiny or visibility._blends_in()
        )
        return visibility

    @cython.cfunc
    def _blends_in(self) -> cython.bint:
        shift: cython.int
        if self._colour < 0 or self._background < 0:
            return bool(self._colour == TRANSPARENT)
        distance: cython.int = 0
        for shift in range(0, 24, 8):
            distance += abs((self._colour >> shift & 255) - (self._background >> shift & 255))
        return distance < 32

    @cython.cfunc
    def _apply(self, text: bytes) -> None:
        start: cython.Py_ssize_t = 0
        if min(find(text, ord("&"), 0, len(text)), find(text, ord("*"), 0, len(text))) < len(text):
            text = style.undisguised(text)
        while start < len(text):
            end = find(text, ord(";"), start, len(text))
            stop = colon = find(text, ord(":"), start, end)
            while start < stop and text[start] <= ord(" "):
                start += 1
            while start < stop and text[stop - 1] <= ord(" "):
                stop -= 1
            if colon < end and (which := PROPERTIES.index(text, start, stop)) >= 0:
                self._declare(PROPERTIES.names[which], text[colon + 1 : min(end, colon + 64)])
            start = end + 1

    @cython.cfunc
    def _declare(self, name: bytes, value: bytes) -> None:
        if name == b"color":
            self._colour = colour(value)
        elif name in BACKGROUNDS:
            background: cython.int = colour(value)
            if background != TRANSPARENT:
                self._background = background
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

# cython: infer_types=True, wraparound=False
"""Read HTML as a mail client displays it, in one linear pass.

Libraries that build a tree take quadratic time on unclosed tags, and walking one costs more than scoring.
"""

import cython
from cython.cimports.spamodds.mail.ascii import is_digit, is_letter
from cython.cimports.spamodds.mail.scan import Names, find

from spamodds.mail import elements, limits
from spamodds.mail.entities import entity, unescaped
from spamodds.mail.rendered import Link, Rendered
from spamodds.mail.visibility import Visibility

BLOCK = cython.declare(cython.int, elements.BLOCK)
VOID = cython.declare(cython.int, elements.VOID)
UNSHOWN = cython.declare(cython.int, elements.UNSHOWN)
SELF_ENDING = cython.declare(cython.int, elements.SELF_ENDING)
SCOPE = cython.declare(cython.int, elements.SCOPE)

# A tag is known by its place here; all unknown ones share the first.
TAGS = cython.declare(Names, Names([b"other", *elements.ELEMENTS]))
KINDS = cython.declare(bytes, bytes([0, *elements.ELEMENTS.values()]))
ANCHOR = cython.declare(cython.int, TAGS.names.index(b"a"))
PARAGRAPH = cython.declare(cython.int, TAGS.names.index(b"p"))
ATTRIBUTES = cython.declare(
    Names, Names(b"action alt background bgcolor class color hidden href src style text value".split())
)
MAX_DEPTH = cython.declare(cython.int, 256)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _ends_name(byte: cython.int) -> cython.bint:
    return byte <= ord(" ") or byte == ord("/") or byte == ord(">")


@cython.final
@cython.cclass
class _Output:
    """Text with its white space collapsed."""

    data: bytearray
    size: cython.Py_ssize_t
    last: cython.uchar

    def __init__(self, room: int) -> None:
        self.data = bytearray(room)
        self.last = ord(" ")

    @cython.cfunc
    @cython.exceptval(-1)
    def write(self, text: bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        data = cython.cast(cython.p_uchar, self.data)
        size: cython.Py_ssize_t = self.size
        last, room = self.last, len(self.data)
        while start < end and size < room:
            byte: cython.uchar = text[start]
            start += 1
            if byte:
                byte = max(byte, ord(" "))
                data[size] = byte
                size += (byte | last) != ord(" ")
                last = byte
        self.size, self.last = size, last
        return 0

    @cython.cfunc
    def since(self, start: cython.Py_ssize_t, most: cython.Py_ssize_t) -> bytes:
        return bytes(cython.cast(cython.p_char, self.data)[start : min(self.size, start + most)])


@cython.final
@cython.cclass
class _Renderer:
    source: bytes
    end: cython.Py_ssize_t
    rendered: Rendered
    shown: _Output
    hidden: _Output
    output: _Output
    # The open elements, and the visibility of the text in each.
    open_tags = cython.declare("unsigned char[256]")
    visibilities: list[Visibility]
    tags_seen = cython.declare("bint[256]")
    room: cython.Py_ssize_t
    styled: cython.bint
    anchor: bytes
    anchor_start: cython.Py_ssize_t

    def __init__(self, source: bytes, rendered: Rendered) -> None:
        self.source, self.end, self.rendered = source, len(source), rendered
        size = len(source) + 16
        self.shown = self.output = _Output(size)
        self.hidden = _Output(size)
        self.visibilities = [Visibility()]
        self.room = limits.MAX_MARKUP - rendered.markup
        self.anchor = b""

    def render(self) -> None:
        at: cython.Py_ssize_t = 0
        source, end, rendered = self.source, self.end, self.rendered
        while at < end:
            stop = find(source, ord("<"), at, end)
            while (reference := find(source, ord("&"), at, stop)) < stop:
                self.output.write(source, at, reference)
                at = self._reference(reference)
            self.output.write(source, at, stop)
            at = self._markup(stop) if stop < end else end
        self._end_anchor()
        rendered.shown.append(self.shown.since(0, self.shown.size))
        rendered.hidden.append(self.hidden.since(0, self.hidden.size))
        for tag in range(len(KINDS)):
            if self.tags_seen[tag]:
                rendered.tags.add(TAGS.names[tag])
        rendered.markup = limits.MAX_MARKUP - self.room

    @cython.cfunc
    @cython.exceptval(-1)
    def _reference(self, start: cython.Py_ssize_t) -> cython.Py_ssize_t:
        source = self.source
        at: cython.Py_ssize_t = start + 1
        end = min(self.end, start + 64)
        while at < end and (is_letter(source[at]) or is_digit(source[at]) or source[at] == ord("#")):
            at += 1
        if at < end and source[at] == ord(";"):
            at += 1
        self.room -= 1
        if self.room >= 0:
            text: bytes = entity(source[start:at])
            if len(text) == 1 and is_letter(text[0]):
                self._note_disguise("escaped-letter")
            self.output.write(text, 0, len(text))
        return at

    @cython.cfunc
    def _note_disguise(self, name: str) -> None:
        if self.output is self.shown:
            self.rendered.disguises.add(name)

    @cython.cfunc
    @cython.exceptval(-1)
    def _markup(self, start: cython.Py_ssize_t) -> cython.Py_ssize_t:
        source, end = self.source, self.end
        second: cython.int = source[start + 1] if start + 1 < end else 0
        if not (is_letter(second) or second == ord("/") or second == ord("!") or second == ord("?")):
            self.output.write(source, start, start + 1)
            return start + 1
        self.room -= 1
        if (
            second == ord("!")
            and start + 3 < end
            and source[start + 2] == ord("-")
            and source[start + 3] == ord("-")
        ):
            at = self._after_comment(start + 2)
        elif self.room < 0 or second == ord("!") or second == ord("?"):
            at = self._after(start, ord(">"))
        else:
            at = self._tag(start + 1 + (second == ord("/")), second == ord("/"))
        if at < end and is_letter(source[at]) and is_letter(self.output.last) and self.room >= 0:
            self._note_disguise("split-word")
        return at

    @cython.cfunc
    @cython.exceptval(check=False)
    def _after(self, at: cython.Py_ssize_t, byte: cython.int) -> cython.Py_ssize_t:
        return min(find(self.source, byte, at, self.end) + 1, self.end)

    @cython.cfunc
    @cython.exceptval(-1)
    def _after_comment(self, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
        source = self.source
        while at < self.end:
            at = self._after(at, ord(">"))
            dashes: cython.Py_ssize_t = at - 2 - (source[at - 2] == ord("!"))
            if source[dashes] == ord("-") and source[dashes - 1] == ord("-"):
                break
        return at

    @cython.cfunc
    @cython.exceptval(-1)
    def _after_element(self, at: cython.Py_ssize_t, tag: cython.int) -> cython.Py_ssize_t:
        size: cython.Py_ssize_t = len(TAGS.names[tag])
        while at < self.end:
            at = self._after(at, ord("<"))
            if (
                at + size < self.end
                and self.source[at] == ord("/")
                and TAGS.index(self.source, at + 1, at + 1 + size) == tag
            ):
                return self._after(at, ord(">"))
        return at

    @cython.cfunc
    @cython.exceptval(-1)
    def _tag(self, start: cython.Py_ssize_t, closing: cython.bint) -> cython.Py_ssize_t:
        source, end, at = self.source, self.end, start
        while at < end and not _ends_name(source[at]):
            at += 1
        tag: cython.int = max(0, TAGS.index(source, start, at))
        attributes: dict[bytes, bytes] = {}
        at = self._attributes(at, attributes)
        if closing:
            self._close(tag)
        elif KINDS[tag] & UNSHOWN:
            self.styled |= TAGS.names[tag] == b"style"
            return self._after_element(at, tag)
        else:
            self._open(tag, attributes)
        return at

    @cython.cfunc
    @cython.exceptval(-1)
    def _attributes(self, at: cython.Py_ssize_t, found: dict[bytes, bytes]) -> cython.Py_ssize_t:
        """Read to the end of a tag, keeping the attributes that matter."""
        source, end = self.source, self.end
        while at < end and source[at] != ord(">"):
            start = at
            at += 1
            if _ends_name(source[start]):
                continue
            while at < end and not _ends_name(source[at]) and source[at] != ord("="):
                at += 1
            which = ATTRIBUTES.index(source, start, at)
            start = stop = at = self._after_space(at)
            if at < end and source[at] == ord("="):
                start = at = self._after_space(at + 1)
                if at < end and (source[at] == ord('"') or source[at] == ord("'")):
                    start += 1
                    at = self._after(start, source[at])
                    stop = max(start, at - 1)
                else:
                    while at < end and source[at] > ord(" ") and source[at] != ord(">"):
                        at += 1
                    stop = at
            if which >= 0:
                found.setdefault(ATTRIBUTES.names[which], source[start : min(stop, start + 4096)])
        return min(at + 1, end)

    @cython.cfunc
    @cython.exceptval(-1)
    def _after_space(self, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
        while at < self.end and self.source[at] <= ord(" "):
            at += 1
        return at

    @cython.cfunc
    def _open(self, tag: cython.int, attributes: dict[bytes, bytes]) -> None:
        kind: cython.int = KINDS[tag]
        if kind & SELF_ENDING:
            self._pop_to(tag, SCOPE)
        if kind & BLOCK and not kind & VOID:
            self._pop_to(PARAGRAPH, BLOCK)
        outer, depth = self.output, len(self.visibilities)
        visibility = self.visibilities[depth - 1]
        if attributes:
            visibility = visibility.inside(TAGS.names[tag], attributes, self.styled)
            self.output = self.hidden if visibility.hides else self.shown
        if kind & BLOCK or (self.output is not outer and self.output is self.hidden):
            self.output.write(b" ", 0, 1)
        self.tags_seen[tag] |= self.output is self.shown
        if attributes:
            self._note_contents(tag, attributes)
        if kind & VOID or depth == MAX_DEPTH:
            self.output = outer
        else:
            self.open_tags[depth] = tag
            self.visibilities.append(visibility)

    @cython.cfunc
    def _note_contents(self, tag: cython.int, attributes: dict[bytes, bytes]) -> None:
        if label := attributes.get(b"alt") or attributes.get(b"value"):
            text: bytes = b" " + unescaped(label) + b" "
            self.output.write(text, 0, len(text))
        target = attributes.get(b"href") or attributes.get(b"src") or attributes.get(b"action")
        if not target or len(self.rendered.links) >= limits.MAX_LINKS:
            return
        if self.output is self.hidden:
            self.rendered.hidden.append(target[:128])
        elif tag == ANCHOR:
            self._end_anchor()
            self.anchor, self.anchor_start = unescaped(target), self.shown.size
        else:
            self.rendered.links.append(Link(unescaped(target)))

    @cython.cfunc
    def _close(self, tag: cython.int) -> None:
        inner = self.output
        self._pop_to(tag, 0 if KINDS[tag] & SCOPE else SCOPE)
        if KINDS[tag] & BLOCK:
            inner.write(b" ", 0, 1)

    @cython.cfunc
    def _pop_to(self, tag: cython.int, barrier: cython.int) -> None:
        """Close the innermost open element with this tag, unless a barrier is nearer."""
        level = len(self.visibilities) - 1
        while level > 0 and self.open_tags[level] != tag:
            if KINDS[self.open_tags[level]] & barrier:
                return
            level -= 1
        if level > 0:
            while len(self.visibilities) > level:
                self.visibilities.pop()
            self.output = self.hidden if self.visibilities[level - 1].hides else self.shown
            if tag == ANCHOR:
                self._end_anchor()

    @cython.cfunc
    def _end_anchor(self) -> None:
        if self.anchor:
            self.rendered.links.append(Link(self.anchor, self.shown.since(self.anchor_start, 200)))
            self.anchor = b""


def render(source: bytes, rendered: Rendered) -> None:
    """Add a UTF-8 HTML document to what is rendered."""
    _Renderer(source, rendered).render()

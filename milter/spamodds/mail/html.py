# cython: infer_types=True, wraparound=False
"""Read HTML as a mail client displays it, in one linear pass.

Libraries that build a tree take quadratic time on unclosed tags, and walking one costs more than scoring.
"""

from functools import lru_cache
from html import unescape

import cython

from spamodds.mail.limits import MAX_HTML_DEPTH, MAX_LINKS, MAX_MARKUP, MAX_SHOWN_BYTES
from spamodds.mail.look import Look
from spamodds.mail.page import Link, Page

BLOCK = cython.declare(cython.int, 1)
VOID = cython.declare(cython.int, 2)
UNSHOWN = cython.declare(cython.int, 4)
# Closed by the next of its kind, as in <td>a<td>b.
SELF_ENDING = cython.declare(cython.int, 8)
# An end tag inside does not reach what was opened outside.
SCOPE = cython.declare(cython.int, 16)

TAGS: dict[bytes, int] = {}
for _kind, _names in (
    (BLOCK, b"address article aside blockquote body br button caption center dd details div dl dt fieldset"),
    (BLOCK, b"figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr html input legend li main nav ol"),
    (BLOCK, b"option p pre section select summary table tbody td textarea tfoot th thead tr ul"),
    (VOID, b"area base br col embed hr img input link meta param source track wbr"),
    (UNSHOWN, b"script style title"),
    (SELF_ENDING, b"a dd dt li option p td th tr"),
    (SCOPE, b"dl ol table ul"),
):
    for _name in _names.split():
        TAGS[_name] = TAGS.get(_name, 0) | _kind

ATTRIBUTES = frozenset(b"action alt background bgcolor class color hidden href src style text value".split())


@lru_cache(maxsize=1024)
def _entity(reference: bytes) -> bytes:
    return unescape(reference.decode("ascii")).replace("\xa0", " ").encode()


def _unescaped(value: bytes) -> bytes:
    return unescape(value.decode(errors="replace")).encode() if b"&" in value else value


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_letter(byte: cython.int) -> cython.bint:
    return 97 <= byte | 32 <= 122


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _ends_name(byte: cython.int) -> cython.bint:
    return byte <= 32 or byte == 47 or byte == 62


@cython.final
@cython.cclass
class _Output:
    """Text with its white space collapsed."""

    data: bytearray
    size: cython.Py_ssize_t
    last: cython.int

    def __init__(self, room: int) -> None:
        self.data = bytearray(room)
        self.last = 32

    @cython.cfunc
    @cython.exceptval(-1)
    def write(self, text: bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        byte: cython.int
        data, size, last = self.data, self.size, self.last
        while start < end and size < len(data):
            byte = text[start]
            start += 1
            if byte > 32 or (byte and last != 32):
                last = max(byte, 32)
                data[size] = last
                size += 1
        self.size, self.last = size, last
        return 0

    @cython.cfunc
    def since(self, start: cython.Py_ssize_t) -> bytes:
        return bytes(self.data[start : self.size])


@cython.final
@cython.cclass
class _Renderer:
    source: bytes
    end: cython.Py_ssize_t
    page: Page
    shown: _Output
    hidden: _Output
    output: _Output
    # The open elements: name, kind, and how their text looks.
    stack: list[tuple[bytes, int, Look]]
    room: cython.Py_ssize_t
    styled: cython.bint
    anchor: bytes
    anchor_start: cython.Py_ssize_t

    def __init__(self, source: bytes, page: Page) -> None:
        self.source, self.end, self.page = source, len(source), page
        room = min(len(source) + 16, MAX_SHOWN_BYTES)
        self.shown = self.output = _Output(room)
        self.hidden = _Output(room)
        self.stack = [(b"", SCOPE, Look())]
        self.room = MAX_MARKUP - page.markup
        self.anchor = b""

    def render(self) -> None:
        at: cython.Py_ssize_t = 0
        source, end, page = self.source, self.end, self.page
        while at < end:
            start = at
            while at < end and source[at] != 60 and source[at] != 38:
                at += 1
            self.output.write(source, start, at)
            if at < end:
                at = self._markup(at) if source[at] == 60 else self._reference(at)
        self._end_anchor()
        page.shown.append(self.shown.since(0))
        page.hidden.append(self.hidden.since(0))
        page.markup = MAX_MARKUP - self.room
        page.cut |= self.shown.size == MAX_SHOWN_BYTES

    @cython.cfunc
    @cython.exceptval(-1)
    def _reference(self, start: cython.Py_ssize_t) -> cython.Py_ssize_t:
        source, at = self.source, start + 1
        end = min(self.end, start + 64)
        while at < end and (_is_letter(source[at]) or 48 <= source[at] <= 57 or source[at] == 35):
            at += 1
        at += at < end and source[at] == 59
        self.room -= 1
        if self.room >= 0:
            text: bytes = _entity(source[start:at])
            if len(text) == 1 and _is_letter(text[0]):
                self.page.disguises.add("escaped-letter")
            self.output.write(text, 0, len(text))
        return at

    @cython.cfunc
    @cython.exceptval(-1)
    def _markup(self, start: cython.Py_ssize_t) -> cython.Py_ssize_t:
        source, end = self.source, self.end
        second: cython.int = source[start + 1] if start + 1 < end else 0
        if not (_is_letter(second) or second == 47 or second == 33 or second == 63):
            self.output.write(source, start, start + 1)
            return start + 1
        self.room -= 1
        if second == 33 and source.startswith(b"--", start + 2):
            at = self._after_comment(start + 2)
        elif self.room < 0 or second == 33 or second == 63:
            at = self._after(start, 62)
        else:
            at = self._tag(start + 1 + (second == 47), second == 47)
        if at < end and _is_letter(source[at]) and _is_letter(self.output.last) and self.room >= 0:
            self.page.disguises.add("split-word")
        return at

    @cython.cfunc
    @cython.exceptval(-1)
    def _after(self, at: cython.Py_ssize_t, byte: cython.int) -> cython.Py_ssize_t:
        source, end = self.source, self.end
        while at < end and source[at] != byte:
            at += 1
        return min(at + 1, end)

    @cython.cfunc
    @cython.exceptval(-1)
    def _after_comment(self, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
        source = self.source
        while at < self.end:
            at = self._after(at, 62)
            dashes: cython.Py_ssize_t = at - 2 - (source[at - 2] == 33)
            if source[dashes] == 45 and source[dashes - 1] == 45:
                break
        return at

    @cython.cfunc
    @cython.exceptval(-1)
    def _after_element(self, at: cython.Py_ssize_t, name: bytes) -> cython.Py_ssize_t:
        source, size = self.source, len(name)
        while at < self.end:
            at = self._after(at, 60)
            if at + size < self.end and source[at] == 47:
                matched: cython.Py_ssize_t = 0
                while matched < size and source[at + 1 + matched] | 32 == name[matched]:
                    matched += 1
                if matched == size:
                    return self._after(at, 62)
        return at

    @cython.cfunc
    @cython.exceptval(-1)
    def _tag(self, start: cython.Py_ssize_t, closing: cython.bint) -> cython.Py_ssize_t:
        source, end, at = self.source, self.end, start
        while at < end and not _ends_name(source[at]):
            at += 1
        name = source[start : min(at, start + 32)].lower()
        attributes: dict[bytes, bytes] = {}
        at = self._attributes(at, attributes)
        kind: cython.int = TAGS.get(name, 0)
        if closing:
            self._close(name, kind)
        elif kind & UNSHOWN:
            self.styled |= name == b"style"
            return self._after_element(at, name)
        else:
            self._open(name, kind, attributes)
        return at

    @cython.cfunc
    @cython.exceptval(-1)
    def _attributes(self, at: cython.Py_ssize_t, found: dict[bytes, bytes]) -> cython.Py_ssize_t:
        """Read to the end of a tag, keeping the attributes that matter."""
        source, end = self.source, self.end
        while at < end and source[at] != 62:
            if _ends_name(source[at]):
                at += 1
                continue
            name_start = at
            at += 1
            while at < end and not _ends_name(source[at]) and source[at] != 61:
                at += 1
            name_end = at
            while at < end and source[at] <= 32:
                at += 1
            start = stop = at
            if at < end and source[at] == 61:
                at += 1
                while at < end and source[at] <= 32:
                    at += 1
                start = at
                if at < end and (source[at] == 34 or source[at] == 39):
                    start += 1
                    at = self._after(start, source[at])
                    stop = max(start, at - 1)
                else:
                    while at < end and source[at] > 32 and source[at] != 62:
                        at += 1
                    stop = at
            if 3 <= name_end - name_start <= 10:
                name = source[name_start:name_end].lower()
                if name in ATTRIBUTES and name not in found:
                    found[name] = source[start : min(stop, start + 4096)]
        return min(at + 1, end)

    @cython.cfunc
    def _open(self, name: bytes, kind: cython.int, attributes: dict[bytes, bytes]) -> None:
        if kind & SELF_ENDING:
            self._pop_to(name, SCOPE)
        if kind & BLOCK and not kind & VOID:
            self._pop_to(b"p", BLOCK)
        outer: _Output = self.output
        look = self.stack[len(self.stack) - 1][2]
        if attributes:
            look = look.inside(name, attributes, self.styled)
            self.output = self.hidden if look.hides else self.shown
        if kind & BLOCK or self.output is not outer and self.output is self.hidden:
            self.output.write(b" ", 0, 1)
        if self.output is self.shown:
            self.page.tags.add(name)
        if attributes:
            self._note_contents(name, attributes)
        if kind & VOID or len(self.stack) > MAX_HTML_DEPTH:
            self.output = outer
        else:
            self.stack.append((name, kind, look))

    @cython.cfunc
    def _note_contents(self, name: bytes, attributes: dict[bytes, bytes]) -> None:
        label = attributes.get(b"value" if name == b"input" else b"alt")
        if label:
            text: bytes = b" " + _unescaped(label) + b" "
            self.output.write(text, 0, len(text))
        target = attributes.get(b"href") or attributes.get(b"src") or attributes.get(b"action")
        if name == b"img" and self.output is self.shown:
            self.page.images += 1
        if not target or len(self.page.links) >= MAX_LINKS:
            return
        if self.output is self.hidden:
            self.page.hidden.append(target[:128])
        elif name == b"a":
            self._end_anchor()
            self.anchor, self.anchor_start = _unescaped(target), self.shown.size
        else:
            self.page.links.append(Link(_unescaped(target)))

    @cython.cfunc
    def _close(self, name: bytes, kind: cython.int) -> None:
        inner: _Output = self.output
        # Text after the end of the body is still displayed as part of it.
        if name != b"body" and name != b"html":
            self._pop_to(name, 0 if kind & SCOPE else SCOPE)
        if kind & BLOCK:
            inner.write(b" ", 0, 1)

    @cython.cfunc
    def _pop_to(self, name: bytes, barrier: cython.int) -> None:
        """Close the innermost open element of this name, unless a barrier is nearer."""
        stack = self.stack
        level: cython.Py_ssize_t = len(stack) - 1
        while level > 0 and stack[level][0] != name:
            kind: cython.int = stack[level][1]
            if kind & barrier:
                return
            level -= 1
            # Searching is work too, and unclosed tags could make a lot of it.
            self.room -= level % 16 == 15
        if level > 0:
            del stack[level:]
            self.output = self.hidden if stack[level - 1][2].hides else self.shown
            if name == b"a":
                self._end_anchor()

    @cython.cfunc
    def _end_anchor(self) -> None:
        if self.anchor:
            self.page.links.append(Link(self.anchor, self.shown.since(self.anchor_start)[:200]))
            self.anchor = b""


def render(source: bytes, page: Page) -> None:
    """Add a UTF-8 HTML document to the page."""
    _Renderer(source, page).render()

# cython: infer_types=True, wraparound=False, cdivision=True
"""Sort the text of a document by who sees it, and collect its links and tags."""

import cython
from cython.cimports.libc.stdlib import free, malloc
from cython.cimports.libc.string import memcpy
from cython.cimports.spamodds.mail.ascii import is_digit, is_letter, is_single_spaced, lower, spaced
from cython.cimports.spamodds.mail.html import structs as c
from cython.cimports.spamodds.mail.html.structs import Node, Style
from cython.cimports.spamodds.mail.html.tree import Tree, kind_of
from cython.cimports.spamodds.mail.html.visibility import Visibility
from cython.cimports.spamodds.mail.scan import find

from spamodds.mail import limits
from spamodds.mail.html import elements
from spamodds.mail.html.entities import entity
from spamodds.mail.rendered import Link, Rendered

CELL = cython.declare(cython.int, elements.CELL)
SILENT = cython.declare(cython.int, elements.SILENT)
IFRAME = cython.declare(cython.int, elements.number(b"iframe"))
IMG = cython.declare(cython.int, elements.number(b"img"))
IMAGE = cython.declare(cython.int, elements.number(b"image"))
INPUT = cython.declare(cython.int, elements.number(b"input"))
TAG_NAMES = cython.declare(tuple, tuple(elements.ELEMENTS))

MAX_LINKS = cython.declare(cython.Py_ssize_t, limits.MAX_LINKS)
STEPS_PER_TAG = cython.declare(cython.Py_ssize_t, limits.STYLE_STEPS_PER_TAG)
MAX_WORD_BYTES = cython.declare(cython.Py_ssize_t, 40)
MIN_PASSAGE_BYTES = cython.declare(cython.Py_ssize_t, 64)
BUTTONS = (b"submit", b"button", b"reset")
WITHOUT_TEXT = (b"hidden", b"password", b"checkbox", b"radio", b"range", b"color", b"file", b"image")
LINKING = cython.declare(cython.uint, 1 << c.ACTION | 1 << c.HREF | 1 << c.SRC | 1 << c.XLINK_HREF)
REVERSING = cython.declare(cython.uint, c.RIGHT_TO_LEFT | c.OVERRIDES_DIRECTION)
RIGHT_TO_LEFT_OVERRIDE = "\u202e".encode()
END_OF_OVERRIDE = "\u202c".encode()
# Stands between two passages of uncertain text.
PASSAGE_END = cython.declare(cython.uchar, ord("\f"))


@cython.final
@cython.cclass
class _Output:
    """Text with its white space collapsed, and a line feed between blocks."""

    data: cython.p_uchar
    size: cython.Py_ssize_t
    room: cython.Py_ssize_t
    last: cython.uchar
    # The block that the last text was in, and whether that text ran from right to left.
    block: cython.int
    is_reversed: cython.bint

    def __init__(self, room: cython.Py_ssize_t) -> None:
        self.data, self.room, self.last = cython.cast(cython.p_uchar, malloc(room)), room, ord(" ")
        if not self.data:
            raise MemoryError

    def __dealloc__(self) -> None:
        free(self.data)

    @cython.cfunc
    @cython.exceptval(check=False)
    def write(self, text: cython.p_uchar, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.void:
        data, last = self.data, self.last
        size: cython.Py_ssize_t = self.size
        end = min(end, start + self.room - size)
        at: cython.Py_ssize_t
        block = cython.declare("unsigned char[16]")
        while start < end:
            if is_single_spaced(text + start, end - start, last):
                for at in range(16):
                    block[at] = spaced(text[start + at])
                memcpy(data + size, block, 16)
                size, last = size + 16, block[15]
            else:
                for at in range(start, min(start + 16, end)):
                    if text[at]:
                        data[size] = byte = spaced(text[at])
                        size += (byte | last) != ord(" ")
                        last = byte
            start += 16
        self.size, self.last = size, last

    @cython.cfunc
    @cython.exceptval(check=False)
    def put(self, byte: cython.uchar) -> cython.void:
        if self.size < self.room:
            self.data[self.size] = byte
            self.size += 1
            self.last = spaced(byte)

    @cython.cfunc
    @cython.exceptval(check=False)
    def separate(self, byte: cython.uchar) -> cython.void:
        """End the word with a space, a line feed or the end of a passage, whichever is strongest."""
        if self.last != ord(" "):
            self.put(byte)
        elif self.size and byte != ord(" ") and self.data[self.size - 1] != PASSAGE_END:
            self.data[self.size - 1] = byte
        self.is_reversed &= byte == ord(" ")

    @cython.cfunc
    def since(self, start: cython.Py_ssize_t, most: cython.Py_ssize_t) -> bytes:
        return bytes(cython.cast(cython.p_char, self.data)[start : min(self.size, start + most)])


@cython.final
@cython.cclass
class _Extractor:
    source: bytes
    tree: Tree
    visibility: Visibility
    rendered: Rendered
    links: list[Link]
    shown: _Output
    uncertain: _Output
    hidden: _Output
    tags_seen = cython.declare("bint[256]")
    has_picture: cython.bint
    # How many more entities may be read.
    room: cython.Py_ssize_t
    # The link whose text is being written.
    anchor: cython.int
    anchor_start: cython.Py_ssize_t
    # Where the last uncertain text came from, and where its passage starts.
    passage: cython.int
    condition: cython.int
    passage_start: cython.Py_ssize_t
    # Part of the present word is uncertain, so its shown letters go to both texts.
    in_mixed_word: cython.bint

    def __init__(self, source: bytes, rendered: Rendered, query: int, holds: bool) -> None:
        self.source, self.rendered, self.links = source, rendered, rendered.links
        self.room = limits.MAX_MARKUP - rendered.markup
        # Outlook obeys no media query.
        self.tree = Tree(source, self.room, not holds)
        self.visibility = Visibility(self.tree, max(0, self.room) * STEPS_PER_TAG, query, holds)
        size = len(source) + 16
        self.shown, self.uncertain = _Output(size), _Output(size)
        # No more of it is ever read.
        self.hidden = _Output(limits.MAX_VIEW_BYTES)
        self.anchor = -1

    def sort(self) -> None:
        tree, rendered, room = self.tree, self.rendered, self.room
        for number in range(tree.count):
            if tree.nodes[number].flags & c.IS_TEXT:
                self._text(tree.nodes + number)
            else:
                self._element(number)
        self._enter_anchor(-1)
        rendered.has_picture |= self.has_picture
        rendered.shown.append(self.shown.since(0, self.shown.size))
        if self.hidden.size:
            rendered.hidden.append(self.hidden.since(0, self.hidden.size))
        passages = self.uncertain.since(0, self.uncertain.size).split(b"\f", limits.MAX_PASSAGES)
        rendered.uncertain += filter(bytes.strip, [*passages, b" ".join(self.visibility.sheet.generated)])
        for tag in range(len(TAG_NAMES)):
            if self.tags_seen[tag]:
                rendered.tags.add(TAG_NAMES[tag])
        steps = self.visibility.declarations.steps
        if steps < 0 and room > 0 and "styles" not in rendered.limits:
            rendered.limits.append("styles")
        # Tags, entities and styles each may use all the room, but together they leave less for the next part.
        rendered.markup = limits.MAX_MARKUP - min(tree.room, self.room, max(0, steps) // STEPS_PER_TAG)

    @cython.cfunc
    def _output(self, seen_by: cython.int) -> _Output:
        return self.shown if seen_by == c.EVERYONE else self.uncertain if seen_by == c.SOME else self.hidden

    @cython.cfunc
    @cython.exceptval(-1)
    def _element(self, number: cython.int) -> cython.int:
        node = self.tree.nodes + number
        style = self.visibility.compute(number)
        seen_by: cython.int = _seen_by(node, style)
        # A picture or a box can be seen whatever the colour and size of its text.
        box_seen_by = _box_seen_by(node, style)
        if style.must & c.BREAKS_LINE and box_seen_by != c.NO_ONE:
            self._separate(box_seen_by, ord(" ") if kind_of(node.tag) & CELL else ord("\n"))
        if seen_by == c.NO_ONE:
            self.hidden.separate(ord(" "))
        self.tags_seen[node.tag] |= seen_by == c.EVERYONE and not node.flags & c.IS_IMPLIED
        if style.picture >= 0 and style.may & c.HAS_PICTURE:
            self._note_picture(style, box_seen_by)
            self._add_link(self.visibility.declarations.pictures[style.picture], box_seen_by)
        if node.tag == IMG or node.tag == IMAGE:
            self._note_picture(style, box_seen_by)
            self.tags_seen[IMG] |= box_seen_by == c.EVERYONE
            # It is shown until the picture is loaded, which many clients do at once.
            self._label(number, c.ALT, max(seen_by, c.SOME * (node.has >> c.SRC & 1)))
        elif node.tag == INPUT and self.room > 0:
            self.room -= 1
            kind = self.tree.value(number, c.TYPE).lower()
            least = c.EVERYONE if kind in BUTTONS else c.NO_ONE if kind in WITHOUT_TEXT else c.SOME
            self._label(number, c.VALUE, max(seen_by, least))
            self._label(number, c.PLACEHOLDER, max(seen_by, least, c.SOME))
            self._label(number, c.ALT, max(seen_by, c.SOME))
        elif node.tag == IFRAME and (found := self.tree.attribute(number, c.SRCDOC)):
            frame: _Output = _Output(found.end - found.start + 16)
            self._write(frame, found.start, found.end)
            self.rendered.frames.append(frame.since(0, frame.size))
        if style.anchor == number and seen_by == c.EVERYONE:
            self._enter_anchor(number)
        elif node.has & LINKING and self._has_room_for_link():
            which: cython.int = 0
            while not (node.has & LINKING) >> which & 1:
                which += 1
            self._add_link(self.tree.value(number, which), box_seen_by if which == c.SRC else seen_by)
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def _has_room_for_link(self) -> cython.bint:
        return len(self.links) + len(self.rendered.uncertain_links) < MAX_LINKS

    @cython.cfunc
    @cython.exceptval(-1)
    def _add_link(self, target: bytes, seen_by: cython.int) -> cython.int:
        if target and seen_by != c.NO_ONE and self._has_room_for_link():
            (self.links if seen_by == c.EVERYONE else self.rendered.uncertain_links).append(Link(target))
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def _note_picture(self, style: cython.pointer[Style], seen_by: cython.int) -> cython.int:
        self.has_picture |= seen_by != c.NO_ONE
        return self._enter_anchor(style.anchor) if seen_by == c.EVERYONE else 0

    @cython.cfunc
    @cython.exceptval(-1)
    def _enter_anchor(self, anchor: cython.int) -> cython.int:
        """What is shown next belongs to this link, or with -1 to none."""
        if anchor == self.anchor:
            return 0
        if (
            self.anchor >= 0
            and self._has_room_for_link()
            and (target := self.tree.value(self.anchor, c.HREF))
        ):
            self.links.append(Link(target, self.shown.since(self.anchor_start, 200)))
        self.anchor, self.anchor_start = anchor, self.shown.size
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def _label(self, number: cython.int, which: cython.int, seen_by: cython.int) -> cython.int:
        if found := self.tree.attribute(number, which):
            output = self._output(seen_by)
            if seen_by == c.SOME:
                self._enter_passage(number, 0)
            output.separate(ord(" "))
            self._write(output, found.start, found.end)
            output.separate(ord(" "))
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def _separate(self, seen_by: cython.int, byte: cython.uchar) -> cython.int:
        self._output(seen_by).separate(byte)
        self.uncertain.separate(ord(" "))
        self.in_mixed_word = False
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def _text(self, node: cython.pointer[Node]) -> cython.int:
        source, parent = self.source, self.tree.nodes + node.parent
        style = self.visibility.styles + node.parent
        start: cython.Py_ssize_t = node.start
        seen_by: cython.int = _seen_by(node, style)
        if start == node.end or self._is_silent(parent, seen_by):
            return 0
        if node.end - start == 1 and source[start] <= ord(" "):
            # A space parts words in any colour and size.
            seen_by = max(
                _box_seen_by(parent, style), c.NO_ONE * (style.font_size[1] == 0 and seen_by != c.SOME)
            )
        output = self._output(seen_by)
        if output.block != style.block:
            is_cell = kind_of(self.tree.nodes[style.block].tag) & CELL
            self._separate(seen_by, ord(" ") if is_cell else ord("\n"))
            output.block = style.block
        if seen_by == c.EVERYONE:
            self._enter_anchor(style.anchor)
            if is_letter(output.last) and is_letter(source[start]):
                self.rendered.disguises.add("split-word")
        elif seen_by == c.SOME:
            self._enter_passage(style.passage, node.condition)
            if not self.in_mixed_word and self.shown.block == style.block:
                self._start_mixed_word()
        if output.is_reversed != (style.must & REVERSING == REVERSING):
            mark: bytes = END_OF_OVERRIDE if output.is_reversed else RIGHT_TO_LEFT_OVERRIDE
            output.write(cython.cast(cython.p_uchar, mark), 0, len(mark))
            output.is_reversed = not output.is_reversed
        written = output.size
        if node.flags & c.IS_RAW:
            output.write(cython.cast(cython.p_uchar, source), start, node.end)
        while start < node.end and not node.flags & c.IS_RAW:
            stop = find(source, ord("<"), start, node.end) if node.flags & c.HAS_TAGS else node.end
            self._write(output, start, stop)
            start = find(source, ord(">"), stop, node.end) + 1
        if seen_by == c.EVERYONE and self.in_mixed_word:
            self._continue_mixed_word(written)
        return 0

    @cython.cfunc
    @cython.exceptval(check=False)
    def _is_silent(self, parent: cython.pointer[Node], seen_by: cython.int) -> cython.bint:
        if seen_by == c.NO_ONE:
            return kind_of(parent.tag) & SILENT != 0
        # Office writes its settings into <xml>, a few elements deep.
        for _ in range(4 if parent.condition else 0):
            if kind_of(parent.tag) & SILENT:
                return True
            parent = self.tree.nodes + max(0, parent.parent)
        return False

    @cython.cfunc
    @cython.exceptval(check=False)
    def _enter_passage(self, passage: cython.int, condition: cython.int) -> cython.void:
        """Texts that different readers see are kept apart, so that one cannot water down the other."""
        is_another = passage != self.passage or condition != self.condition
        if is_another and self.uncertain.size - self.passage_start >= MIN_PASSAGE_BYTES:
            self.uncertain.separate(PASSAGE_END)
            self.passage_start = self.uncertain.size
        self.passage, self.condition = passage, condition

    @cython.cfunc
    @cython.exceptval(check=False)
    def _start_mixed_word(self) -> cython.void:
        shown = self.shown
        start = shown.size
        while start > max(0, shown.size - MAX_WORD_BYTES) and shown.data[start - 1] > ord(" "):
            start -= 1
        self.uncertain.write(shown.data, start, shown.size)
        self.in_mixed_word = True

    @cython.cfunc
    @cython.exceptval(check=False)
    def _continue_mixed_word(self, start: cython.Py_ssize_t) -> cython.void:
        shown, end = self.shown, start
        while end < shown.size and shown.data[end] > ord(" "):
            end += 1
        self.uncertain.write(shown.data, start, end)
        if end < shown.size or start == end:
            self.uncertain.separate(ord(" "))
            self.in_mixed_word = False

    @cython.cfunc
    @cython.exceptval(-1)
    def _write(self, output: _Output, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        data = cython.cast(cython.p_uchar, self.source)
        while (reference := find(self.source, ord("&"), at, end)) < end:
            output.write(data, at, reference)
            at = self._reference(output, reference, end)
        output.write(data, at, end)
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def _reference(
        self, output: _Output, start: cython.Py_ssize_t, end: cython.Py_ssize_t
    ) -> cython.Py_ssize_t:
        source = self.source
        at: cython.Py_ssize_t = start + 1
        end = min(end, start + 64)
        while at < end and (is_letter(source[at]) or is_digit(source[at]) or source[at] == ord("#")):
            at += 1
        if at < end and source[at] == ord(";"):
            at += 1
        self.room -= 1
        if self.room < 0:
            return at
        text: bytes = entity(source[start:at])
        if text == b" " and lower(source[start + 1]) in b"n#":
            # A no-break space does not collapse, and so tells words apart where letters are spaced.
            output.put(ord(" "))
            return at
        if len(text) == 1 and is_letter(text[0]) and output is self.shown:
            self.rendered.disguises.add("escaped-letter")
        output.write(cython.cast(cython.p_uchar, text), 0, len(text))
        return at


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _seen_by(node: cython.pointer[Node], style: cython.pointer[Style]) -> cython.int:
    return max(style.seen_by, c.SOME if node.condition else c.EVERYONE)


@cython.cfunc
@cython.exceptval(check=False)
def _box_seen_by(node: cython.pointer[Node], style: cython.pointer[Style]) -> cython.int:
    hiding: cython.uint = c.INVISIBLE | c.REMOVED | c.DISPLACED
    if style.must & hiding or style.opacity[1] < 0.05:
        return c.NO_ONE
    return c.SOME if style.may & hiding or style.opacity[0] < 0.1 or node.condition else c.EVERYONE


def extract_text(source: bytes, rendered: Rendered, query: int = 0, holds: bool = False) -> list[int]:
    """Add a document to what is rendered. Returns the media queries that hide some of it, as hashes.

    One of those can be passed back, to see the document in the clients where it holds, or where it does not.
    """
    extractor: _Extractor = _Extractor(source, rendered, query, holds)
    extractor.sort()
    switches = extractor.visibility.sheet.switches
    return list(dict.fromkeys(switches)) if switches else switches

# cython: infer_types=True, wraparound=False
"""Parse HTML into nodes, with those repairs of the HTML standard that change which element text is in."""

import re
from typing import TYPE_CHECKING

import cython
from cython.cimports.libc.stdlib import free, malloc
from cython.cimports.spamodds.mail.ascii import is_letter, lower
from cython.cimports.spamodds.mail.html import structs as c
from cython.cimports.spamodds.mail.html.structs import Attribute, Node
from cython.cimports.spamodds.mail.scan import Names, find

from spamodds.mail.html import elements
from spamodds.mail.html.entities import unescaped

BLOCK = cython.declare(cython.int, elements.BLOCK)
VOID = cython.declare(cython.int, elements.VOID)
RAW = cython.declare(cython.int, elements.RAW)
SELF_ENDING = cython.declare(cython.int, elements.SELF_ENDING)
SCOPE = cython.declare(cython.int, elements.SCOPE)
LIST = cython.declare(cython.int, elements.LIST)
FORMATTING = cython.declare(cython.int, elements.FORMATTING)
HEADING = cython.declare(cython.int, elements.HEADING)
TABLE = cython.declare(cython.int, elements.TABLE)
ROW_GROUP = cython.declare(cython.int, elements.ROW_GROUP)
ROW = cython.declare(cython.int, elements.ROW)
CELL = cython.declare(cython.int, elements.CELL)
FOREIGN = cython.declare(cython.int, elements.FOREIGN)

HTML = cython.declare(cython.int, elements.number(b"html"))
BODY = cython.declare(cython.int, elements.number(b"body"))
BR = cython.declare(cython.int, elements.number(b"br"))
P = cython.declare(cython.int, elements.number(b"p"))
PLAINTEXT = cython.declare(cython.int, elements.number(b"plaintext"))
TBODY = cython.declare(cython.int, elements.number(b"tbody"))
TEXTAREA = cython.declare(cython.int, elements.number(b"textarea"))
TR = cython.declare(cython.int, elements.number(b"tr"))

TAGS = cython.declare(Names, Names(elements.ELEMENTS))
KINDS = cython.declare("int[256]", [*elements.ELEMENTS.values(), *[0] * (256 - len(elements.ELEMENTS))])
ATTRIBUTES = cython.declare(Names, Names(elements.ATTRIBUTES))
assert len(elements.ATTRIBUTES) == c.ATTRIBUTE_COUNT <= 32, "a node has one bit for each attribute"

# As in Chromium, a deeper element becomes a sibling.
MAX_DEPTH = cython.declare(cython.int, 512)
MAX_REOPENED = cython.declare(cython.int, 16)
# The most nodes that one tag and the text before it can add.
NODES_PER_TAG = cython.declare(cython.int, 3 * MAX_REOPENED + 8)
MAX_VALUE_BYTES = cython.declare(cython.int, 4096)
TAG_THAT_MAY_HIDE = re.compile(rb"<(?!/|(?:[bipu]|br|div|span)>)")
STYLE_TAG = re.compile(rb"<style", re.I)


def name_hash(text: bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.ulonglong:
    state: cython.ulonglong = 1
    for at in range(start, end):
        state = c.hashed(state, lower(text[at]))
    return state


def kind_of(tag: cython.int) -> cython.int:
    kind: cython.int = KINDS[tag & 255]
    return kind


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _ends_name(byte: cython.uchar) -> cython.bint:
    return byte <= ord(" ") or byte == ord("/") or byte == ord(">")


class Tree:
    """Node 0 is <html> and node 1 is <body>. `room` is how many more tags may be read."""

    if TYPE_CHECKING:
        # Declared in tree.pxd.
        nodes: cython.pointer[Node]
        attributes: cython.pointer[Attribute]
        count: int
        attribute_count: int
        has_unread_styles: bool

    def __init__(self, source: bytes, room: cython.Py_ssize_t, may_be_outlook: cython.bint) -> None:
        self.source, self.room, self.may_be_outlook = source, room, may_be_outlook
        self.capacity = min(len(source), 3 * max(0, room)) + 4 * NODES_PER_TAG
        self.nodes = cython.cast(cython.pointer[Node], malloc(self.capacity * cython.sizeof(Node)))
        # Each takes at least three bytes of the source.
        size = (len(source) // 3 + 1) * cython.sizeof(Attribute)
        self.attributes = cython.cast(cython.pointer[Attribute], malloc(size))
        if not self.nodes or not self.attributes:
            raise MemoryError
        _Parser(self).read(0, len(source))

    def __dealloc__(self) -> None:
        free(self.nodes)
        free(self.attributes)

    def attribute(self, node: cython.int, which: cython.int) -> cython.pointer[Attribute]:
        if not self.nodes[node].has >> which & 1:
            return cython.NULL
        at: cython.int = self.nodes[node].first_attribute
        while self.attributes[at].which != which:
            at = self.attributes[at].next
        return self.attributes + at

    def value(self, node: cython.int, which: cython.int) -> bytes:
        found = self.attribute(node, which)
        if not found:
            return b""
        end: cython.Py_ssize_t = min(found.end, found.start + MAX_VALUE_BYTES)
        text = self.source[found.start : end]
        return unescaped(text) if find(self.source, ord("&"), found.start, end) < end else text


@cython.final
@cython.cclass
class _Parser:
    tree: Tree
    source: bytes
    nodes: cython.pointer[Node]
    # The open elements, and how many of each tag there are among them.
    stack = cython.declare("int[512]")
    depth: cython.int
    open_tags = cython.declare("int[256]")
    # Nothing closes the open elements under this depth.
    floor: cython.int
    # Formatting elements that wait to be opened again, innermost first.
    waiting = cython.declare("int[16]")
    waiting_count: cython.int
    foreign_depth: cython.int
    in_comment: cython.bint
    # Inside <![if ...]>, which every client but Outlook takes for a mere comment.
    in_condition: cython.bint
    conditions: cython.int
    # The tag being read.
    tag: Node
    closes_itself: cython.bint

    def __init__(self, tree: Tree) -> None:
        self.tree, self.source, self.nodes = tree, tree.source, tree.nodes
        self._push(self._implied(HTML, -1))
        self._push(self._implied(BODY, 0))
        self.floor = self.depth

    @cython.cfunc
    @cython.exceptval(-1)
    def read(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        source, tree = self.source, self.tree
        while at < end:
            stop = find(source, ord("<"), at, end)
            while stop < end and not self._opens_markup(stop + 1, end):
                stop = find(source, ord("<"), stop + 1, end)
            tree.room -= stop < end
            if tree.room < 0 or tree.count + 2 * NODES_PER_TAG > tree.capacity:
                return self._give_up(at, end)
            if at < stop:
                self._text(at, stop, 0)
            at = self._markup(stop, end) if stop < end else end
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def _give_up(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        self.tree.room = min(self.tree.room, -1)
        if not self.in_comment:
            self.in_condition |= bool(TAG_THAT_MAY_HIDE.search(self.source, start, end))
            self.tree.has_unread_styles = bool(STYLE_TAG.search(self.source, start, end))
        self._add_text(start, end, c.HAS_TAGS, 1)
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def _opens_markup(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.bint:
        return at < end and (is_letter(self.source[at]) or self.source[at] in b"/!?")

    @cython.cfunc
    @cython.exceptval(-1)
    def _markup(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        source = self.source
        closing: cython.bint = source[start + 1] == ord("/")
        at: cython.Py_ssize_t = start + 1 + closing
        if at < end and is_letter(source[at]):
            at = self._read_tag(at, end)
            if closing:
                self._close()
                return at
            return self._open(at, end)
        if self._stands_at(start, end, b"<!--"):
            return self._comment(start, end)
        if self.tree.may_be_outlook and not self.in_comment and self._stands_at(start, end, b"<!["):
            self.in_condition = self._stands_at(start, end, b"<![if")
            self.conditions += 1
        return self._after(ord(">"), start, end)

    @cython.cfunc
    @cython.exceptval(-1)
    def _stands_at(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t, text: bytes) -> cython.bint:
        size: cython.Py_ssize_t = 0
        while size < len(text) and at + size < end and lower(self.source[at + size]) == text[size]:
            size += 1
        return size == len(text)

    @cython.cfunc
    @cython.exceptval(check=False)
    def _after(self, byte: cython.int, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        return min(find(self.source, byte, at, end) + 1, end)

    @cython.cfunc
    @cython.exceptval(-1)
    def _comment(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        source = self.source
        at: cython.Py_ssize_t = start + 2
        while at < end:
            at = self._after(ord(">"), at, end)
            dash: cython.Py_ssize_t = at - 2 - (source[at - 2] == ord("!"))
            if source[dash] == ord("-") and source[dash - 1] == ord("-"):
                break
        if self.in_comment or not self.tree.may_be_outlook:
            return at
        self.conditions += 1
        ends_condition = at - start >= 16 and self._stands_at(at - 12, at, b"<![endif]-->")
        if not self._stands_at(start, at, b"<!--[if"):
            self.in_condition &= not ends_condition
        elif ends_condition or at - start > 100:
            self._read_for_outlook(self._after(ord(">"), start, at), at)
        else:
            self.in_condition = True
        return at

    @cython.cfunc
    @cython.exceptval(-1)
    def _read_for_outlook(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        """The inside of a conditional comment. Its tags do not reach the elements around it."""
        floor = self.floor
        self.floor, self.in_comment = self.depth, True
        self.read(start, end)
        while self.depth > self.floor:
            self._pop()
        self.floor, self.in_comment = floor, False
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def _read_tag(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        source, at = self.source, start
        while at < end and not _ends_name(source[at]):
            at += 1
        self.tag = _blank(max(0, TAGS.index(source, start, at)), 0)
        self.tag.name = name_hash(source, start, at)
        while at < end and source[at] != ord(">"):
            at = at + 1 if _ends_name(source[at]) else self._read_attribute(at, end)
        self.closes_itself = source[at - 1] == ord("/")
        return min(at + 1, end)

    @cython.cfunc
    @cython.exceptval(-1)
    def _read_attribute(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        source, tree = self.source, self.tree
        at: cython.Py_ssize_t = start + 1
        while at < end and not _ends_name(source[at]) and source[at] != ord("="):
            at += 1
        which = ATTRIBUTES.index(source, start, at)
        self.tag.attribute_names |= cython.cast(cython.ulonglong, 1) << name_hash(source, start, at) % 61
        while at < end and source[at] <= ord(" "):
            at += 1
        start = stop = at
        if at < end and source[at] == ord("="):
            at += 1
            while at < end and source[at] <= ord(" "):
                at += 1
            if at < end and source[at] in b"\"'":
                start = at + 1
                stop = find(source, source[at], start, end)
                at = min(stop + 1, end)
            else:
                start = at
                while at < end and source[at] > ord(" ") and source[at] != ord(">"):
                    at += 1
                stop = at
        if which >= 0 and not self.tag.has >> which & 1:
            tree.attributes[tree.attribute_count] = Attribute(which, start, stop, self.tag.first_attribute)
            self.tag.first_attribute = tree.attribute_count
            self.tag.has |= 1 << which
            tree.attribute_count += 1
        return at

    @cython.cfunc
    @cython.exceptval(-1)
    def _open(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Add the element of the tag just read, and return where reading goes on."""
        tag: cython.int = self.tag.tag
        kind = kind_of(tag)
        if tag in (HTML, BODY):
            self._merge_into(1 if tag == BODY else 0)
            return at
        if kind & (ROW_GROUP | ROW | CELL):
            if self._prepare_table(kind):
                self._push(self._add(self.tag, self._top()))
            return at
        self._close_implicitly(tag, kind)
        if not kind & (BLOCK | RAW):
            self._reopen()
        node = self._add(self.tag, self._parent())
        if kind & RAW and not self.foreign_depth:
            stop = end if tag == PLAINTEXT else self._end_tag(at, end)
            self._add_text(at, stop, c.IS_RAW * (tag != TEXTAREA), node)
            return self._after(ord(">"), stop, end)
        if not kind & VOID and not (self.closes_itself and (self.foreign_depth or kind & FOREIGN)):
            self._push(node)
        return at

    @cython.cfunc
    @cython.exceptval(-1)
    def _end_tag(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        source = self.source
        size: cython.Py_ssize_t = len(TAGS.names[self.tag.tag]) + 2
        while (at := find(source, ord("<"), at, end)) + size < end:
            is_end = source[at + 1] == ord("/") and _ends_name(source[at + size])
            if is_end and TAGS.index(source, at + 2, at + size) == self.tag.tag:
                return at
            at += 1
        return end

    @cython.cfunc
    @cython.exceptval(check=False)
    def _merge_into(self, number: cython.int) -> cython.void:
        """A further <html> or <body> only adds the attributes that the first one lacks."""
        node, attributes = self.nodes + number, self.tree.attributes
        if self.in_comment:
            return
        node.flags = 0
        node.attribute_names |= self.tag.attribute_names
        at: cython.int = self.tag.first_attribute
        while at >= 0:
            following: cython.int = attributes[at].next
            if not node.has >> attributes[at].which & 1:
                node.has |= 1 << attributes[at].which
                attributes[at].next, node.first_attribute = node.first_attribute, at
            at = following

    @cython.cfunc
    @cython.exceptval(check=False)
    def _close_implicitly(self, tag: cython.int, kind: cython.int) -> cython.void:
        if self.foreign_depth and kind & (BLOCK | FORMATTING):
            self._pop_to(self._level_of(FOREIGN, 0))
        if kind & TABLE and self._kind_at(self.depth - 1) & (TABLE | ROW_GROUP | ROW):
            self._pop_to(self._level_of(TABLE, 0))
        if kind & SELF_ENDING:
            self._close_named(tag, SCOPE | LIST)
        if kind & BLOCK and not kind & VOID:
            self._pop_to(self._level_of_tag(P, SCOPE))
        if kind & HEADING and self._kind_at(self.depth - 1) & HEADING:
            self._pop_to(self.depth - 1)

    @cython.cfunc
    @cython.exceptval(check=False)
    def _prepare_table(self, kind: cython.int) -> cython.bint:
        """Close or supply what must stand between a table and this part of it. False outside a table."""
        table = self._level_of(TABLE, 0)
        if table < 0:
            return False
        level: cython.int = table + 1
        if not kind & ROW_GROUP:
            level = self._ensure(level, ROW_GROUP, TBODY)
        if kind & CELL:
            level = self._ensure(level, ROW, TR)
        self._pop_to(level)
        self.waiting_count = 0
        return True

    @cython.cfunc
    @cython.exceptval(check=False)
    def _ensure(self, level: cython.int, kind: cython.int, tag: cython.int) -> cython.int:
        if level >= self.depth or not self._kind_at(level) & kind:
            self._pop_to(level)
            self._push(self._implied(tag, self._top()))
        return level + 1

    @cython.cfunc
    @cython.exceptval(check=False)
    def _close(self) -> cython.void:
        tag: cython.int = self.tag.tag
        kind = kind_of(tag)
        if tag == BR or (tag == P and self._level_of_tag(P, SCOPE) < 0):
            self._implied(tag, self._parent())
        elif kind & HEADING:
            self._pop_to(self._level_of(HEADING, SCOPE))
        elif kind & (TABLE | ROW_GROUP | ROW | CELL):
            self._close_named(tag, TABLE)
        else:
            self._close_named(tag, SCOPE if kind & (BLOCK | SCOPE | FORMATTING) else SCOPE | BLOCK)

    @cython.cfunc
    @cython.exceptval(check=False)
    def _close_named(self, tag: cython.int, barrier: cython.int) -> cython.void:
        kind = kind_of(tag)
        if kind & FORMATTING and self._stop_waiting(tag):
            return
        level = self._level_of_tag(tag, barrier)
        if level < 0:
            return
        # The end of a formatting element leaves the blocks inside it open.
        blocks = cython.declare("int[16]")
        count: cython.int = 0
        for inner in range(level + 1, self.depth if kind & FORMATTING else 0):
            if self._kind_at(inner) & BLOCK and count < MAX_REOPENED:
                blocks[count] = self.stack[inner]
                count += 1
        self._pop_to(level + 1)
        self._pop()
        if kind & (SCOPE | ROW_GROUP | ROW):
            self.waiting_count = 0
        for inner in range(count):
            self._push(self._add(self.nodes[blocks[inner]], self._parent()))

    @cython.cfunc
    @cython.exceptval(check=False)
    def _stop_waiting(self, tag: cython.int) -> cython.bint:
        found: cython.bint = False
        for at in range(self.waiting_count):
            if found:
                self.waiting[at - 1] = self.waiting[at]
            else:
                found = self.nodes[self.waiting[at]].tag == tag
        self.waiting_count -= found
        return found

    @cython.cfunc
    @cython.exceptval(check=False)
    def _reopen(self) -> cython.void:
        while self.waiting_count and not self.in_comment:
            self.waiting_count -= 1
            self._push(self._add(self.nodes[self.waiting[self.waiting_count]], self._parent()))

    @cython.cfunc
    @cython.exceptval(check=False)
    def _level_of(self, kind: cython.int, barrier: cython.int) -> cython.int:
        """The depth of the innermost open element of a kind, or -1 if a barrier is nearer."""
        level: cython.int = self.depth - 1
        while level >= self.floor and not self._kind_at(level) & (kind | barrier):
            level -= 1
        return level if level >= self.floor and self._kind_at(level) & kind else -1

    @cython.cfunc
    @cython.exceptval(check=False)
    def _level_of_tag(self, tag: cython.int, barrier: cython.int) -> cython.int:
        level: cython.int = self.depth - 1 if self.open_tags[tag] else 0
        while level >= self.floor:
            node = self.nodes + self.stack[level]
            if node.tag == tag and (tag or node.name == self.tag.name):
                return level
            if kind_of(node.tag) & barrier:
                break
            level -= 1
        return -1

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _kind_at(self, level: cython.int) -> cython.int:
        return kind_of(self.nodes[self.stack[level]].tag)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _top(self) -> cython.int:
        node: cython.int = self.stack[self.depth - 1]
        return node

    @cython.cfunc
    @cython.exceptval(check=False)
    def _parent(self) -> cython.int:
        """What a table holds outside its cells belongs to the element around the table."""
        node = self._top()
        while kind_of(self.nodes[node].tag) & (TABLE | ROW_GROUP | ROW):
            node = self.nodes[node].parent
        return node

    @cython.cfunc
    @cython.exceptval(check=False)
    def _push(self, node: cython.int) -> cython.void:
        if self.depth == MAX_DEPTH:
            self._pop()
        self.stack[self.depth] = node
        self.open_tags[self.nodes[node].tag] += 1
        self.foreign_depth += self._kind_at(self.depth) & FOREIGN != 0
        self.depth += 1

    @cython.cfunc
    @cython.exceptval(check=False)
    def _pop(self) -> cython.void:
        self.depth -= 1
        self.open_tags[self.nodes[self.stack[self.depth]].tag] -= 1
        self.foreign_depth -= self._kind_at(self.depth) & FOREIGN != 0

    @cython.cfunc
    @cython.exceptval(check=False)
    def _pop_to(self, level: cython.int) -> cython.void:
        """Close the element at this depth and all inside it."""
        while self.depth > level >= self.floor:
            self._pop()
            kind = self._kind_at(self.depth)
            if kind & FORMATTING and self.waiting_count < MAX_REOPENED and not self.in_comment:
                self.waiting[self.waiting_count] = self.stack[self.depth]
                self.waiting_count += 1

    @cython.cfunc
    @cython.exceptval(-1)
    def _text(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t, flags: cython.int) -> cython.int:
        source, at = self.source, start
        while at < end and source[at] <= ord(" "):
            at += 1
        if at < end:
            self._reopen()
        elif self.in_comment or self._kind_at(self.depth - 1) & (TABLE | ROW_GROUP | ROW):
            return 0
        self._add_text(max(start, at - 1), end, flags, self._parent())
        return 0

    @cython.cfunc
    @cython.exceptval(check=False)
    def _add_text(
        self, start: cython.Py_ssize_t, end: cython.Py_ssize_t, flags: cython.int, parent: cython.int
    ) -> cython.void:
        node = _blank(0, flags | c.IS_TEXT)
        node.start, node.end = start, end
        self._add(node, parent)

    @cython.cfunc
    @cython.exceptval(check=False)
    def _implied(self, tag: cython.int, parent: cython.int) -> cython.int:
        node = _blank(tag, c.IS_IMPLIED)
        name: bytes = TAGS.names[tag]
        node.name = name_hash(name, 0, len(name))
        return self._add(node, parent)

    @cython.cfunc
    @cython.exceptval(check=False)
    def _add(self, node: Node, parent: cython.int) -> cython.int:
        number: cython.int = self.tree.count
        node.parent, node.last_child = parent, -1
        node.condition = 1 + self.conditions if self.in_comment or self.in_condition else 0
        if parent >= 0 and not node.flags & c.IS_TEXT:
            node.previous = self.nodes[parent].last_child
            if not self.in_comment:
                self.nodes[parent].last_child = number
        self.nodes[number] = node
        self.tree.count += 1
        return number


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _blank(tag: cython.int, flags: cython.int) -> Node:
    return Node(tag, flags, 0, -1, -1, -1, 0, 0, -1, 0, 0, 0)

# cython: infer_types=True, wraparound=False, cdivision=True
"""Who sees an element's text: the cascade, inheritance, and the verdict."""

from typing import TYPE_CHECKING

import cython
from cython.cimports.libc.stdlib import free, malloc
from cython.cimports.spamodds.mail.ascii import is_digit
from cython.cimports.spamodds.mail.html import structs as c
from cython.cimports.spamodds.mail.html.declarations import Declarations
from cython.cimports.spamodds.mail.html.sheet import StyleSheet
from cython.cimports.spamodds.mail.html.structs import Block, Declaration, Style
from cython.cimports.spamodds.mail.html.tree import Tree, kind_of

from spamodds.mail.html import elements

BLOCK = cython.declare(cython.int, elements.BLOCK)
CONTROL = cython.declare(cython.int, elements.CONTROL)
DISPUTED = cython.declare(cython.int, elements.DISPUTED)
UNDISPLAYED = cython.declare(cython.int, elements.UNDISPLAYED)
TABULAR = cython.declare(cython.int, elements.TABLE | elements.ROW_GROUP | elements.ROW | elements.CELL)

A = cython.declare(cython.int, elements.number(b"a"))
BDO = cython.declare(cython.int, elements.number(b"bdo"))
BODY = cython.declare(cython.int, elements.number(b"body"))
DETAILS = cython.declare(cython.int, elements.number(b"details"))
DIALOG = cython.declare(cython.int, elements.number(b"dialog"))
FONT = cython.declare(cython.int, elements.number(b"font"))
OBJECT = cython.declare(cython.int, elements.number(b"object"))
SMALL = cython.declare(cython.int, elements.number(b"small"))
STYLE = cython.declare(cython.int, elements.number(b"style"))
SUB = cython.declare(cython.int, elements.number(b"sub"))
SUP = cython.declare(cython.int, elements.number(b"sup"))
TABLE = cython.declare(cython.int, elements.number(b"table"))

BLACK = cython.declare(cython.longlong, 0xFF000000)
WHITE = cython.declare(cython.longlong, 0xFFFFFFFF)
LINK_BLUE = cython.declare(cython.longlong, 0xFF0000EE)
# Font sizes in pixels, and contrast as the sum of the differences in red, green and blue.
NORMAL_SIZE = cython.declare(cython.float, 16)
UNSEEN_SIZE = cython.declare(cython.float, 2)
READABLE_SIZE = cython.declare(cython.float, 6)
UNSEEN_CONTRAST = cython.declare(cython.float, 32)
READABLE_CONTRAST = cython.declare(cython.float, 80)

INHERITED = cython.declare(
    cython.uint,
    c.INVISIBLE | c.RIGHT_TO_LEFT | c.OVERRIDES_DIRECTION | c.BACKDROP | c.REMOVED | c.DISPLACED,
)
NO_SIZE = cython.declare(cython.uint, c.NO_HEIGHT | c.NO_MAX_HEIGHT | c.NO_WIDTH | c.NO_MAX_WIDTH)
HIDING = cython.declare(cython.uint, c.INVISIBLE | c.REMOVED | c.DISPLACED)


class Visibility:
    """The styles of one document's elements. Each must be computed after that of its parent."""

    if TYPE_CHECKING:
        # Declared in visibility.pxd.
        styles: cython.pointer[Style]
        _page: Style

    def __init__(
        self, tree: Tree, steps: cython.Py_ssize_t, query: cython.ulonglong, holds: cython.bint
    ) -> None:
        self._tree = tree
        self.declarations = Declarations(tree.source, steps)
        self.sheet = StyleSheet(tree, self.declarations, query, holds)
        self.styles = cython.cast(cython.pointer[Style], malloc(tree.count * cython.sizeof(Style)))
        if not self.styles:
            raise MemoryError
        page = cython.address(self._page)
        for side in range(2):
            page.font_size[side], page.opacity[side], page.background[side] = NORMAL_SIZE, 1, WHITE
        # In dark mode, text without a colour of its own is not black.
        page.colour[0], page.colour[1], page.anchor = BLACK, c.CONTRASTING, -1
        self._read_style_sheets()

    def __dealloc__(self) -> None:
        free(self.styles)

    def compute(self, node: cython.int) -> cython.pointer[Style]:
        tree, declarations, sheet = self._tree, self.declarations, self.sheet
        parent = self.styles + tree.nodes[node].parent if node else cython.address(self._page)
        style = self.styles + node
        style[0] = parent[0]
        style.may, style.must, style.picture = parent.may & INHERITED, parent.must & INHERITED, -1
        for side in range(2):
            style.opacity[side], style.background[side] = 1, 0
        self._set_defaults(node, style)

        matches = sheet.match(node)
        attributes = self._read_attributes(node)
        inline = Block(attributes.end, attributes.end, c.ALWAYS)
        if found := tree.attribute(node, c.STYLE):
            inline = declarations.read(tree.source, found.start, found.end, True)
        self._apply(attributes, False, style, parent)
        for important in range(2):
            for at in range(matches):
                self._apply(sheet.matches[at], important == 1, style, parent)
            self._apply(inline, important == 1, style, parent)
        # The rules' declarations are kept, and the element's own are dropped.
        declarations.count = attributes.start
        if style.may & c.NOT_IN_OUTLOOK and tree.may_be_outlook:
            style.may |= c.DOUBTFUL
        if declarations.steps < 0 or tree.has_unread_styles:
            style.may |= c.DOUBTFUL | c.ANIMATED

        _settle_colours(style, parent)
        _settle_facts(style, kind_of(tree.nodes[node].tag) & TABULAR)
        style.seen_by = _seen_by(style)
        if style.seen_by != parent.seen_by or style.may & (c.NO_DISPLAY | c.DOUBTFUL | c.CLIPS):
            style.passage = node
        if style.must & c.BREAKS_LINE:
            style.block = node
        return style

    def _read_style_sheets(self) -> cython.int:
        tree = self._tree
        nodes = tree.nodes
        for number in range(2, tree.count - 1):
            text = nodes + number + 1
            if nodes[number].tag != STYLE or text.parent != number or not text.flags & c.IS_TEXT:
                continue
            is_plain: cython.bint = not nodes[number].condition
            around: cython.int = nodes[number].parent
            while around > 1 and is_plain and self.declarations.steps >= 0:
                self.declarations.steps -= 4
                is_plain, around = not kind_of(nodes[around].tag) & DISPUTED, nodes[around].parent
            if nodes[number].has >> c.TYPE & 1 and tree.value(number, c.TYPE).lower() not in (
                b"",
                b"text/css",
            ):
                is_plain = False
            when = c.ALWAYS if is_plain else c.SOMETIMES
            media = tree.attribute(number, c.MEDIA)
            if media and tree.value(number, c.MEDIA).lower().strip() not in (b"", b"all", b"screen"):
                when = self.sheet.condition(media.start, media.end)
            self.sheet.add(text.start, text.end, when)
        return 0

    def _set_defaults(self, node: cython.int, style: cython.pointer[Style]) -> cython.int:
        """What a browser's own style sheet says."""
        tree = self._tree
        tag: cython.int = tree.nodes[node].tag
        has: cython.uint = tree.nodes[node].has
        kind = kind_of(tag)
        facts: cython.uint = c.BREAKS_LINE | c.BOXED if kind & BLOCK else 0
        is_open: cython.uint = has >> c.OPEN & 1
        if kind & UNDISPLAYED or has & (1 << c.HIDDEN | 1 << c.POPOVER) or (tag == DIALOG and not is_open):
            facts |= c.NO_DISPLAY
        style.may, style.must = style.may | facts, style.must | facts
        if kind & DISPUTED or (tag == DETAILS and not is_open):
            style.may |= c.DOUBTFUL
        elif tag == OBJECT and tree.nodes[node].attribute_names:
            # Its text is only a fallback for what its attributes name.
            style.may |= c.DOUBTFUL
        if tag == A and has >> c.HREF & 1:
            style.colour[0] = style.colour[1] = LINK_BLUE
            style.anchor = node
        elif tag == TABLE:
            # In quirks mode a table inherits neither its font size nor its colour.
            style.font_size[1], style.colour[1] = max(style.font_size[1], NORMAL_SIZE), c.CONTRASTING
        elif kind & CONTROL or (tag == FONT and self._has_size(node)):
            for side in range(2):
                style.font_size[side] = NORMAL_SIZE
                if kind & CONTROL:
                    style.colour[side], style.background[side] = BLACK, WHITE
        elif tag in (SMALL, SUB, SUP):
            style.font_size[0] /= 1.2
        if has >> c.DIR & 1:
            found = tree.attribute(node, c.DIR)
            style.must &= ~c.RIGHT_TO_LEFT
            if found.end - found.start == 3 and tree.source[found.start] in b"rR":
                style.must |= c.RIGHT_TO_LEFT
        if tag == BDO:
            style.must |= c.OVERRIDES_DIRECTION
        elif kind & BLOCK or has >> c.DIR & 1:
            style.must &= ~c.OVERRIDES_DIRECTION
        return 0

    def _has_size(self, node: cython.int) -> cython.bint:
        """Browsers ignore a size that is no number."""
        found = self._tree.attribute(node, c.SIZE)
        if not found or found.start == found.end:
            return False
        at: cython.Py_ssize_t = found.start + (self._tree.source[found.start] in b"+-")
        return at < found.end and is_digit(self._tree.source[at])

    def _read_attributes(self, node: cython.int) -> Block:
        """Those that stand for styles, each on the elements that obey it."""
        tree, declarations = self._tree, self.declarations
        tag: cython.int = tree.nodes[node].tag
        start = declarations.count
        if tag == FONT:
            self._read_colour(node, c.COLOR, c.SETS_COLOUR)
        elif tag == A and tree.nodes[node].has >> c.HREF & 1:
            self._read_colour(1, c.LINK, c.SETS_COLOUR)
        elif tag == BODY or kind_of(tag) & TABULAR:
            self._read_colour(node, c.BGCOLOR, c.SETS_BACKGROUND)
            if tag == BODY:
                self._read_colour(node, c.TEXT, c.SETS_COLOUR)
            if tree.nodes[node].has >> c.BACKGROUND & 1 and declarations.steps >= 0:
                declarations.steps -= 1000
                if address := tree.value(node, c.BACKGROUND):
                    declarations.add_picture(address)
        return Block(start, declarations.count, c.ALWAYS)

    def _read_colour(self, node: cython.int, which: cython.int, sets: cython.int) -> cython.int:
        found = self._tree.attribute(node, which)
        return self.declarations.read_colour(sets, self._tree.source, found.start, found.end) if found else 0

    def _apply(
        self,
        block: Block,
        important: cython.bint,
        style: cython.pointer[Style],
        parent: cython.pointer[Style],
    ) -> cython.void:
        for at in range(block.start, block.end):
            item = self.declarations.items + at
            if item.important != important:
                continue
            when: cython.int = max(block.when, item.when)
            if item.sets == c.SETS_FACTS and when == c.ALWAYS:
                style.may = style.may & ~item.facts | item.may
                style.must = style.must & ~item.facts | item.must
            elif item.sets == c.SETS_FACTS:
                style.may |= item.may
                # Words stay apart if any client keeps them apart.
                style.must &= ~item.facts | item.must | c.BREAKS_LINE
            elif item.sets == c.SETS_COLOUR or item.sets == c.SETS_BACKGROUND:
                _set_colour(item, when, style, parent)
            elif item.sets == c.SETS_OPACITY:
                _set_range(style.opacity, item.number, item.number, when)
            elif item.sets == c.SETS_PIXELS:
                _set_range(style.font_size, item.number, item.number, when)
            elif item.sets == c.SETS_PICTURE:
                style.picture = cython.cast(cython.int, item.number)
            else:
                base = self.styles if item.sets == c.SETS_ROOT_EMS and style != self.styles else parent
                most: cython.double = item.number * base.font_size[1]
                if most and base.font_size[1] > UNSEEN_SIZE:
                    # Browsers can raise a relative size to their smallest font.
                    most = max(most, READABLE_SIZE)
                _set_range(style.font_size, item.number * base.font_size[0], most, when)


@cython.cfunc
@cython.exceptval(check=False)
def _set_range(
    bounds: cython.p_float, least: cython.double, most: cython.double, when: cython.int
) -> cython.void:
    bounds[0] = min(1e6, least if when == c.ALWAYS else min(bounds[0], least))
    bounds[1] = min(1e6, most if when == c.ALWAYS else max(bounds[1], most))


@cython.cfunc
@cython.exceptval(check=False)
def _set_colour(
    item: cython.pointer[Declaration],
    when: cython.int,
    style: cython.pointer[Style],
    parent: cython.pointer[Style],
) -> cython.void:
    is_text: cython.bint = item.sets == c.SETS_COLOUR
    side: cython.int
    for side in range(0 if when == c.ALWAYS else 1, 2):
        colour: cython.longlong = item.colour
        if colour == c.INHERITED_COLOUR or (is_text and colour == c.CURRENT_COLOUR):
            colour = parent.colour[side] if is_text else 0
        elif colour == c.INITIAL_COLOUR:
            colour = BLACK if is_text else 0
        elif when == c.IN_DARK_MODE and colour:
            # The client darkens the other colours too, and we do not know how.
            colour = c.CONTRASTING
        if not is_text:
            style.background[side] = colour
        elif when == c.ALWAYS or style.colour[1] == style.colour[0] or not _blends_in(style, parent):
            # Of several conditional colours, one that hides the text is kept.
            style.colour[side] = colour


@cython.cfunc
@cython.exceptval(check=False)
def _blends_in(style: cython.pointer[Style], parent: cython.pointer[Style]) -> cython.bint:
    return _contrast(style.colour[1], _over(style.background[1], parent.background[1])) < READABLE_CONTRAST


@cython.cfunc
@cython.exceptval(check=False)
def _settle_colours(style: cython.pointer[Style], parent: cython.pointer[Style]) -> cython.void:
    if style.background[0] >= BLACK:
        style.may &= ~c.BACKDROP | (style.may & ~parent.may)
    if style.may & (c.HAS_PICTURE | c.POSITIONED):
        style.may |= c.BACKDROP
    for side in range(2):
        own: cython.longlong = style.background[side]
        # Text that overflows a box without a size is not on that box's background.
        if side and style.must & (c.NO_HEIGHT | c.NO_MAX_HEIGHT) and not style.may & c.PADDED:
            own = 0
        style.background[side] = _over(
            style.colour[side] if own == c.CURRENT_COLOUR else own, parent.background[side]
        )
        style.opacity[side] *= parent.opacity[side]


@cython.cfunc
@cython.exceptval(check=False)
def _settle_facts(style: cython.pointer[Style], is_tabular: cython.int) -> cython.void:
    may: cython.uint = style.may
    must: cython.uint = style.must
    if may & (c.POSITIONED | c.DOUBTFUL):
        must &= ~c.DISPLACED
    if may & c.CLIPS and may & (NO_SIZE | c.CRAMPED):
        may |= c.DISPLACED
        # A table grows to fit its text.
        if must & c.CLIPS and must & NO_SIZE and must & c.BOXED and not may & c.PADDED and not is_tabular:
            must |= c.DISPLACED
    if may & c.POSITIONED and may & (c.FAR_LEFT | c.FAR_UP):
        may |= c.DISPLACED
        if must & c.POSITIONED and must & (c.FAR_LEFT | c.FAR_UP) and not style.must & c.DISPLACED:
            must |= c.DISPLACED
    if may & (c.NO_DISPLAY | c.DOUBTFUL | c.ANIMATED):
        may |= c.REMOVED
    if may & c.ANIMATED:
        must &= ~HIDING | c.REMOVED
        may |= c.BACKDROP
        style.opacity[1], style.font_size[1] = 1, NORMAL_SIZE
    elif must & c.NO_DISPLAY:
        must |= c.REMOVED
    style.may, style.must = may, must


@cython.cfunc
@cython.exceptval(check=False)
def _seen_by(style: cython.pointer[Style]) -> cython.int:
    first = _contrast(style.colour[0], style.background[0])
    second = _contrast(style.colour[1], style.background[1])
    most: cython.double = 3 * 255 if style.may & c.BACKDROP else max(first, second)
    if style.must & HIDING or style.font_size[1] <= UNSEEN_SIZE or most * style.opacity[1] < UNSEEN_CONTRAST:
        return c.NO_ONE
    is_faint: cython.bint = min(first, second) * style.opacity[0] < READABLE_CONTRAST
    return c.SOME if style.may & HIDING or style.font_size[0] < READABLE_SIZE or is_faint else c.EVERYONE


@cython.cfunc
@cython.exceptval(check=False)
def _over(top: cython.longlong, bottom: cython.longlong) -> cython.longlong:
    """The colour that results from painting one on another."""
    if top < 0 or top >= BLACK:
        return top
    if top == 0 or bottom < 0:
        return bottom
    mixed: cython.longlong = BLACK
    shift: cython.int
    for shift in range(0, 24, 8):
        mixed |= (
            (top >> shift & 255) * (top >> 24) + (bottom >> shift & 255) * (255 - (top >> 24))
        ) // 255 << shift
    return mixed


@cython.cfunc
@cython.exceptval(check=False)
def _contrast(colour: cython.longlong, background: cython.longlong) -> cython.double:
    if colour < 0:
        return 3 * 255
    distance: cython.longlong = 0
    shift: cython.int
    for shift in range(0, 24, 8):
        distance += abs((colour >> shift & 255) - (background >> shift & 255)) if background >= 0 else 255
    return distance * (colour >> 24) / 255.0

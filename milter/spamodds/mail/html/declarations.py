# cython: infer_types=True, wraparound=False, cdivision=True
"""Reduce CSS declarations to what they do to the visibility of text.

A value that is not understood may be one that clients ignore, or one that they obey. So it is kept as a
conditional declaration, which can make text uncertain but neither shown nor hidden.
"""

from typing import TYPE_CHECKING

import cython
from cython.cimports.libc.math import fabs
from cython.cimports.libc.stdlib import free, malloc
from cython.cimports.spamodds.mail.ascii import is_digit, is_letter, lower
from cython.cimports.spamodds.mail.html import structs as c
from cython.cimports.spamodds.mail.html.structs import Block, Declaration
from cython.cimports.spamodds.mail.scan import Names, find

from spamodds.mail.html import colours, css, properties
from spamodds.mail.html.entities import MAX_REFERENCES, unescaped

MAX_DECLARATIONS = cython.declare(cython.int, 16_000)
# A step is about the time that reading one byte takes. A call into Python takes this many.
STEPS_PER_CALL = cython.declare(cython.int, 1000)
OPAQUE = cython.declare(cython.longlong, colours.OPAQUE)

# In pixels: a box that shows nothing, boxes that can cut text off, and how far text moves to leave the page.
FLAT = cython.declare(cython.double, 2)
LOW = cython.declare(cython.double, 300)
NARROW = cython.declare(cython.double, 40)
MAYBE_OFF_PAGE = cython.declare(cython.double, 300)
OFF_PAGE = cython.declare(cython.double, 999)

BY_NAME = {name: (reader, fact) for reader, fact, names in properties.PROPERTIES for name in names.split()}
PROPERTIES = cython.declare(Names, Names(BY_NAME))
READERS = cython.declare(bytes, bytes(reader for reader, _ in BY_NAME.values()))
FACTS = cython.declare(
    "unsigned int[256]", [*(fact for _, fact in BY_NAME.values()), *[0] * (256 - len(BY_NAME))]
)
BLOCK_DISPLAYS = cython.declare(Names, Names(properties.BLOCK_DISPLAYS))
INLINE_BOX_DISPLAYS = cython.declare(Names, Names(properties.INLINE_BOX_DISPLAYS))
NO_EFFECT = cython.declare(Names, Names(properties.NO_EFFECT))
COLOUR_NAMES = cython.declare(Names, Names(colours.NAMED))
NAMED_COLOURS = cython.declare(tuple, tuple(colours.NAMED.values()))

# A length's unit is one of the ways to set a font size, or one of these.
NO_NUMBER = cython.declare(cython.int, -1)
NO_UNIT = cython.declare(cython.int, -2)
PERCENT = cython.declare(cython.int, -3)
UNIT_TABLE = {
    **{name: (c.SETS_PIXELS, size) for name, size in properties.ABSOLUTE_UNITS.items()},
    **{name: (c.SETS_EMS, size) for name, size in properties.FONT_UNITS.items()},
    **{b"r" + name: (c.SETS_ROOT_EMS, size) for name, size in properties.FONT_UNITS.items()},
}
SIZE_TABLE = {
    **{name: (c.SETS_PIXELS, size) for name, size in properties.ABSOLUTE_SIZES.items()},
    **{name: (c.SETS_EMS, size) for name, size in properties.RELATIVE_SIZES.items()},
}
UNITS = cython.declare(Names, Names(UNIT_TABLE))
UNIT_VALUES = cython.declare(tuple, tuple(UNIT_TABLE.values()))
SIZES = cython.declare(Names, Names(SIZE_TABLE))
SIZE_VALUES = cython.declare(tuple, tuple(SIZE_TABLE.values()))
IS_SYNTAX = cython.declare(bytes, bytes(byte in b"\"'()[]{};,/\\" for byte in range(256)))


def skip_to(
    text: bytes, at: cython.Py_ssize_t, end: cython.Py_ssize_t, wanted: cython.int
) -> cython.Py_ssize_t:
    """Where the wanted byte or a brace first stands outside strings, comments and brackets, or else `end`."""
    data, is_syntax = cython.cast(cython.p_uchar, text), cython.cast(cython.p_uchar, IS_SYNTAX)
    depth: cython.int = 0
    end = min(end, len(text))
    while at < end:
        byte: cython.uchar = data[at]
        at += 1
        if not is_syntax[byte]:
            continue
        if not depth and (byte == wanted or byte in b"{}"):
            return at - 1
        if byte == ord("(") and at > 4 and text.startswith(b"url(data:", at - 4):
            # This can be a whole picture.
            at = find(text, ord(")"), at, end) + 1
        elif byte in b"([":
            depth += 1
        elif byte in b")]":
            depth -= depth > 0
        elif byte == ord("\\"):
            at += 1
        elif byte in b"\"'":
            while at < end and data[at] != byte and data[at] != ord("\n"):
                at += 1 + (data[at] == ord("\\"))
            at += 1
        elif byte == ord("/") and at < end and data[at] == ord("*") and not depth:
            at = find(text, ord("/"), at + 2, end)
            while at < end and data[at - 1] != ord("*"):
                at = find(text, ord("/"), at + 1, end)
            at += 1
    return end


class Declarations:
    """Those of one document. `steps` is how much work may still be done on its styles."""

    if TYPE_CHECKING:
        # Declared in declarations.pxd.
        items: cython.pointer[Declaration]
        count: int
        _variables: dict[bytes, list[bytes]] | None
        # The value being read, and the last number in it.
        _text: bytes
        _start: int
        _end: int
        _when: int
        _important: bool
        _is_formula: bool
        _number: float
        _unit: int

    def __init__(self, document: bytes, steps: cython.Py_ssize_t) -> None:
        self._document, self.steps = document, steps
        self.pictures: list[bytes] = []
        size = (MAX_DECLARATIONS + 1) * cython.sizeof(Declaration)
        self.items = cython.cast(cython.pointer[Declaration], malloc(size))
        if not self.items:
            raise MemoryError

    def __dealloc__(self) -> None:
        free(self.items)

    def add(self, sets: cython.int) -> cython.pointer[Declaration]:
        item = self.items + self.count
        item[0] = Declaration(sets, self._when, self._important, 0, 0, 0, 0, 0)
        if self.count < MAX_DECLARATIONS:
            self.count += 1
        else:
            self.steps = -1
        return item

    def add_facts(self, facts: cython.uint, may: cython.uint, must: cython.uint) -> cython.void:
        item = self.add(c.SETS_FACTS)
        item.facts, item.may, item.must = facts, may, must

    def add_picture(self, address: bytes) -> cython.int:
        self.add(c.SETS_PICTURE).number = len(self.pictures)
        self.add_facts(c.HAS_PICTURE, c.HAS_PICTURE, c.HAS_PICTURE)
        self.pictures.append(address.strip(b"\"' \t\n"))
        self.steps -= len(address)
        return 0

    def read(
        self, text: bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t, in_attribute: cython.bint
    ) -> Block:
        """Add the declarations of a rule or of a style attribute."""
        first = self.count
        self.steps -= end - start
        if self.steps < 0:
            return Block(first, first, c.ALWAYS)
        if in_attribute and find(text, ord("&"), start, end) < end:
            references: cython.Py_ssize_t = text.count(b"&", start, end)
            self.steps -= STEPS_PER_CALL * min(references, MAX_REFERENCES)
            if references > MAX_REFERENCES:
                self.add_facts(0, c.DOUBTFUL, 0)
            text = unescaped(text[start:end])
            start, end = 0, len(text)
        if min(find(text, ord("*"), start, end), find(text, ord("\\"), start, end)) < end:
            text = text[start:end]
            self.steps -= STEPS_PER_CALL // 4 * (len(text) - len(text.translate(None, b"*\\\"'(")))
            text = css.undisguised(text) if self.steps >= 0 else b""
            start, end = 0, len(text)
        when: cython.int = c.ALWAYS
        while start < end and self.steps >= 0:
            stop = skip_to(text, start, end, ord(";"))
            name_end = colon = find(text, ord(":"), start, stop)
            while start < name_end and text[start] <= ord(" "):
                start += 1
            while start < name_end and text[name_end - 1] <= ord(" "):
                name_end -= 1
            if stop < end and text[stop] != ord(";"):
                # A nested rule, or a stray brace.
                when = c.SOMETIMES
            if colon < stop and (which := PROPERTIES.index(text, start, name_end)) >= 0:
                self._text, self._start, self._end, self._when = text, colon + 1, stop, when
                self._declare(which)
            start = stop + 1
        self._when, self._important = c.ALWAYS, False
        return Block(first, self.count, c.ALWAYS)

    def read_colour(
        self, sets: cython.int, text: bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t
    ) -> cython.int:
        """Add the colour in an attribute such as bgcolor."""
        self._text, self._start, self._end = text, start, end
        self.steps -= end - start
        if self.steps < 0 or self._is(b""):
            return 0
        colour = self._colour(self._start, self._end)
        if colour < 0 or self._find(b"(") >= 0:
            self.steps -= 4 * STEPS_PER_CALL
            value = unescaped(text[self._start : min(self._end, self._start + 128)]).lower()
            # Outlook and some sanitizers read CSS's functions here, and browsers do not.
            if colour >= 0:
                self._add_colour(sets, colour)
                self._when = c.SOMETIMES
            colour = colours.NAMED[value] if value in colours.NAMED else colours.from_attribute(value)
        if colour:
            self._add_colour(sets, colour)
        self._when = c.ALWAYS
        return 0

    def _declare(self, which: cython.int) -> cython.int:
        reader: cython.int = READERS[which]
        bang = find(self._text, ord("!"), self._start, self._end)
        self._important = False
        if bang < self._end:
            start, end, self._start = self._start, self._end, bang + 1
            self._important = self._is(b"important")
            self._start, self._end = start, bang if self._important else end
        if self._is(b""):
            return 0
        self._is_formula = find(self._text, ord("("), self._start, self._end) < self._end
        if self._is_formula and self._find(b"var(") >= 0:
            return self._expand_variables(which)
        if reader <= c.FILTER:
            return self._keyword(reader, FACTS[which])
        if reader <= c.OPACITY:
            return self._length(reader, FACTS[which])
        if reader == c.FONT or reader == c.FONT_SIZE:
            return self._font_size(reader == c.FONT)
        if reader == c.BACKGROUND_SHORTHAND or reader == c.BACKGROUND_IMAGE:
            return self._background(reader == c.BACKGROUND_SHORTHAND)
        colour = self._colour(self._start, self._end)
        if reader == c.FILL:
            # Where it is known, it overrules the colour, even that of the elements inside.
            self._when, self._important = c.SOMETIMES, True
            self.add_facts(0, c.DOUBTFUL * (colour == 0), 0)
        return self._add_colour(c.SETS_BACKGROUND if reader == c.BACKGROUND_COLOUR else c.SETS_COLOUR, colour)

    def _expand_variables(self, which: cython.int) -> cython.int:
        if self._variables is None:
            self._variables = css.definitions(self._document)
        self.steps -= 8 * STEPS_PER_CALL
        value = self._text[self._start : min(self._end, self._start + 256)]
        suffix = b"!important" if self._important else b""
        # Each reader takes calc() for a value that it cannot judge.
        for each in css.possible_values(value, self._variables) or [b"calc()"]:
            self._text = each + suffix
            self._start, self._end, self._when = 0, len(self._text), c.SOMETIMES
            self._declare(which)
        return 0

    def _keyword(self, reader: cython.int, fact: cython.uint) -> cython.int:
        text, start, end = self._text, self._start, self._end
        holds: cython.bint
        if reader == c.DISPLAY:
            layout: cython.uint = c.NO_DISPLAY | c.BREAKS_LINE | c.BOXED
            if self._is(b"none") or self._is(b"table-column") or self._is(b"table-column-group"):
                self.add_facts(c.NO_DISPLAY, c.NO_DISPLAY, c.NO_DISPLAY)
            elif BLOCK_DISPLAYS.index(text, start, end) >= 0:
                self.add_facts(layout, c.BREAKS_LINE | c.BOXED, c.BREAKS_LINE | c.BOXED)
            elif INLINE_BOX_DISPLAYS.index(text, start, end) >= 0:
                self.add_facts(layout, c.BOXED, c.BOXED)
            elif self._is(b"inline") or self._is(b"contents") or self._is(b"initial") or self._is(b"unset"):
                self.add_facts(layout, 0, 0)
            else:
                self._add_unknown(c.NO_DISPLAY)
        elif reader == c.VISIBILITY:
            holds = self._is(b"hidden") or self._is(b"collapse")
            if holds or self._is(b"visible") or self._is(b"initial"):
                self.add_facts(c.INVISIBLE, c.INVISIBLE * holds, c.INVISIBLE * holds)
            else:
                self._add_unknown(c.INVISIBLE)
        elif reader == c.OVERFLOW:
            holds = not (self._is(b"visible") or self._is(b"none"))
            is_sure: cython.bint = self._is(b"hidden") or self._is(b"clip")
            self.add_facts(fact * (is_sure or self._is(b"visible")), c.CLIPS * holds, c.CLIPS * is_sure)
        elif reader == c.POSITION:
            holds = self._is(b"absolute") or self._is(b"fixed") or self._is(b"relative")
            self.add_facts(c.POSITIONED * self._is(b"static"), c.POSITIONED * holds, c.POSITIONED * holds)
        elif reader == c.DIRECTION:
            self.add_facts(c.RIGHT_TO_LEFT, 0, c.RIGHT_TO_LEFT * self._is(b"rtl"))
        elif reader == c.BIDI:
            self.add_facts(c.OVERRIDES_DIRECTION, 0, c.OVERRIDES_DIRECTION * (self._find(b"override") >= 0))
        elif reader == c.WRAPPING:
            self.add_facts(0, c.CRAMPED * (self._is(b"nowrap") or self._is(b"pre")), 0)
        elif NO_EFFECT.index(text, start, end) < 0:
            is_harmless = reader == c.FILTER and (
                self._stands_at(start, b"progid:") or self._stands_at(start, b"alpha(")
            )
            self.add_facts(0, 0 if is_harmless else fact or c.DOUBTFUL, 0)
        return 0

    def _length(self, reader: cython.int, fact: cython.uint) -> cython.int:
        at = self._read_number(self._start, self._end)
        is_formula = self._is_formula
        is_whole: cython.bint = self._unit != NO_NUMBER and at == self._end
        pixels = _pixels(self._number, self._unit)
        holds: cython.bint
        if reader == c.OPACITY:
            if not is_whole or not (self._unit == NO_UNIT or self._unit == PERCENT):
                self._when = c.SOMETIMES
            opacity = self._number / 100 if self._unit == PERCENT else self._number
            self.add(c.SETS_OPACITY).number = max(0, min(1, opacity)) if is_whole else not is_formula
        elif reader == c.HEIGHT or reader == c.WIDTH:
            if is_whole and pixels >= 0:
                small = LOW if reader == c.HEIGHT else NARROW
                self.add_facts(fact, fact * (pixels < small), fact * (pixels <= FLAT))
            elif self._is(b"auto") or self._is(b"none"):
                self.add_facts(fact, 0, 0)
            else:
                self._add_unknown(fact)
        elif reader == c.OFFSET:
            holds = is_formula or fabs(pixels) >= MAYBE_OFF_PAGE
            self._when = self._when if is_whole else c.SOMETIMES
            self.add_facts(fact, fact * holds, fact * (is_whole and pixels <= -OFF_PAGE))
        elif reader == c.LINE_HEIGHT:
            self.add_facts(0, c.CRAMPED * (is_whole and self._number < 0.3), 0)
        elif reader == c.SPACING:
            self.add_facts(0, c.DOUBTFUL * (pixels <= -4 or (self._unit == NO_UNIT and pixels < 0)), 0)
        else:
            # Up to four lengths, any of which can move the text or make room for it.
            least = most = pixels
            while (at := self._word_end(at) + 1) < self._end:
                at = self._read_number(at, self._end)
                pixels = _pixels(self._number, self._unit)
                least, most = min(least, pixels), max(most, pixels)
            holds = least <= -MAYBE_OFF_PAGE or (most >= OFF_PAGE and not fact)
            holds |= is_formula and reader == c.MARGIN
            if holds or (reader == c.PADDING and most > FLAT):
                self.add_facts(0, c.DOUBTFUL * holds | c.PADDED * (reader == c.PADDING), 0)
        return 0

    def _font_size(self, shorthand: cython.bint) -> cython.int:
        at = self._start
        while at < self._end:
            stop = self._read_number(at, self._end)
            word_end = self._word_end(at)
            if (which := SIZES.index(self._text, at, find(self._text, ord("/"), at, word_end))) >= 0:
                self._unit, self._number = SIZE_VALUES[which]
                stop = word_end
            # In the shorthand, a bare number other than 0 is a weight.
            if self._unit != NO_NUMBER and not (shorthand and self._unit == NO_UNIT and self._number):
                # The shorthand needs a font family, and a bare number counts only in quirks mode.
                if shorthand == (stop == self._end) or (self._unit == NO_UNIT and self._number):
                    self._when = c.SOMETIMES
                if self._number >= 0 and self._unit == PERCENT:
                    self.add(c.SETS_EMS).number = self._number / 100
                elif self._number >= 0:
                    self.add(c.SETS_PIXELS if self._unit == NO_UNIT else self._unit).number = self._number
                return 0
            at = word_end + 1
        self._when = c.SOMETIMES
        self.add(c.SETS_PIXELS).number = 16
        if self._is_formula:
            self.add(c.SETS_PIXELS).number = 0
        return 0

    def _background(self, shorthand: cython.bint) -> cython.int:
        text, at = self._text, self._start
        colour: cython.longlong = 0
        self.add_facts(c.HAS_PICTURE, 0, 0)
        if (address := self._find(b"url(") if self._is_formula else -1) >= 0:
            self.add_picture(
                text[address + 4 : min(address + 2048, find(text, ord(")"), address, self._end))]
            )
        elif self._is_formula and (gradient := self._find(b"gradient(")) >= 0:
            # Its first colour stands for it.
            self.add_facts(c.HAS_PICTURE, c.HAS_PICTURE, c.HAS_PICTURE)
            at, shorthand = gradient + len(b"gradient("), True
        while shorthand and at < self._end and colour <= 0 and colour != c.CURRENT_COLOUR and self.steps >= 0:
            stop = self._word_end(at)
            is_colour: cython.bint = at < stop and at != address
            if is_colour and (found := self._colour(at, stop)) != c.NOT_A_COLOUR:
                colour = found
            elif (
                is_colour
                and address < 0
                and is_letter(text[at])
                and at == self._start
                and not self._is(b"none")
            ):
                self._when = c.SOMETIMES
            at = stop + 1
        return self._add_colour(c.SETS_BACKGROUND, colour) if shorthand else 0

    def _add_colour(self, sets: cython.int, colour: cython.longlong) -> cython.int:
        if colour == c.UNKNOWN_COLOUR:
            self.add_facts(0, c.DOUBTFUL, 0)
            self.add(sets).colour = c.CONTRASTING
        elif colour != c.NOT_A_COLOUR:
            self.add(sets).colour = colour
        elif self._end - self._start == 6:
            # In quirks mode a colour needs no #.
            colour = _hexadecimal(self._text, self._start, self._end)
            self._when = c.SOMETIMES
            if colour >= 0:
                self.add(sets).colour = colour
        return 0

    def _add_unknown(self, facts: cython.uint) -> cython.void:
        """A formula may make the facts true. Any other value may make them false."""
        item = self.add(c.SETS_FACTS)
        item.when, item.facts, item.may = c.SOMETIMES, facts, facts * self._is_formula

    def _colour(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.longlong:
        text = self._text
        if text[start] == ord("#"):
            return _hexadecimal(text, start + 1, end)
        colour: cython.longlong
        if (which := COLOUR_NAMES.index(text, start, end)) >= 0:
            return cython.cast(cython.longlong, NAMED_COLOURS[which])
        bracket = find(text, ord("("), start, end)
        if bracket == end:
            if self._is(b"inherit") or self._is(b"unset"):
                return c.INHERITED_COLOUR
            if self._is(b"initial") or self._is(b"revert"):
                return c.INITIAL_COLOUR
            return c.CURRENT_COLOUR if self._stands_at(start, b"currentcolor") else c.NOT_A_COLOUR
        if lower(text[start]) == ord("r") and (colour := self._rgb(bracket + 1, end)) >= 0:
            return colour
        self.steps -= 8 * STEPS_PER_CALL
        found = colours.from_function(text[start : min(end, start + 128)])
        return c.UNKNOWN_COLOUR if found is None else found

    def _rgb(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.longlong:
        """The common form alone, which is three bare numbers with commas."""
        colour: cython.longlong = 255
        for closer in b",,)":
            while at < end and self._text[at] == ord(" "):
                at += 1
            at = self._read_number(at, end)
            if self._unit != NO_UNIT or at == end or self._text[at] != closer:
                return c.UNKNOWN_COLOUR
            colour = colour << 8 | cython.cast(cython.int, max(0, min(255, self._number)))
            at += 1
        return colour if at == end else c.UNKNOWN_COLOUR

    def _read_number(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Set `_number` and `_unit`, and return where they end."""
        text, start = self._text, at
        self._number, self._unit = 0, NO_NUMBER
        at += at < end and text[at] in b"+-"
        number: cython.double = 0
        scale: cython.double = 0
        while at < end and (is_digit(text[at]) or (text[at] == ord(".") and not scale)):
            if text[at] == ord("."):
                scale = 1
            else:
                scale /= 10
                number = (
                    number + scale * (text[at] - ord("0"))
                    if scale
                    else min(1e30, 10 * number + text[at] - ord("0"))
                )
            at += 1
        if at == start or not is_digit(text[at - 1]):
            return start
        if at + 1 < end and lower(text[at]) == ord("e") and not is_letter(text[at + 1]):
            sign: cython.int = -1 if text[at + 1] == ord("-") else 1
            exponent: cython.int = 0
            at += 1 + (text[at + 1] in b"+-")
            while at < end and is_digit(text[at]):
                exponent = min(99, 10 * exponent + text[at] - ord("0"))
                at += 1
            number *= 10.0 ** (sign * exponent)
        number = -number if text[start] == ord("-") else number
        unit = at
        while at < end and is_letter(text[at]):
            at += 1
        if unit == at:
            is_percent: cython.bint = at < end and text[at] == ord("%")
            self._number, self._unit = number, PERCENT if is_percent else NO_UNIT
            return at + is_percent
        if (which := UNITS.index(text, unit, at)) < 0:
            return start
        self._unit, self._number = UNIT_VALUES[which]
        self._number *= number
        return at

    def _word_end(self, at: cython.Py_ssize_t) -> cython.Py_ssize_t:
        text = self._text
        depth: cython.int = 0
        while at < self._end and (depth or (text[at] > ord(" ") and text[at] not in b",)")):
            depth += (text[at] == ord("(")) - (text[at] == ord(")"))
            at += 1
            if depth == 1 and text[at - 1] == ord("(") and self._stands_at(max(0, at - 4), b"url("):
                at = find(text, ord(")"), at, self._end)
        return at

    def _find(self, word: bytes) -> cython.Py_ssize_t:
        """Where a lower-case word first stands in the value, or -1."""
        text = self._text
        at: cython.Py_ssize_t = self._start
        last: cython.Py_ssize_t = len(word) - 1
        self.steps -= (self._end - self._start) // 4
        while at + last < self._end:
            if last > 0 and word[last] == ord("("):
                # An address can be a whole picture, and one byte is the quickest thing to search for.
                at = find(text, ord("("), at + last, self._end) - last
            if self._stands_at(at, word):
                return at
            at += 1
        return -1

    def _stands_at(self, at: cython.Py_ssize_t, word: bytes) -> cython.bint:
        size: cython.Py_ssize_t = 0
        while size < len(word) and at + size < self._end and lower(self._text[at + size]) == word[size]:
            size += 1
        return size == len(word)

    def _is(self, word: bytes) -> cython.bint:
        """Trim the value, and say whether it is this lower-case word."""
        while self._start < self._end and self._text[self._start] <= ord(" "):
            self._start += 1
        while self._start < self._end and self._text[self._end - 1] <= ord(" "):
            self._end -= 1
        return self._end - self._start == len(word) and self._stands_at(self._start, word)


@cython.cfunc
@cython.exceptval(check=False)
def _pixels(number: cython.double, unit: cython.int) -> cython.double:
    """Roughly, for a font of 16 pixels in a window of 800."""
    if unit == PERCENT:
        return 8 * number
    return 16 * number if unit == c.SETS_EMS or unit == c.SETS_ROOT_EMS else number


@cython.cfunc
@cython.exceptval(check=True)
def _hexadecimal(text: bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.longlong:
    size = end - start
    if size not in (3, 4, 6, 8):
        return c.NOT_A_COLOUR
    colour: cython.longlong = 0
    for at in range(start, end):
        byte = lower(text[at])
        if not is_digit(byte) and not ord("a") <= byte <= ord("f"):
            return c.NOT_A_COLOUR
        digit: cython.int = byte - ord("0") if is_digit(byte) else byte - ord("a") + 10
        colour = colour << 4 | digit if size > 4 else colour << 8 | 17 * digit
    return OPAQUE | colour if size % 3 == 0 else (colour & 255) << 24 | colour >> 8

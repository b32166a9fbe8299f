# cython: infer_types=True, wraparound=False, cdivision=True
"""A document's style rules, and which of them match an element.

A rule that names a tag, a class or an id that the document lacks is dropped at once. The others are filed
under their last such name, and their declarations are read only when they first match.
"""

from typing import TYPE_CHECKING

import cython
from cython.cimports.libc.stdlib import free, malloc
from cython.cimports.spamodds.mail.ascii import is_digit, is_letter, lower
from cython.cimports.spamodds.mail.html import structs as c
from cython.cimports.spamodds.mail.html.declarations import Declarations, skip_to
from cython.cimports.spamodds.mail.html.structs import Block, Label, Rule, Test
from cython.cimports.spamodds.mail.html.tree import Tree, name_hash
from cython.cimports.spamodds.mail.scan import Names, find

from spamodds.mail.html import css, elements

MAX_RULES = cython.declare(cython.int, 4000)
MAX_TESTS = cython.declare(cython.int, 16_000)
MAX_TESTS_PER_SELECTOR = cython.declare(cython.int, 64)
MAX_MATCHES = cython.declare(cython.int, 128)
MAX_NESTING = cython.declare(cython.int, 16)
MAX_LIST_NESTING = cython.declare(cython.int, 4)
STEPS_PER_TEST = cython.declare(cython.int, 4)
STEPS_PER_CALL = cython.declare(cython.int, 1000)
# What an id, a class and a tag add to a selector's specificity.
BY_ID = cython.declare(cython.int, 1 << 16)
BY_CLASS = cython.declare(cython.int, 1 << 8)
BY_TAG = cython.declare(cython.int, 1)

ATTRIBUTES = cython.declare(Names, Names(elements.ATTRIBUTES))
GROUPING_RULES = cython.declare(Names, Names(b"media supports layer container scope starting-style".split()))
# The pseudo-classes that every client knows. One that it does not know makes it drop the whole rule.
STATES = cython.declare(
    Names,
    Names(
        b"hover visited active focus checked target not first-line first-letter last-child only-child empty"
        b" nth-child nth-last-child first-of-type last-of-type nth-of-type only-of-type lang".split()
    ),
)
# These select something other than the element's own text.
OTHER_TEXT = cython.declare(Names, Names(b"before after marker selection placeholder".split()))
# These take a list of selectors. The first excludes what they match.
LISTS = cython.declare(Names, Names(b"not is where matches -webkit-any -moz-any".split()))
EXACT = cython.declare(Names, Names([b"first-child", b"root", b"link"]))


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _is_in_name(byte: cython.uchar) -> cython.bint:
    return is_letter(byte) or is_digit(byte) or byte in b"-_" or byte > ord("\x7f")


@cython.cfunc
@cython.exceptval(check=False)
def _label(text: bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t, sigil: cython.int) -> Label:
    label = Label(name_hash(text, start, end) + sigil, 1)
    for at in range(start, end):
        label.spelling = c.hashed(label.spelling, text[at])
    return label


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _slot(name: cython.ulonglong) -> cython.int:
    """One of 256 * 64 bits."""
    return (name ^ name >> 40) & 0x3FFF


@cython.cfunc
@cython.exceptval(-1)
def _contains(text: bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t, word: bytes) -> cython.bint:
    for at in range(start, end - len(word) + 1):
        size: cython.Py_ssize_t = 0
        while size < len(word) and lower(text[at + size]) == lower(word[size]):
            size += 1
        if size == len(word):
            return True
    return False


class StyleSheet:
    """All the <style> elements of a document. Work is charged to the steps of its declarations."""

    if TYPE_CHECKING:
        # Declared in sheet.pxd.
        matches: cython.pointer[Block]
        _rules: cython.pointer[Rule]
        _tests: cython.pointer[Test]
        _labels: cython.pointer[Label]
        _label_starts: cython.p_int
        _buckets: cython.p_int
        _in_document: cython.p_ulonglong
        _ranks: cython.p_ulonglong
        _rule_count: int
        _test_count: int
        _match_count: int
        # What is known of the selector being read.
        _when: int
        _specificity: int
        _list_depth: int
        _is_invalid: bool

    def __init__(
        self, tree: Tree, declarations: Declarations, query: cython.ulonglong, holds: cython.bint
    ) -> None:
        """The media query with this hash is assumed to hold, or not to."""
        self._assumed, self._holds, self._query = query, holds, 0
        self._tree, self._source, self._declarations = tree, tree.source, declarations
        # The text that rules put on the page.
        self.generated: list[bytes] = []
        # The hashes of the media queries under which a matching rule hides an element.
        self.switches: list[int] = []

    def __dealloc__(self) -> None:
        free(self._rules)
        free(self._tests)
        free(self._labels)
        free(self._label_starts)

    def condition(self, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        """When a media query holds. Screens differ and some clients ignore it, so it never always does."""
        source = self._source
        if _contains(source, start, end, b"not") or find(source, ord(","), start, end) < end:
            return c.SOMETIMES
        if _contains(source, start, end, b"print"):
            return c.SOMETIMES if _contains(source, start, end, b"/*") else c.NEVER
        return c.IN_DARK_MODE if _contains(source, start, end, b"dark") else c.SOMETIMES

    def add(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t, when: cython.int) -> cython.int:
        """Read a part of the document as a style sheet."""
        source = self._source
        outer = cython.declare("int[16]")
        depth: cython.int = 0
        while (at := _after_space(source, at, end)) < end and self._declarations.steps >= 0:
            if source[at] == ord("}") and depth:
                depth, self._query = depth - 1, 0
                at, when = at + 1, outer[min(depth, MAX_NESTING - 1)]
                continue
            is_at_rule: cython.bint = source[at] == ord("@")
            brace = skip_to(source, at, end, ord(";") if is_at_rule else ord("{"))
            if brace == end or source[brace] != ord("{"):
                # After a stray closing brace, browsers drop the next rule.
                self._is_invalid = not is_at_rule
                at = brace + 1
                continue
            name_end: cython.Py_ssize_t = at + 1
            while is_at_rule and _is_in_name(source[name_end]):
                name_end += 1
            if is_at_rule and (
                GROUPING_RULES.index(source, at + 1, name_end) >= 0 or source[name_end] == ord("\\")
            ):
                outer[min(depth, MAX_NESTING - 1)] = when
                depth += 1
                self._query = name_hash(source, at, brace) if when == c.ALWAYS else 0
                if self._query and self._query == self._assumed:
                    when = c.ALWAYS if self._holds else c.NEVER
                else:
                    when = max(when, self.condition(name_end, brace))
                at = brace + 1
                continue
            close = _block_end(source, brace + 1, end)
            if not is_at_rule and when != c.NEVER:
                self._add_rules(at, brace, close, when)
            at = close + 1
        return 0

    def match(self, node: cython.int) -> cython.int:
        """Fill `matches` with the rules for an element, weakest first, and return how many there are."""
        self._match_count = 0
        if self._rule_count:
            self._try_bucket(0, node)
            self._try_bucket(1 + _slot(self._tree.nodes[node].name) % 255, node)
            for at in range(self._label_starts[node], self._label_starts[node + 1]):
                self._try_bucket(1 + _slot(self._labels[at].name) % 255, node)
        return self._match_count

    def _index_document(self) -> cython.int:
        tree = self._tree
        self._rules = cython.cast(cython.pointer[Rule], malloc((MAX_RULES + 1) * cython.sizeof(Rule)))
        self._tests = cython.cast(cython.pointer[Test], malloc((MAX_TESTS + 1) * cython.sizeof(Test)))
        self._labels = cython.cast(
            cython.pointer[Label], malloc((len(self._source) // 2 + 1) * cython.sizeof(Label))
        )
        self._label_starts = cython.cast(cython.p_int, malloc((tree.count + 1) * cython.sizeof(cython.int)))
        if not (self._rules and self._tests and self._labels and self._label_starts):
            raise MemoryError
        count: cython.int = 0
        for node in range(tree.count):
            self._label_starts[node] = count
            slot = _slot(tree.nodes[node].name)
            self._in_document[slot >> 6] |= cython.cast(cython.ulonglong, 1) << (slot & 63)
            count = self._add_labels(node, c.ID, self._add_labels(node, c.CLASS, count))
        self._label_starts[tree.count] = count
        return 0

    def _add_labels(self, node: cython.int, which: cython.int, count: cython.int) -> cython.int:
        attribute = self._tree.attribute(node, which)
        if not attribute or self._declarations.steps < 0:
            return count
        text = self._source
        at: cython.Py_ssize_t = attribute.start
        end: cython.Py_ssize_t = attribute.end
        self._declarations.steps -= end - at
        if find(text, ord("&"), at, end) < end:
            self._declarations.steps -= STEPS_PER_CALL * text.count(b"&", at, end)
            text = self._tree.value(node, which)
            at, end = 0, len(text)
        while at < end:
            start = at
            while at < end and text[at] > ord(" "):
                at += 1
            if count > len(self._source) // 2:
                self._declarations.steps = -1
            elif start < at:
                self._labels[count] = _label(text, start, at, ord(".") if which == c.CLASS else ord("#"))
                slot = _slot(self._labels[count].name)
                self._in_document[slot >> 6] |= cython.cast(cython.ulonglong, 1) << (slot & 63)
                count += 1
            at += 1
        return count

    def _add_rules(
        self, at: cython.Py_ssize_t, brace: cython.Py_ssize_t, close: cython.Py_ssize_t, when: cython.int
    ) -> cython.int:
        """One rule for each selector in a list."""
        if not self._rules:
            self._index_document()
        source, first = self._source, self._rule_count
        may_generate: cython.bint = find(source, ord(":"), at, brace) < brace
        while at < brace and self._declarations.steps >= 0:
            comma = skip_to(source, at, brace, ord(","))
            first_test = self._test_count
            self._when, self._specificity = when, 0
            if not self._read_selector(at, comma):
                self._test_count = first_test
            elif self._rule_count == MAX_RULES or self._test_count - first_test > MAX_TESTS_PER_SELECTOR:
                self._declarations.steps = -1
            else:
                bucket = self._bucket_for(first_test)
                # Rule 0 is left empty, and ends each bucket.
                self._rule_count += 1
                rule = self._rules + self._rule_count
                rule.first_test, rule.last_test = first_test, self._test_count - 1
                rule.specificity, rule.when, rule.start, rule.end = (
                    self._specificity,
                    self._when,
                    brace + 1,
                    close,
                )
                rule.block.start, rule.tried, rule.query = -1, -1, self._query
                rule.next, self._buckets[bucket] = self._buckets[bucket], self._rule_count
            at = comma + 1
        for number in range(first + 1, self._rule_count + 1 if self._is_invalid else 0):
            self._rules[number].when = max(self._rules[number].when, c.SOMETIMES)
        self._is_invalid = False
        if may_generate and _contains(source, brace, close, b"content"):
            self._declarations.steps -= STEPS_PER_CALL * (4 + source.count(b"\\", brace, close))
            if self._declarations.steps >= 0:
                self.generated.append(css.generated_text(source[brace:close]))
        return 0

    def _bucket_for(self, first: cython.int) -> cython.int:
        """By the last name that the selector just read demands of the element itself."""
        at: cython.int = self._test_count - 1
        while at >= first and self._tests[at].kind < c.INSIDE:
            test = self._tests + at
            if test.kind == c.HAS_LABEL or test.kind == c.HAS_TAG:
                return 1 + _slot(test.name) % 255
            at = (test.start if test.kind >= c.OPTION else at) - 1
        return 0

    def _read_selector(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.bint:
        """Add its tests, and say whether it can match the text of any element."""
        source = self._source
        combinator: cython.int = -1
        at = _after_space(source, at, end)
        self._is_invalid |= at == end
        is_possible: cython.bint = at < end
        while at < end:
            byte: cython.uchar = source[at]
            if byte in b">+~":
                combinator = c.CHILD_OF if byte == ord(">") else c.NEXT_TO if byte == ord("+") else c.AFTER
                at += 1
            elif byte <= ord(" ") or (byte == ord("/") and _after_space(source, at, end) > at):
                combinator = max(combinator, c.INSIDE if byte <= ord(" ") else -1)
                at = _after_space(source, at, end) if byte == ord("/") else at + 1
            elif combinator >= 0:
                self._add_test(combinator)
                combinator = -1
            elif byte == ord("["):
                at = self._read_attribute(at + 1, end)
            elif byte == ord(":"):
                at = self._read_pseudo(at + 1, end)
            elif byte in b".#\\" or _is_in_name(byte):
                at = self._read_name(at + (byte in b".#"), end, byte * (byte in b".#"))
            else:
                self._is_invalid |= byte != ord("*")
                at += 1
        self._is_invalid |= combinator > c.INSIDE
        return is_possible and self._when != c.NEVER

    def _read_name(
        self, at: cython.Py_ssize_t, end: cython.Py_ssize_t, sigil: cython.int
    ) -> cython.Py_ssize_t:
        source, start = self._source, at
        while at < end and (_is_in_name(source[at]) or source[at] == ord("\\")):
            at = _after_escape(source, at + 1, end) if source[at] == ord("\\") else at + 1
        self._is_invalid |= at == start or is_digit(source[start])
        label = _label(source, start, at, sigil)
        if find(source, ord("\\"), start, at) < at and self._declarations.steps >= 0:
            self._declarations.steps -= STEPS_PER_CALL * (at - start) // 2
            name: bytes = css.unescaped_css(source[start : min(at, start + 1024)])
            label = _label(name, 0, len(name), sigil)
        slot = _slot(label.name)
        if not self._in_document[slot >> 6] >> (slot & 63) & 1:
            self._when = c.NEVER
        test = self._add_test(c.HAS_LABEL if sigil else c.HAS_TAG)
        test.name, test.spelling = label.name, label.spelling
        self._specificity += BY_ID if sigil == ord("#") else BY_CLASS if sigil else BY_TAG
        return at

    def _read_attribute(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        """Every operator is taken for `contains`, so the rule only may apply."""
        source = self._source
        close = skip_to(source, at, end, ord("]"))
        start = at = _after_space(source, at, close)
        while at < close and _is_in_name(source[at]):
            at += 1
        self._when = max(self._when, c.SOMETIMES)
        self._specificity += BY_CLASS
        if find(source, ord("\\"), start, close) == close:
            test = self._add_test(c.HAS_ATTRIBUTE)
            test.name, test.attribute = name_hash(source, start, at), ATTRIBUTES.index(source, start, at)
            at = _after_space(source, find(source, ord("="), at, close) + 1, close)
            if at < close and source[at] in b"\"'":
                test.start, test.end = at + 1, find(source, source[at], at + 1, close)
            elif at < close:
                test.start, test.end = at, find(source, ord(" "), at, close)
        return close + 1

    def _read_pseudo(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
        source = self._source
        is_element: cython.bint = at < end and source[at] == ord(":")
        start = at = at + is_element
        while at < end and _is_in_name(source[at]):
            at += 1
        self._specificity += BY_CLASS
        if (which := EXACT.index(source, start, at)) >= 0:
            self._add_test(c.IS_FIRST + which)
            return at
        is_known: cython.bint = STATES.index(source, start, at) >= 0
        is_other_text: cython.bint = OTHER_TEXT.index(source, start, at) >= 0
        self._is_invalid |= not is_known and not is_other_text
        which = -1 if is_element else LISTS.index(source, start, at)
        is_prefixed: cython.bint = which < 0 and start < end and source[start] == ord("-")
        is_other_text |= not is_known and (is_element or is_prefixed)
        self._when = c.NEVER if is_other_text else max(self._when, c.SOMETIMES)
        if at < end and source[at] == ord("("):
            # What stands in the brackets can add any specificity.
            self._specificity += 16 * BY_ID
            close = skip_to(source, at + 1, end, ord(")"))
            if which >= 0 and self._when != c.NEVER and self._list_depth < MAX_LIST_NESTING:
                self._read_list(at + 1, close, c.ANY_OF if which else c.NONE_OF)
            return close + 1
        return at

    def _read_list(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t, kind: cython.int) -> cython.int:
        """Unread, it might match every element, and a rule that hides filler would put the pitch in doubt."""
        when, specificity, first = self._when, self._specificity, self._test_count
        self._list_depth += 1
        while at < end and self._declarations.steps >= 0:
            comma = skip_to(self._source, at, end, ord(","))
            start, self._when = self._test_count, c.ALWAYS
            if self._read_selector(at, comma):
                option = self._add_test(c.OPTION)
                option.start, option.end = start, self._when
            else:
                self._test_count = start
            at = comma + 1
        self._list_depth -= 1
        self._when, self._specificity = when, specificity
        self._add_test(kind).start = first
        return 0

    def _add_test(self, kind: cython.int) -> cython.pointer[Test]:
        test = self._tests + self._test_count
        test[0] = Test(kind, -1, 0, 0, 0, 0)
        if self._test_count == MAX_TESTS:
            self._declarations.steps = -1
        elif self._when != c.NEVER:
            self._test_count += 1
        return test

    def _try_bucket(self, bucket: cython.int, node: cython.int) -> cython.int:
        number: cython.int = self._buckets[bucket]
        while number and self._declarations.steps >= 0:
            rule = self._rules + number
            when = c.NEVER if rule.tried == node else self._matches(rule.first_test, rule.last_test, node)
            self._declarations.steps -= STEPS_PER_TEST
            rule.tried = node
            if when != c.NEVER and rule.block.start < 0:
                self._read_block(rule)
            if when != c.NEVER and rule.block.start < rule.block.end:
                if self._match_count == MAX_MATCHES:
                    self._declarations.steps = -1
                    break
                rank: cython.longlong = (
                    cython.cast(cython.longlong, rule.specificity) * (MAX_RULES + 1) + number
                )
                at = self._match_count
                while at and self._ranks[at - 1] > rank:
                    self._ranks[at], self.matches[at] = self._ranks[at - 1], self.matches[at - 1]
                    at -= 1
                self._ranks[at] = rank
                self.matches[at] = Block(rule.block.start, rule.block.end, max(when, rule.when))
                self._match_count += 1
                self._declarations.steps -= self._match_count - at + 4 * (rule.block.end - rule.block.start)
            number = rule.next
        return 0

    def _read_block(self, rule: cython.pointer[Rule]) -> cython.int:
        rule.block = self._declarations.read(self._source, rule.start, rule.end, False)
        for at in range(rule.block.start, rule.block.end):
            if rule.query and self._declarations.items[at].may & c.NO_DISPLAY:
                self.switches.append(rule.query)
        return 0

    def _matches(self, first: cython.int, at: cython.int, node: cython.int) -> cython.int:
        """When an element passes the tests from `at` back to `first`."""
        nodes = self._tree.nodes
        when: cython.int = c.ALWAYS
        while at >= first and self._tests[at].kind < c.INSIDE and when != c.NEVER:
            if self._tests[at].kind >= c.OPTION:
                when, at = max(when, self._passes_list(at, node)), self._tests[at].start - 1
            else:
                when, at = max(when, self._passes(self._tests + at, node)), at - 1
        if at < first or when == c.NEVER:
            return when
        kind: cython.int = self._tests[at].kind
        while self._declarations.steps >= 0:
            self._declarations.steps -= STEPS_PER_TEST
            node = nodes[node].parent if kind == c.INSIDE or kind == c.CHILD_OF else nodes[node].previous
            found = self._matches(first, at - 1, node) if node >= 0 else c.NEVER
            if found != c.NEVER or node < 0 or kind == c.CHILD_OF or kind == c.NEXT_TO:
                return max(when, found)
        return c.NEVER

    def _passes_list(self, last: cython.int, node: cython.int) -> cython.int:
        best: cython.int = c.NEVER
        at: cython.int = last - 1
        self._declarations.steps -= STEPS_PER_TEST
        while at >= self._tests[last].start and self._declarations.steps >= 0:
            option = self._tests + at
            self._declarations.steps -= STEPS_PER_TEST
            best = min(best, max(option.end, self._matches(option.start, at - 1, node)))
            at = option.start - 1
        if self._tests[last].kind == c.ANY_OF:
            return best
        return c.NEVER if best == c.ALWAYS else c.SOMETIMES

    def _passes(self, test: cython.pointer[Test], number: cython.int) -> cython.int:
        node = self._tree.nodes + number
        self._declarations.steps -= STEPS_PER_TEST
        passes: cython.bint
        if test.kind == c.HAS_LABEL:
            when: cython.int = c.NEVER
            for at in range(self._label_starts[number], self._label_starts[number + 1]):
                self._declarations.steps -= 1
                if self._labels[at].name == test.name:
                    # Letter case counts, except in quirks mode.
                    when = min(when, c.ALWAYS if self._labels[at].spelling == test.spelling else c.SOMETIMES)
            return when
        if test.kind == c.HAS_ATTRIBUTE:
            passes = node.attribute_names >> test.name % 61 & 1
            if passes and test.attribute >= 0 and test.start < test.end:
                found = self._tree.attribute(number, test.attribute)
                if not found:
                    return c.NEVER
                self._declarations.steps -= (found.end - found.start + 16) * (
                    1 + (test.end - test.start) // 4
                )
                passes = self._declarations.steps >= 0 and (
                    find(self._source, ord("&"), found.start, found.end) < found.end
                    or _contains(self._source, found.start, found.end, self._source[test.start : test.end])
                )
        elif test.kind == c.HAS_TAG:
            passes = node.name == test.name
        elif test.kind == c.IS_FIRST:
            passes = node.previous < 0
        else:
            passes = number == 0 if test.kind == c.IS_ROOT else node.has >> c.HREF & 1
        return c.ALWAYS if passes else c.NEVER


@cython.cfunc
@cython.exceptval(-1)
def _after_space(text: bytes, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
    """Pass white space, comments, and the marks of an HTML comment."""
    while at < end:
        if text[at] <= ord(" "):
            at += 1
        elif text[at] == ord("/") and at + 1 < end and text[at + 1] == ord("*"):
            at = find(text, ord("/"), at + 3, end)
            while at < end and text[at - 1] != ord("*"):
                at = find(text, ord("/"), at + 1, end)
            at += 1
        elif text[at] == ord("<") and text.startswith(b"<!--", at):
            at += 4
        elif text[at] == ord("-") and text.startswith(b"-->", at):
            at += 3
        else:
            break
    return min(at, end)


@cython.cfunc
@cython.exceptval(-1)
def _after_escape(text: bytes, start: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
    at = start
    while at < min(end, start + 6) and (is_digit(text[at]) or ord("a") <= lower(text[at]) <= ord("f")):
        at += 1
    return min(end, at + (at == start or (at < end and text[at] <= ord(" "))))


@cython.cfunc
@cython.exceptval(-1)
def _block_end(text: bytes, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.Py_ssize_t:
    depth: cython.int = 1
    while (at := skip_to(text, at, end, ord("}"))) < end:
        depth += 1 if text[at] == ord("{") else -1
        if not depth:
            break
        at += 1
    return at

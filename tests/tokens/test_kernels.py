"""The loops that take several bytes at a time, against plain statements of what they do."""

import binascii
import re
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamodds.field import Field
from spamodds.mail.html.renderer import render
from spamodds.mail.quoted_printable import decode_quoted_printable
from spamodds.mail.rendered import Rendered
from spamodds.tokens.bag import Bag
from spamodds.tokens.fold import fold
from spamodds.tokens.prose import prose

PIECES = [
    b"Plain words go here ",
    b"a",
    b"Zz",
    b"7",
    b"@",
    b" ",
    b"  ",
    b"\n",
    b"\t",
    b"\0",
    b"\x01",
    b".",
    b"x" * 19,
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=40).map(b"".join)
FILLER = b"so we go on and on " * 4


@given(TEXTS)
def test_folding_leaves_lower_case_and_single_spaces(text):
    assert fold(text, set()) == b" ".join(text.translate(None, b"\0\x01").lower().split())


@given(TEXTS)
def test_rendering_leaves_single_spaces(text):
    render(b"start " + text, rendered := Rendered())
    assert rendered.shown == [re.sub(rb"[\x01- ]+", b" ", b"start " + text.replace(b"\0", b""))]


@given(
    st.lists(st.sampled_from([b"=", b"3D", b"a", b"F", b"g", b" ", b"\t", b"\n", b"\r", b"\xff"])).map(
        b"".join
    )
)
def test_quoted_printable_is_decoded_as_the_library_does_but_for_padded_line_breaks(text):
    unpadded = re.sub(rb"==|=[ \t]+\n", lambda found: found[0] if found[0] == b"==" else b"=\n", text)
    assert decode_quoted_printable(text) == binascii.a2b_qp(unpadded)


@given(TEXTS, TEXTS)
def test_words_and_pairs_are_those_of_their_own_text(text, other):
    words = re.findall(rb"\w+", text)
    for before in (text, other):
        bag = Bag(readable=True)
        bag.words(Field.WORD, b"", before, 1000)
        start = len(bag.texts)
        bag.pairs(Field.PAIR, text.lower() if before is other else text, 1000)
        pairs = [b" ".join(pair).lower() for pair in pairwise(words)]
        assert [pair.lower() for pair in bag.texts[start:]] == [*dict.fromkeys(pairs)]
        short = [word for word in re.findall(rb"\w+", before.lower()) if len(word) <= 40]
        assert bag.texts[:start] == [*dict.fromkeys(short)]


def test_a_bag_that_grows_still_knows_its_first_tokens():
    bag = Bag(readable=True)
    for count in (10, 7000, 30_000):
        bag.words(Field.WORD, b"", b" ".join(b"%d" % number for number in range(count)), 50_000)
        assert bag.texts == [b"%d" % number for number in range(min(count, 24_000))]
    assert bag.is_full()


@pytest.mark.parametrize("odd", [b"www.example.org", b"WWW.example.org", b"http://example.org", b"Q7x" * 14])
def test_an_address_or_a_blob_is_found_at_any_offset(odd):
    for offset in range(len(FILLER)):
        left = prose(FILLER[:offset] + b" " + odd + b" " + FILLER, Rendered())
        assert left.split() == FILLER[:offset].split() + FILLER.split()


def test_a_shape_is_found_at_any_offset():
    for offset in range(len(FILLER)):
        bag = Bag(readable=True)
        bag.shapes(Field.SHAPE, FILLER[:offset] + b" $15 " + FILLER + b"jo@x", 10)
        assert bag.texts == [b"$99", b"a@a"]

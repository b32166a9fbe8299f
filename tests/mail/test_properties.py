"""What holds for any message."""

import base64
import math
import quopri
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamodds.mail.contents import with_line_feeds
from spamodds.mail.extract import pack, unpack
from spamodds.mail.identity import identity
from spamodds.mail.mime import Reader, parse
from testkit.model import sample_estimator
from testkit.tokens import TOKENIZER, multipart, part, words

PIECES = [
    *(
        b"\n",
        b"\r\n",
        b"\n\n",
        b" ",
        b"--b\n",
        b"--b--\n",
        b"=?utf-8?b?",
        b"?=",
        b"=\n",
        b"\xe2\x80",
        b"\xcc\x81",
    ),
    *(b"Content-Type: multipart/alternative; boundary=b\n", b"Content-Type: text/html; charset=", b"utf-16"),
    *(
        b"Content-Type: message/rfc822\n",
        b"Content-Transfer-Encoding: base64\n",
        b"Subject: ",
        b"From: ",
        b"@",
    ),
    *(
        b"<a href=",
        b"http://",
        b"<p style='color:",
        b"rgb(",
        b"'>",
        b"<!--",
        b"</",
        b"&#",
        b"<style>",
        b"name*0*=",
    ),
]
MAIL_LIKE = st.lists(st.sampled_from(PIECES) | st.binary(max_size=6), max_size=40).map(b"".join)
LETTERS = "abcxyzABC äéñßøΩωЖж中文あ한ก019.,!\n"


@given(MAIL_LIKE | st.binary())
def test_any_bytes_give_a_finite_score(raw):
    for estimator in ("calibrated", "bernoulli"):
        assert math.isfinite(sample_estimator(estimator).log_odds(TOKENIZER.keys(parse(raw))))


@given(MAIL_LIKE)
def test_an_extract_gives_the_tokens_and_identity_of_its_message(raw):
    message = parse(raw)
    stored = unpack(pack(message))
    assert TOKENIZER.keys(stored) == TOKENIZER.keys(message)
    assert identity(stored) == identity(message)


@given(MAIL_LIKE)
def test_readable_tokens_are_the_scored_ones(raw):
    scored = memoryview(TOKENIZER.keys(parse(raw))).cast("Q").tolist()
    assert [token.key for token in TOKENIZER.tokens(parse(raw))] == scored
    assert len(set(scored)) == len(scored)


@given(
    st.text(LETTERS, max_size=200),
    st.sampled_from(["utf-8", "utf-16", "utf-7", "gb18030"]),
    st.sampled_from(["NFC", "NFD"]),
    st.booleans(),
)
def test_re_encoding_keeps_the_words(text, charset, form, quoted):
    data = unicodedata.normalize(form, text).encode(charset)
    quoted &= charset != "utf-16"
    body = quopri.encodestring(data) if quoted else base64.encodebytes(data)
    encoding = f"Content-Transfer-Encoding: {'quoted-printable' if quoted else 'base64'}"
    assert words(multipart(part(body, f"text/plain; charset={charset}", encoding))) == words(part(text))


@pytest.mark.parametrize("size", [1000, 65_535, 131_073])
def test_neither_chunks_nor_line_ends_change_a_large_message(size):
    texts = [part(f"line {number}\n" * 9000 * number) for number in range(1, 6)]
    raw = b"X-A: b\n c\n" * 900 + multipart(
        *texts, part("QUJD\n" * 99_999, "image/png"), part("x" * 400_000), texts[0]
    )
    wire, reader = raw.replace(b"\n", b"\r\n"), Reader()
    for at in range(0, len(wire), size):
        reader.feed(wire[at : at + size])
    streamed, whole = reader.finish(), parse(raw)
    assert [(part.text, part.digest) for part in streamed.parts] == [
        (part.text, part.digest) for part in whole.parts
    ]
    assert TOKENIZER.keys(streamed) == TOKENIZER.keys(whole)


@given(st.text("a\r\n").map(str.encode))
def test_only_a_return_before_a_line_feed_is_dropped(data):
    assert with_line_feeds(data) == data.replace(b"\r\n", b"\n")

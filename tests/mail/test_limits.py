"""Mail beyond a cap is read as far as it fits, and says so."""

import base64
import tracemalloc

import pytest

from spamodds.mail import limits
from spamodds.mail.mime import Reader, parse
from testkit.tokens import TOKENIZER, html, multipart, part

SPAM = part(base64.b64encode(b"cheap pills"), "text/plain", "Content-Transfer-Encoding: base64")


def nested(depth):
    raw = part("cheap pills")
    for level in range(depth):
        raw = multipart(raw, boundary=f"b{level}")
    return raw


BEYOND = {
    "many headers": (lambda: b"X-A: b\n" * 5000 + SPAM, "headers"),
    "a long header": (lambda: b"X-A: " + b"b" * 500_000 + b"\n" + SPAM, "headers"),
    "many folds": (lambda: b"X-A: b\n" + b" c\n" * 200_000 + SPAM, "headers"),
    "many parts": (lambda: multipart(*[part("", "image/png")] * 600, part("cheap pills")), "parts"),
    "many dashed lines": (lambda: multipart(part("--\n" * 60_000 + "cheap pills")), "parts"),
    "deep nesting": (lambda: nested(100), "nesting"),
    "deep forwarding": (lambda: b"Content-Type: message/rfc822\n\n" * 100 + part("cheap pills"), "nesting"),
    "long text": (lambda: part("filler text\n" * 100_000 + "cheap pills"), "text"),
    "long texts in front": (lambda: multipart(*[part("filler text\n" * 30_000)] * 12, SPAM), "text"),
    "blank text in front": (lambda: part(" \n" * 500_000 + "cheap pills"), "text"),
    "many words": (lambda: part("cheap pills " + " ".join(map(str, range(20_000)))), "words"),
    "many tags": (lambda: html("<b>" * 100_000 + "cheap pills"), "tags"),
    "many entities": (lambda: html("&zwnj;" * 100_000 + "cheap pills"), "tags"),
    "long HTML text": (lambda: html("filler text " * 50_000 + "cheap pills"), "text"),
}


def read(raw):
    message = parse(raw)
    return {f"{token.field} {token.text}" for token in TOKENIZER.tokens(message)}, TOKENIZER.read(
        message
    ).limits


@pytest.mark.parametrize("excess", BEYOND)
def test_excess_is_named_and_does_not_hide_the_text(excess):
    build, limit = BEYOND[excess]
    found, hit = read(build())
    assert limit in hit
    assert {"word cheap", "word pills", f"structure limit:{limit}"} <= found


@pytest.mark.parametrize("excess", ["many words", "many tags", "long HTML text"])
def test_tokenizing_does_not_change_the_message(excess):
    raw = BEYOND[excess][0]()
    message = parse(raw)
    TOKENIZER.keys(message)
    assert message == parse(raw)


def test_a_big_attachment_hides_nothing_and_hits_no_limit():
    found, hit = read(multipart(part((b"QUJD" * 19 + b"\n") * 300_000, "application/pdf"), SPAM))
    assert ("word pills" in found, hit) == (True, [])


def test_random_words_give_a_bounded_number_of_tokens():
    found, hit = read(part(" ".join(f"{number:x}" for number in range(100_000))))
    assert hit
    assert len(found) < 24_000


@pytest.mark.parametrize(
    ("head", "line"),
    [(b"", b"X-A: b\n"), (b"X-A: ", b"b"), (b"\n", b"text\n"), (b"\n", b"x"), (html(""), b"<p>\r\n")],
)
def test_an_endless_stream_takes_a_few_megabytes(head, line):
    chunk = line * (65_000 // len(line))
    tracemalloc.start()
    reader = Reader(in_transit=True)
    reader.feed(head)
    for _ in range(limits.MAX_MESSAGE_BYTES // len(chunk) + 1):
        reader.feed(chunk)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "size" in reader.finish().limits
    assert peak < 3 * limits.MIB

"""Of an attachment, the ledger keeps a short excerpt at most."""

import base64

import msgspec
import pytest

from spamodds.mail.extract import CODEC, pack, unpack
from spamodds.mail.identity import identity
from spamodds.mail.limits import MAX_EXCERPT_BYTES
from spamodds.mail.mime import parse
from testkit.tokens import TOKENIZER, html, multipart, part, tokens, words

LONG = "opening " + "salary figures\n" * 1000 + "secret"
INNER = b"To: secret@example.org\nSubject: opening\n" + multipart(html(LONG), boundary="in")
ATTACHED = "Content-Disposition: attachment"
B64 = "Content-Transfer-Encoding: base64"
KINDS = {
    "only a name": part(LONG, 'text/csv; name="pay.csv"'),
    "an encoded name": part(LONG, "text/plain; name*=utf-8''pay.txt"),
    "inline with a file name": part(LONG, "text/html", "Content-Disposition: inline; filename=pay.html"),
    "attached message": part(INNER, "message/rfc822", ATTACHED),
    "named message": part(INNER, "message/rfc822; name=pay.eml"),
    "encoded message": part(base64.encodebytes(INNER), "message/rfc822", ATTACHED, B64),
    "attached multipart": f"{ATTACHED}\n".encode() + multipart(part(LONG), boundary="in"),
}
MESSAGES = {kind: multipart(part("before"), each, part("after")) for kind, each in KINDS.items()}
MESSAGES["nothing but the attachment"] = part(LONG, "text/csv", ATTACHED)
# What release 0.1.0 gave for these messages, in order.
RELEASED_IDENTITIES = [
    *["bcb4af3f7ab18dceda9d6f0d890cafed"] * 3,
    *["536daf87efc47670c6bde8b0fa3194f5"] * 3,
    "71eae28955604ba85ab9bbe79e5f5514",
    "63ec0ce6094f0c233736dadfa28a753e",
]


@pytest.mark.parametrize("kind", MESSAGES)
def test_only_the_start_of_an_attachment_is_stored(kind):
    stored = CODEC.decompress(pack(parse(MESSAGES[kind])))
    assert b"opening" in stored
    assert b"secret" not in stored
    assert len(stored) < MAX_EXCERPT_BYTES + 600


def test_the_excerpts_of_a_message_share_one_bound():
    stored = unpack(pack(parse(multipart(*[KINDS["only a name"]] * 40))))
    assert 0 < sum(len(each.text) for each in stored.parts) <= MAX_EXCERPT_BYTES


@pytest.mark.parametrize(("kind", "released"), [*zip(MESSAGES, RELEASED_IDENTITIES, strict=True)])
def test_a_message_with_an_attachment_keeps_the_identity_that_was_released(kind, released):
    message = parse(MESSAGES[kind])
    assert identity(message).hex() == identity(unpack(pack(message))).hex() == released


@pytest.mark.parametrize("kind", MESSAGES)
def test_forgetting_subtracts_the_tokens_that_learning_added(kind):
    message = parse(MESSAGES[kind])
    stored_by_0_1_0 = CODEC.compress(msgspec.msgpack.encode([message.parts, message.limits, ""]))
    for extract in (pack(message), pack(unpack(pack(message))), stored_by_0_1_0):
        assert TOKENIZER.keys(unpack(extract)) == TOKENIZER.keys(message)


@pytest.mark.parametrize("kind", KINDS)
def test_the_words_of_an_attachment_can_only_raise_the_score(kind):
    assert words(MESSAGES[kind]) == ["before", "after"]
    assert "alternative salary" in tokens(MESSAGES[kind])


@pytest.mark.parametrize(
    "raw",
    [
        part(LONG, "text/plain; name=body.txt"),
        multipart(part("x"), part(LONG, "text/html; name=body.html"), kind="alternative"),
        multipart(part(LONG, "text/html; name=body.html"), part("x", "image/png"), kind="related"),
        multipart(part(INNER, "message/rfc822")),
    ],
)
def test_a_body_is_no_attachment_even_with_a_name(raw):
    assert "secret" in words(raw)

"""Copies of a message have one identity and one set of tokens; different messages do not."""

import pytest

from spamodds.errors import DataError
from spamodds.mail.delivery import stamp
from spamodds.mail.extract import pack, unpack
from spamodds.mail.identity import identity
from spamodds.mail.mime import parse
from testkit.tokens import TOKENIZER, keys, multipart, part

HEAD = (
    b"Received: from relay.example.net\nFrom: a@example.org\nSubject: the plan\nMessage-ID: <1@example.org>\n"
)
SENT = HEAD + multipart(part("hello\nFrom here on"), part("QUJD\nREVG", "application/pdf"))
DELIVERY = b"Return-Path: <a@example.org>\nDelivered-To: b@example.org\nReceived: by lmtp\nReceived: by mx\n"


def known_as(raw):
    return identity(parse(raw))


def stamped(raw):
    return f"X-Spam-Status: Yes, score=3.0\n {stamp(parse(raw, in_transit=True))}\n".encode()


@pytest.mark.parametrize(
    "copy",
    [
        SENT.replace(b"\n", b"\r\n"),
        SENT + b"\n\n",
        SENT.replace(b"\nFrom here", b"\n>From here"),
        SENT.replace(b"the plan", b"the\n plan"),
        DELIVERY + b"Status: RO\nX-Spam-Flag: YES\n" + SENT,
    ],
)
def test_storing_a_message_keeps_its_identity(copy):
    assert known_as(copy) == known_as(SENT)


@pytest.mark.parametrize(
    ("old", "new"), [(b"hello", b"hullo"), (b"REVG", b"REVH"), (b"plan", b"play"), (b"<1@", b"<2@")]
)
def test_identity_never_rests_on_the_message_id_alone(old, new):
    assert known_as(SENT.replace(old, new)) != known_as(SENT)


def test_a_delivered_copy_has_the_tokens_that_the_milter_saw():
    filled_in = b"Date: Fri, 1 May 2026 10:00:00 +0000\nTo: undisclosed-recipients:;\n"
    for delivered in (DELIVERY + stamped(SENT) + filled_in + SENT, stamped(SENT) + DELIVERY + SENT):
        assert keys(delivered) == TOKENIZER.keys(parse(SENT, in_transit=True))
        assert known_as(delivered) == known_as(SENT)
        assert parse(delivered).own_verdict.startswith("Yes")


def test_a_forged_stamp_hides_nothing_in_transit():
    forged = parse(b"X-Spam-Status: No, filter=spamodds hops=0 absent=from\n" + SENT, in_transit=True)
    assert (TOKENIZER.keys(forged), forged.own_verdict) == (keys(SENT), "")


def test_an_extract_keeps_the_text_and_no_attachment():
    message = unpack(pack(parse(SENT)))
    assert message == parse(SENT)
    assert [part.text for part in message.parts] == [b"", b"hello\nFrom here on", b""]


def test_a_damaged_extract_is_noticed():
    extract = bytearray(pack(parse(SENT)))
    extract[-9] ^= 1
    with pytest.raises(DataError, match="damaged"):
        unpack(bytes(extract))

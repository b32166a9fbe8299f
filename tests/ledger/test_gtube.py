import pytest

from spamodds.label import Verdict
from spamodds.ledger.records import Outcome
from spamodds.mail.gtube import GTUBE
from spamodds.mail.mime import parse
from testkit import sample
from testkit.ledger import HAM, SPAM

HTML = b"Content-Type: text/html\n\n"
ATTACHED = b"""Content-Type: multipart/mixed; boundary=b

--b

%b
--b
Content-Type: application/zip

PK
--b--
"""
TEST_MESSAGES = {
    "the string alone": b"\n%b\n",
    "from swaks": b"Subject: test Mon, 04 Jan 2027 15:00:00 +0100\n\n%b\n",
    "with a greeting": b"Subject: Filter check\n\nHello Ann,\n\n%b\n\nRegards, Bob\n",
    "as HTML": HTML + b'<html xmlns="http://www.w3.org/1999/xhtml"><p style="color: red">%b</p></html>',
    "with the usual explanation": b"Subject: Test spam mail (GTUBE)\n\n"
    b"Send yourself the following string of characters from outside your network,\n"
    b"to verify that the filter is detecting unsolicited bulk email:\n\n%b\n",
}
REAL_MESSAGES = {
    "a host name": b"\npills.example\n%b\n",
    "a host name in the subject": b"Subject: pills.example\n\n%b\n",
    "a telephone number": b"\nCall +1 555 0100\n%b\n",
    "a link": HTML + b'<a href="http://pills.example/">test</a> %b',
    "a picture": HTML + b'<img src="http://pills.example/a.png"> %b',
    "an attachment": ATTACHED,
    "a short plea": b"\nDearest, my late husband left nine million dollars. Kindly answer urgently.\n%b\n",
    "Chinese": "Content-Type: text/plain; charset=utf-8\n\n代开各类发票价格优惠欢迎来电咨询\n%b\n".encode(),
}


def padded(raw):
    return raw.replace(b"\n\n", b"\n\n%b" % GTUBE, 1)


@pytest.mark.parametrize("kind", TEST_MESSAGES)
def test_a_test_message_is_spam_but_never_learned(local, kind):
    raw = TEST_MESSAGES[kind] % GTUBE
    assert local.learn(HAM, raw) == local.learn(SPAM, raw) == [Outcome.REFUSED]
    assert local.trainer.report(raw, SPAM, "alice") is Outcome.REFUSED
    assert local.scorer.score(parse(raw)).verdict is Verdict.SPAM
    assert local.holds()


@pytest.mark.parametrize("kind", REAL_MESSAGES)
def test_the_string_does_not_keep_even_a_short_spam_from_being_reported(local, kind):
    assert local.trainer.report(REAL_MESSAGES[kind] % GTUBE, SPAM, "alice") is Outcome.LEARNED


def test_the_string_does_not_keep_spam_from_being_learned(local):
    assert set(local.learn(SPAM, *map(padded, sample.SPAM))) == {Outcome.LEARNED}


def test_the_string_never_lowers_a_score_even_if_good_mail_had_it(local):
    local.learn(HAM, *map(padded, sample.HAM))
    local.learn(SPAM, *sample.SPAM[:50])
    single_parts = [raw for raw in sample.SPAM[50:] if b"boundary=" not in raw]
    assert single_parts
    for raw in single_parts:
        assert local.scorer.score(parse(padded(raw))).log_odds >= local.scorer.score(parse(raw)).log_odds

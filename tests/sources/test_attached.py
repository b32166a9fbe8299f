"""SpamAssassin's wrapper, imitations of it, and spam that users forward as an attachment."""

import base64
import json

import pytest

from spamodds.mail.attached import attached_messages, unwrapped
from testkit.sample import HAM
from tests.sources.support import (
    ORIGINAL,
    OUTSIDE,
    Account,
    deliver,
    forward,
    mail,
    multipart,
    wrapper,
    write,
)

LMTP = b"Received: from mx.example.org ([10.0.0.2])\n\tby imap.example.org with LMTP id 7\n"
LARGE = ORIGINAL + b"a line of filler\n" * 40_000


@pytest.fixture
def site(tmp_path, capsys):
    return Account(tmp_path, capsys)


@pytest.mark.parametrize(
    "wrapped",
    [
        wrapper(),
        wrapper(kind=b"text/plain"),
        wrapper().replace(b"\n", b"\r\n"),
        b"From desk@example.org Mon Jan  5 10:00:00 2026\n" + wrapper(),
        b"Received: from spamd by mx with spam-scanned (Exim 4.96)\n" + wrapper(),
        LMTP + b"Received: by mx.example.org (Postfix, from userid 1001)\n" + wrapper(),
        b"Received: from localhost (localhost [127.0.0.1]) by mx (Postfix) with ESMTP\n" + wrapper(),
    ],
)
def test_the_sites_own_wrapper_gives_the_original_exactly(wrapped):
    assert unwrapped(wrapped).replace(b"\r\n", b"\n") == ORIGINAL


@pytest.mark.parametrize(
    "imitation",
    [
        LMTP + OUTSIDE + wrapper(),
        b"Received: from [127.0.0.1] (unknown [203.0.113.9]) by mx with ESMTP\n" + wrapper(),
        b"Received: from localhost (unknown [IPv6:2001:db8::1]) by mx with ESMTPS\n" + wrapper(),
        b"Received: from spam.example by mx with SMTP\n" + wrapper(),
        b"Received: from x (x [203.0.113.9]) by mx (8.17.1) id 7\n" + wrapper(),
        b"X-Spam-Status: No, score=0.0 filter=spamodds hops=1\n" + wrapper(),
        wrapper().partition(b"(version 4.0.1)\n")[2],
        b"Received: from spam.example by mx.example.org; Mon, 5 Jan 2026 10:00:00 +0000\n" + wrapper(),
        wrapper(HAM[0]),
        wrapper().replace(b"--b--", b"--b\n\nthe real pitch\n--b--"),
    ],
)
def test_an_imitation_of_the_wrapper_is_learned_whole(site, imitation):
    assert unwrapped(imitation) == imitation
    assert "1 learned" in site.run("learn", "--spam", write(site.folder / "imitation", imitation)).out


@pytest.mark.parametrize("original", [ORIGINAL, LARGE], ids=["small", "large"])
@pytest.mark.parametrize("option", ["--spam", "--mailbox"])
def test_learning_a_wrapper_learns_the_original_and_forgetting_it_forgets_that(site, option, original):
    path = deliver(site.folder / "Junk", wrapper(original))
    site.run("learn", option, site.folder / "Junk")
    assert "1 already known" in site.run("learn", "--spam", write(site.folder / "plain", original)).out
    site.run("forget", path)
    assert site.learned() == {}


def test_scoring_reads_a_wrapper_whole(site):
    assert "thinks" in site.run("tokens", write(site.folder / "wrapped", wrapper())).out


@pytest.mark.parametrize(
    "part",
    [
        b"Content-Type: message/rfc822\n\n" + ORIGINAL,
        b"Content-Type: MESSAGE/RFC822\nContent-Transfer-Encoding: base64\n\n" + base64.encodebytes(ORIGINAL),
        b'Content-Type: application/octet-stream; name="Notice.EML"\n\n' + ORIGINAL,
        b"Content-Type: multipart/digest; boundary=d\n\n--d\n\n" + ORIGINAL + b"\n--d--\n",
    ],
)
def test_an_attached_message_comes_out_exactly(part):
    assert attached_messages(multipart(b"Subject: Fwd\n", b"\ncover", part)) == [ORIGINAL]


@pytest.mark.parametrize("option", ["--spam", "--mailbox"])
def test_a_users_forward_is_never_learned_as_spam_but_its_attachments_can_be(site, option):
    deliver(
        site.folder / "Junk",
        forward(LARGE, mail("second"), wrapper(mail("third", "x\n").partition(b"\n")[2])),
    )
    assert "use --attached" in site.run("learn", option, site.folder / "Junk").err
    assert site.learned() == {}
    site.run("learn", option, site.folder / "Junk", "--attached")
    assert site.learned() == dict.fromkeys(("Notice", "second", "third"), "spam")
    again = site.run("learn", option, site.folder / "Junk", "--attached", "--json")
    assert json.loads(again.out)["learned"] == 0


def test_spam_from_outside_cannot_avoid_being_learned_by_attaching_a_message(site):
    done = site.run("learn", "--spam", write(site.folder / "spam", OUTSIDE + forward(HAM[0])))
    assert ("--attached" in done.err, site.learned()) == (True, {"Fwd": "spam"})


def test_a_message_with_nothing_attached_is_named(site):
    path = write(site.folder / "inline", mail("Fwd: inline"))
    assert "no message is attached" in site.run("learn", "--attached", "--spam", path, status=65).err
    assert site.learned() == {}

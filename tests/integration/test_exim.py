"""Exim's own spamd client, with the shipped ACL."""

import json
import re
import signal

import pytest

from testkit.exim import Exim
from testkit.host import mail_host
from testkit.sample import GTUBE, HAM, SPAM, numbered, spam_headers
from testkit.senders import greeted
from testkit.sites import Site, maildirs, marked, spamd_door
from testkit.spamodds import Spamodds


@pytest.fixture(scope="module")
def site():
    with mail_host("exim") as host:
        spamodds = Spamodds(host.folder / "spamodds", {"spamd": spamd_door(host)}, host)
        mta = Exim(host)
        with spamodds.learn_sample().serving():
            yield Site(mta, spamodds, maildirs(host.path("/var/mail")), mta.held)


@pytest.fixture
def configure(site):
    usual = site.spamodds.settings
    yield lambda **settings: site.spamodds.reload(usual | settings)
    site.spamodds.reload(usual)


def test_spam_is_tagged_and_forged_headers_are_removed(site):
    delivered = site.deliver(b"X-Spam-Status: No, forged\nx-spam-flag: forged\n" + SPAM[1])
    names = [name.removeprefix("X-Spam-") for name, _ in spam_headers(delivered)]
    assert names == ["Flag", "Level", "Reference", "Score", "Status"]
    assert b"forged" not in delivered


def test_ham_is_not_tagged_and_its_copy_keeps_its_score_and_identity(site):
    delivered = site.deliver(HAM[1])
    headers = dict(spam_headers(delivered))
    assert "X-Spam-Flag" not in headers
    rescored = float(site.spamodds.run("score", "-", input=delivered).split()[0])
    assert rescored == pytest.approx(float(headers["X-Spam-Score"]), abs=0.011)
    assert site.spamodds.had_learned(delivered, "ham")


def test_a_refusal_follows_our_threshold_and_can_be_explained(site, configure):
    configure(thresholds={"reject": 2.2})
    reply = site.send(SPAM[1])
    assert reply.code == 550
    assert "reject" in site.spamodds.run(
        "explain", "--queue-id", re.search(r"reference\s+(\w+)", reply.text)[1]
    )
    assert ("X-Spam-Flag", "YES") in spam_headers(site.deliver(GTUBE))


@pytest.mark.parametrize(("threshold", "code"), [("reject", 550), ("quarantine", 250)])
def test_refused_and_quarantined_mail_is_kept_and_released(site, configure, threshold, code):
    configure(thresholds={"tag": -100, threshold: -100}, kept={"smtp_port": site.mta.port})
    message, mark = marked(b"X-Envelope-To: forged@example.test\n" + numbered(HAM[2], code))
    assert site.send(message, ["one", "two"]).code == code
    kept = json.loads(site.spamodds.run("kept", "list", "--json"))[0]
    assert (kept["sender"], kept["waiting"]) == (
        "sender@example.org",
        ["one@example.test", "two@example.test"],
    )
    result = json.loads(site.spamodds.run("kept", "release", kept["id"], "--to=two@example.test", "--json"))
    assert not result["bypassed_filter"]
    copy = site.await_copy(mark)
    assert message in re.sub(rb"X-Spam-Reference: .*\n", b"", copy)
    assert b"Envelope-to: two@example.test\n" in copy
    assert [name for name, _ in spam_headers(copy)] == ["X-Spam-Reference", "X-Spam-Status"]
    assert (len(site.copies(mark)), site.held()) == (1, [])


def test_quarantined_mail_that_is_not_kept_is_frozen(site, configure):
    configure(thresholds={"quarantine": 2.2}, kept={"enabled": False})
    message, mark = marked(SPAM[1])
    assert site.send(message).code == 250
    site.deliver(HAM[1])
    assert len(site.held()) == 1
    assert not site.copies(mark)


def test_mail_is_deferred_while_the_filter_is_down(site):
    site.spamodds.stop(signal.SIGKILL)
    assert site.send(HAM[1]).code == 451
    site.spamodds.start()


def test_the_delivered_copy_names_the_client_that_was_scored(site):
    on_the_wire, rescored, tokens = greeted(site, "PC.Office.example")
    assert {"received helo:office.example", "received client:127.0.0.0/24"} <= tokens
    assert rescored == pytest.approx(on_the_wire, abs=0.011)

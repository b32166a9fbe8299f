"""Users' own mail, behind Postfix."""

import signal

import pytest

from testkit.basics import wait_for
from testkit.conversation import BOB, answer, question, unasked
from testkit.sample import HAM, SPAM, spam_headers
from testkit.sites import marked, postfix_site
from testkit.smtp import Sender

SETTINGS = {"thresholds": {"reject": 2.2}, "outgoing": {"on_burst": "defer"}, "milter": {"workers": 2}}


@pytest.fixture(scope="module")
def site():
    partner = {
        "relay_domains": "discard.test, partner.example",
        "transport_maps": "",
        "relay_transport": "discard",
    }
    with postfix_site(SETTINGS, main=partner) as running:
        yield running


def submit(site, login, message, recipient="someone@discard.test"):
    with Sender(site.mta.port) as session:
        session.pose_as(ADDR="192.0.2.1", LOGIN=login)
        return session.submit(message, f"{login}@example.test", [recipient])


def test_a_stolen_login_is_deferred_even_after_a_restart_until_it_is_cleared(site):
    message, mark = marked(SPAM[1])
    assert submit(site, "stolen", message, "user@example.test").code == 250
    assert spam_headers(site.await_copy(mark)) == []
    assert [submit(site, "stolen", SPAM[1]).code for _ in range(11)] == [250] * 9 + [451] * 2
    site.spamodds.stop(signal.SIGKILL)
    site.spamodds.start()
    reply = submit(site, "stolen", HAM[1])
    assert (reply.code, "ask your administrator" in reply.text) == (451, True)
    assert submit(site, "other", HAM[1]).code == 250
    assert "its mail is deferred" in site.spamodds.run("check", check=False)
    assert site.spamodds.run("bursts", "--clear", "Stolen") == "Cleared Stolen.\n"
    assert [submit(site, "stolen", each).code for each in (SPAM[1], HAM[1])] == [250, 250]


def test_an_answer_is_accepted_by_every_worker_and_after_a_restart(site):
    def receive(message):
        return site.send(message, ["jo"], sender=BOB)

    assert receive(answer()).code == 550
    assert submit(site, "jo", question(), BOB).code == 250
    wait_for(lambda: receive(answer()).code == 250, "the answer to be accepted")
    wait_for(lambda: not list(site.spamodds.state.glob("*.sent")), "the ledger to take it")
    assert {receive(answer()).code for _ in range(10)} == {250}
    site.spamodds.stop(signal.SIGKILL)
    site.spamodds.start()
    [(_, status)] = spam_headers(site.deliver(answer(), ["jo"]))
    assert status.startswith("No, rule=answer")
    assert ("X-Spam-Flag", "YES") in spam_headers(site.deliver(unasked(), ["jo"]))
    assert receive(answer(author="eve@evil.example")).code == 550
    queue_id = receive(answer()).text.split()[-1]
    assert "answers a message that the recipient sent" in site.spamodds.run("explain", "--queue-id", queue_id)


def test_mail_that_has_been_delivered_before_makes_no_correspondent(site):
    redirected = b"Delivered-To: jo@example.test\n" + question(2)
    for message, address in [(redirected, "far@discard.test"), (question(3), "near@discard.test")]:
        assert submit(site, "jo", message, address).code == 250
    wait_for(lambda: site.send(unasked("near@discard.test"), ["jo"]).code == 250, "a correspondent")
    assert site.send(unasked("far@discard.test"), ["jo"]).code == 550

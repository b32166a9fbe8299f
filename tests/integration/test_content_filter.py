"""Behind a content filter, which hands mail back to a Postfix service that runs the milter again."""

import asyncio
import json
import signal
from functools import partial

import pytest
from aiosmtpd.controller import Controller

from testkit.basics import free_port, wait_for
from testkit.host import NAME, mail_host
from testkit.postfix import Postfix
from testkit.sample import HAM, SPAM, spam_headers
from testkit.sites import Site, behind_postfix, maildirs, marked
from testkit.smtp import Sender, send

SETTINGS = {
    "kept": {"enabled": False},
    "thresholds": {"reject": 2.2},
    "overrides": {"careful@example.test": {"quarantine": 2.2, "reject": None}},
    "policy": {
        "other_filter": "either",
        "relay_networks": ["192.0.2.25"],
        "allow": [{"network": "198.51.100.0/24"}, {"recipient": "abuse@example.test"}],
        "deny": [{"recipient": "trap@example.test"}],
    },
}
TAGGED = ("X-Spam-Flag", "YES")
DISLIKED = b"X-Filter-Dislikes: yes\n"
FOOTER = b"X-Add-Footer: yes\n"


class ContentFilter:
    """Like amavis, it adds a Received header, and passes on the reply that Postfix gives it."""

    port = None

    async def handle_DATA(self, server, session, envelope):
        message = (
            b"Received: from mx by localhost (filter, port 10024) with ESMTP id x1;\r\n" + envelope.content
        )
        message += b"A footer\r\n" * (FOOTER.strip() in message)
        message = b"X-Spam-Flag: YES\r\n" * (DISLIKED.strip() in message) + message
        reply = await asyncio.to_thread(send, self.port, message, envelope.mail_from, envelope.rcpt_tos)
        return f"{reply.code} {reply.text}"


@pytest.fixture(scope="module")
def site():
    content_filter = ContentFilter()
    server = Controller(content_filter, hostname="127.0.0.1", port=free_port(), server_hostname="filter.test")
    server.start()
    try:
        with mail_host("postfix") as host:
            spamodds, _ = behind_postfix(host, SETTINGS)
            main = {"content_filter": f"smtp:[127.0.0.1]:{server.port}"}
            mta = Postfix(host, main, {"return": {"content_filter": ""}})
            content_filter.port = mta.ports["return"]
            with spamodds.learn_sample().serving():
                yield Site(mta, spamodds, maildirs(host.path("/var/mail")), mta.held)
            assert "status=bounced" not in mta.log()
    finally:
        server.stop()


def submit(site, message, user="user", port=None, **client):
    message, mark = marked(message)
    with Sender(port or site.mta.port) as session:
        if client:
            session.pose_as(**client)
        return session.submit(message, recipients=[f"{user}@example.test"]), mark


def delivered(site, message, **how):
    reply, mark = submit(site, message, **how)
    assert reply.code == 250
    return site.await_copy(mark)


def test_mail_from_a_local_program_is_not_bounced_though_the_milter_missed_its_first_pass(site):
    message, mark = marked(SPAM[1])
    site.mta.sendmail(message, "user@example.test")
    assert TAGGED in spam_headers(site.await_copy(mark))
    assert "spared_by=reinjected" in site.spamodds.log()


@pytest.mark.parametrize("spam", [FOOTER + SPAM[1], SPAM[1]], ids=["changed", "unchanged"])
def test_outgoing_allowed_and_relayed_mail_keep_their_first_verdict(site, spam):
    assert spam_headers(delivered(site, spam, ADDR="192.0.2.1", LOGIN="user")) == []
    assert spam_headers(delivered(site, spam, port=site.mta.submission_port)) == []
    for how in ({"ADDR": "198.51.100.9"}, {"ADDR": "192.0.2.1", "user": "abuse"}):
        [(_, status)] = spam_headers(delivered(site, spam, **how))
        assert status.startswith("No, rule=allow")
    assert spam_headers(delivered(site, spam, ADDR="192.0.2.25")).count(TAGGED) == 1


def test_a_message_is_counted_once_and_its_copy_scores_as_it_did_on_the_wire(site):
    before = site.spamodds.log().count(" action=")
    copy = delivered(site, HAM[1], ADDR="192.0.2.1")
    assert site.spamodds.log().count(" action=") == before + 1
    rescored = float(site.spamodds.run("score", "-", input=copy).split()[0])
    assert rescored == pytest.approx(float(dict(spam_headers(copy))["X-Spam-Score"]), abs=0.011)


def test_check_asks_for_no_change_to_master_cf(site):
    assert site.spamodds.run("check", check=False).startswith("SPAMODDS OK")


def test_a_release_of_kept_mail_stays_accepted_on_its_second_pass(site, request):
    request.addfinalizer(partial(site.spamodds.reload, site.spamodds.settings))
    site.spamodds.reload(site.spamodds.settings | {"kept": {"smtp_port": site.mta.port}})
    _, mark = submit(site, SPAM[1], "careful", ADDR="192.0.2.1")
    [kept] = json.loads(site.spamodds.run("kept", "list", "--json"))
    site.spamodds.run("kept", "release", "--no-learn", kept["id"])
    assert dict(spam_headers(site.await_copy(mark)))["X-Spam-Status"].startswith("No, rule=release")
    assert site.spamodds.run("kept", "list") == "No kept mail is waiting.\n"


def test_released_mail_is_not_held_again_even_after_a_restart(site):
    _, mark = submit(site, SPAM[1], "careful", ADDR="192.0.2.1")
    [queue_id] = wait_for(site.held, "the message to be held")
    site.spamodds.stop(signal.SIGKILL)
    site.spamodds.start()
    site.mta.host.run("postsuper", "-H", queue_id)
    site.mta.host.run("postqueue", "-f")
    assert TAGGED in spam_headers(site.await_copy(mark))


@pytest.mark.parametrize("client", [{"ADDR": "192.0.2.66"}, {"ADDR": "10.0.0.66"}, {}], ids=str)
def test_no_sender_can_pass_spam_as_reinjected(site, client):
    """An internal client stands for a proxy or fetchmail, which bring mail from outside."""
    delivered(site, HAM[1])
    outgoing = delivered(site, HAM[2], port=site.mta.submission_port)
    allowed = delivered(site, SPAM[1], user="abuse", ADDR="192.0.2.66")
    invented = f"Received: from a by {NAME} (Postfix) with ESMTPSA id 4F2A19C03B;\n".encode()
    submit(site, outgoing, "other", **client)
    for forgery in (trace(outgoing) + SPAM[1], trace(allowed) + SPAM[1], invented + SPAM[1]):
        assert submit(site, forgery, **client)[0].code == 550


def test_an_outside_client_gains_nothing_on_the_filter_s_own_port(site):
    allowed = delivered(site, SPAM[1], user="abuse", ADDR="192.0.2.66")
    reply, _ = submit(site, trace(allowed) + SPAM[1], port=site.mta.ports["return"], ADDR="192.0.2.66")
    assert reply.code == 550


def trace(copy):
    """The Received headers of a delivered message, and our own."""
    return copy[copy.index(b"Received:") : copy.index(b"X-Test-Copy:")]


def test_a_denied_recipient_gets_no_copy_and_the_other_s_is_not_tagged(site):
    message, mark = marked(HAM[1])
    reply = site.send(message, ["Trap", "user"])
    assert TAGGED not in spam_headers(site.await_copy(mark))
    site.mta.drain()
    assert len(site.copies(mark)) == 1
    assert (
        "trap@example.test"
        in site.spamodds.run("explain", "--queue-id", reply.text.split()[-1]).split("Denied for:")[1]
    )


def test_the_content_filters_flag_tags_mail_unless_it_is_allowed(site):
    assert TAGGED in spam_headers(delivered(site, DISLIKED + HAM[0]))
    assert TAGGED not in spam_headers(delivered(site, DISLIKED + HAM[0], user="abuse"))

"""Where mail comes from, and what happens while the filter cannot judge it."""

import signal

import pytest

from testkit.basics import wait_for
from testkit.postfix import MILTER_SOCKET
from testkit.sample import GTUBE, HAM, SPAM, spam_headers
from testkit.sites import marked, postfix_site, sendmail_site
from testkit.smtp import Sender

SETTINGS = {
    "thresholds": {"reject": 2.2},
    "policy": {
        "outgoing_networks": ["10.0.0.0/8"],
        "relay_networks": ["192.0.2.25"],
        "allow": [{"network": "198.51.100.0/24"}],
        "deny": [{"network": "203.0.113.0/24"}],
    },
}
TAGGED = ("X-Spam-Flag", "YES")


@pytest.fixture(scope="module")
def site():
    with postfix_site(SETTINGS, main={"non_smtpd_milters": "$smtpd_milters"}) as running:
        yield running


def sent_as(site, message, **client):
    """The reply's code, and the delivered copy's headers."""
    message, mark = marked(b"X-Spam-Status: forged\n" + message)
    with Sender(site.mta.port) as session:
        session.pose_as(**client)
        code = session.submit(message).code
    return code, spam_headers(site.await_copy(mark)) if code == 250 else None


def test_postfix_reaches_the_socket_from_its_chroot_through_the_group(site):
    socket = site.mta.host.path(MILTER_SOCKET).stat()
    assert (socket.st_mode & 0o777, socket.st_uid) == (0o660, 0)
    assert (
        b"/chroot = y" in site.mta.host.run("postconf", "-F", f"127.0.0.1:{site.mta.port}/inet/chroot").stdout
    )
    site.deliver(HAM[1])


def test_smtp_from_loopback_is_ordinary_mail(site):
    assert site.send(SPAM[1]).code == 550


def test_mail_from_local_programs_is_tagged_and_never_bounced(site):
    message, mark = marked(SPAM[1])
    site.mta.sendmail(message, "user@example.test")
    assert TAGGED in spam_headers(site.await_copy(mark))
    assert "non-delivery" not in site.mta.log()


@pytest.mark.parametrize("client", [{"ADDR": "192.0.2.1", "LOGIN": "user"}, {"ADDR": "10.1.2.3"}], ids=str)
def test_outgoing_mail_passes_with_nothing_added(site, client):
    assert sent_as(site, SPAM[1], **client) == (250, [])


def test_mail_on_the_submission_service_passes_with_nothing_added(site):
    assert spam_headers(site.deliver(SPAM[1], port=site.mta.submission_port)) == []


def test_a_relay_is_never_refused(site):
    code, headers = sent_as(site, SPAM[1], ADDR="192.0.2.25")
    assert code == 250
    assert TAGGED in headers


def test_an_allowed_network_is_not_tagged(site):
    code, [(_, status)] = sent_as(site, SPAM[1], ADDR="198.51.100.9")
    assert code == 250
    assert "rule=allow" in status


def test_a_denied_network_is_refused(site):
    assert sent_as(site, HAM[1], ADDR="203.0.113.9") == (550, None)


def test_the_log_names_postfix_s_queue_id_and_no_text(site):
    queue_id = site.send(HAM[1]).text.split()[-1]
    [line] = [line for line in site.spamodds.log().splitlines() if line.startswith(queue_id)]
    assert "action=accept" in line
    assert "planning" not in site.spamodds.log()


def test_check_is_content_with_the_shipped_wiring(site):
    assert site.spamodds.run("check").startswith("SPAMODDS OK")


def test_an_untrained_filter_tags_only_gtube_and_then_learns_while_it_runs():
    with postfix_site(SETTINGS, train=lambda spamodds: None) as site:
        [(name, status)] = spam_headers(site.deliver(b"X-Spam-Flag: forged\n" + SPAM[1]))
        assert (name, status.split(",")[0]) == ("X-Spam-Status", "Untrained")
        assert TAGGED in spam_headers(site.deliver(GTUBE))
        site.spamodds.learn_sample()
        wait_for(lambda: site.send(SPAM[1]).code == 550, "the new model to take effect")


def test_shadow_mode_adds_one_header_and_keeps_the_old_filter_s():
    with postfix_site({"thresholds": {"reject": 2.2}, "policy": {"shadow": True}}) as site:
        [old, (name, value)] = spam_headers(site.deliver(b"X-Spam-Status: No, by the old filter\n" + SPAM[1]))
    assert old == ("X-Spam-Status", "No, by the old filter")
    assert name == "X-Spamodds-Shadow"
    assert "action=reject" in value


@pytest.mark.parametrize("make_site", [postfix_site, sendmail_site])
def test_mail_is_deferred_while_the_filter_is_down(make_site):
    with make_site(SETTINGS) as site:
        site.spamodds.stop(signal.SIGKILL)
        assert site.send(HAM[1]).code == 451
        site.spamodds.start()
        site.deliver(HAM[1])


@pytest.mark.parametrize("make_site", [postfix_site, sendmail_site])
def test_an_error_in_scoring_accepts_the_message_or_if_so_configured_defers_it(make_site):
    with make_site(SETTINGS) as site:
        site.spamodds.restart_broken()
        [(_, status)] = spam_headers(site.deliver(b"X-Spam-Flag: forged\n" + SPAM[1]))
        assert status.startswith("Error")
        site.spamodds.reload(site.spamodds.settings | {"policy": {"on_error": "tempfail"}})
        reply = site.send(SPAM[1])
        assert reply.code == 451
        assert "could not be checked" in reply.text


def test_sendmail_passes_its_originating_service_and_never_bounces_local_mail():
    with sendmail_site(SETTINGS) as site:
        assert site.send(SPAM[1]).code == 550
        assert spam_headers(site.deliver(SPAM[1], port=site.mta.submission_port)) == []
        message, mark = marked(SPAM[1])
        site.mta.sendmail(message, "user@example.test")
        assert TAGGED in spam_headers(site.await_copy(mark))
        assert "spared_by=local" in site.spamodds.log()

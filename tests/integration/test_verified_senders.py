"""The shipped recipe, behind Postfix with Debian's OpenDKIM and OpenDMARC."""

import re

import pytest

from testkit import smtp
from testkit.basics import CHECKOUT
from testkit.host import NAME, mail_host
from testkit.postfix import Postfix
from testkit.sample import SPAM, spam_headers
from testkit.senders import TRUSTING, received, results
from testkit.sites import Site, behind_postfix, maildirs, marked, postfix_site
from testkit.verifiers import Verifiers, main_cf, smtpd_milters

PARTNER, WITHOUT_DMARC = "partner.example", "small.example"
DENIED = "denied@example.test"
SETTINGS = {
    **TRUSTING,
    "policy": {"allow": [{"from": PARTNER}, {"from": WITHOUT_DMARC}], "deny": [{"recipient": DENIED}]},
}
PITCH = b"From: Jo <jo@partner.example>\nSubject: an offer\n\n" + SPAM[1].partition(b"\n\n")[2]
CLAIM = f"dkim=pass header.d={PARTNER}; dmarc=pass header.from={PARTNER}"
FORGERIES = [
    results(CLAIM, "") * 3,
    results(CLAIM, "4F2A19C03B"),
    results(CLAIM, "4F2A19C03B") + received(),
    results(f"spf=pass smtp.mailfrom={PARTNER}", ""),
    f"Received-SPF: pass identity=mailfrom; envelope-from=jo@{PARTNER};\n".encode(),
    f"Authentication-Results: (a) {NAME} 1; {CLAIM}\n".encode(),
]
DKIM, DMARC, OURS = smtpd_milters().split(", ")
DOWN = "{ unix:opendkim/down.sock, default_action=accept }"
SERVICES = {
    "OpenDKIM is down": {"smtpd_milters": f"{DOWN} {DMARC} {OURS}"},
    "both are down": {"smtpd_milters": f"{DOWN} {OURS}"},
    "OpenDKIM alone": {"smtpd_milters": f"{DKIM} {OURS}"},
}


@pytest.fixture(scope="module")
def site():
    with mail_host("postfix", "opendkim", "opendmarc") as host:
        spamodds, _ = behind_postfix(host, SETTINGS)
        mta = Postfix(host, main_cf(), SERVICES)
        mta.verifiers = Verifiers(host, [PARTNER, "other.example"])
        with spamodds.learn_sample().serving():
            yield Site(mta, spamodds, maildirs(host.path("/var/mail")), mta.held)


def deliver(
    site, message, service=None, address="192.0.2.9", helo="mail.example.org", sender=f"jo@{PARTNER}"
):
    message, mark = marked(message)
    # The mark goes last, so that a forged header is the very first.
    message = message.removeprefix(mark + b"\n").replace(b"\n\n", b"\n%s\n\n" % mark, 1)
    with smtp.Sender(site.mta.ports.get(service, site.mta.port)) as session:
        session.local_hostname = helo
        session.pose_as(ADDR=address, NAME="mail.example.org")
        assert session.submit(message, sender).code == 250
    return site.await_copy(mark)


def status(delivered):
    return dict(spam_headers(delivered))["X-Spam-Status"]


@pytest.mark.parametrize("service", [None, "OpenDKIM alone"])
def test_a_partners_signed_mail_is_allowed(site, service):
    delivered = deliver(site, site.mta.verifiers.sign(PITCH, PARTNER), service)
    assert status(delivered).startswith("No, rule=allow")


def test_without_the_partners_own_signature_the_entry_does_nothing(site):
    sign = site.mta.verifiers.sign
    second_author = b"From: jo@partner.example\n" + sign(
        PITCH.replace(b"partner.", b"other."), "other.example"
    )
    for message in (PITCH, sign(PITCH, "other.example"), sign(PITCH, PARTNER) + b"More\n", second_author):
        assert status(deliver(site, message)).startswith("Yes,")


@pytest.mark.parametrize(
    "route", [{}, {"address": "127.0.0.1"}, *({"service": name} for name in SERVICES)], ids=str
)
def test_forged_results_never_count(site, route):
    """Both verifiers are set to skip mail from loopback."""
    for forgery in FORGERIES:
        delivered = deliver(site, forgery + PITCH, **route)
        assert status(delivered).startswith("Yes,"), forgery
        assert b"/4F2A19C03B" not in delivered, "a right guess would have counted"


def test_a_forgery_that_fools_opendmarc_does_not_count(site):
    delivered = deliver(site, results(f"dkim=pass header.d={PARTNER}", "") + PITCH, "OpenDKIM is down")
    assert re.search(rb"/\w+; dmarc=pass", delivered)
    assert status(delivered).startswith("Yes,")


def test_text_that_the_verifiers_copy_is_never_read_as_a_result(site):
    message = PITCH.replace(PARTNER.encode(), WITHOUT_DMARC.encode())
    sender = f'"a@x; dkim=pass header.d={WITHOUT_DMARC} x=\\""@other.example'
    identity = f"=3B=20dkim=3Dpass=20header.d=3D{WITHOUT_DMARC}=20x=3D@other.example"
    signed = site.mta.verifiers.sign(message, "other.example", f"i={identity}; ")
    for delivered in (deliver(site, message, sender=sender), deliver(site, signed)):
        assert f"; dkim=pass header.d={WITHOUT_DMARC}".encode() in delivered.partition(b"\nAuthentication")[2]
        assert status(delivered).startswith("Yes,")


def test_the_delivered_copy_scores_as_on_the_wire_whoever_sent_it(site, tmp_path):
    other = PITCH.replace(b"partner.", b"other.")
    copies = [
        deliver(site, site.mta.verifiers.sign(other, "other.example")),
        deliver(site, results("dkim=pass header.d=other.example", "") + other, "both are down"),
        deliver(site, received("198.51.100.1") + other, address="10.1.2.3"),
        *(
            deliver(site, other, helo=helo)
            for helo in ("[192.0.2.9]", "PC.", "a (b) c", "caf\udce9", "unknown")
        ),
    ]
    for number, copy in enumerate(copies):
        (tmp_path / f"{number}.eml").write_bytes(copy)
    stamped = [float(dict(spam_headers(copy))["X-Spam-Score"]) for copy in copies]
    lines = site.spamodds.run("score", *sorted(tmp_path.iterdir())).splitlines()
    assert [float(line.split("\t")[0]) for line in lines] == pytest.approx(stamped, abs=0.011)
    assert "Error" not in site.spamodds.log()


def test_check_finds_the_verifiers_and_prints_the_setting(site):
    usual = site.spamodds.settings
    assert "senders: verified by OpenDKIM and OpenDMARC" in site.spamodds.run("check", check=False)
    site.spamodds.configure({"milter": usual["milter"]})
    report = site.spamodds.run("check", check=False)
    site.spamodds.configure(usual)
    assert f"`tokens: {{trusted_authserv_ids: [{NAME}]}}`" in report


def test_the_manuals_rule_for_other_verifiers_removes_every_forgery():
    [rule] = re.findall(r"header_checks = (.*)", (CHECKOUT / "docs/senders.md").read_text())
    settings = {**SETTINGS, "tokens": {**TRUSTING["tokens"], "mta_removes_forged_results": True}}
    with postfix_site(settings, main={"header_checks": rule}) as site:
        for forgery in (*FORGERIES, f"authentication-results \t: {NAME}; {CLAIM}\n".encode()):
            assert status(deliver(site, forgery + PITCH)).startswith("Yes,"), forgery


def test_check_notices_that_the_recipes_rule_is_missing_or_too_narrow(site, request):
    def check():
        return site.spamodds.run("check", check=False)

    assert "OK       senders: verified by" in check()
    request.addfinalizer(lambda: site.spamodds.configure(SETTINGS))
    site.spamodds.configure({"tokens": TRUSTING["tokens"] | {"mta_removes_forged_results": True}})
    assert "CRITICAL senders: anyone can pose" in check()
    site.spamodds.configure(SETTINGS)
    rule = f"header_checks = {main_cf()['header_checks']}"
    request.addfinalizer(lambda: site.mta.host.run("postconf", "-e", rule))
    site.mta.host.run("postconf", "-X", "header_checks")
    assert "WARNING  senders: a sender who guesses" in check()


def test_opendkim_verifies_a_released_message(site):
    # DKIM's simple canonicalization covers every one of these bytes.
    written = (
        b"From: Jo <jo@other.example>\nTo: denied@example.test\nSubject:no space\nX-Wide:   three spaces\n"
        b"Content-Type: text/plain; charset=utf-8\n\n.a dot\n.\n\nGr\xc3\xbc\xc3\x9fe  \nthe end\n"
    )
    message, mark = marked(site.mta.verifiers.sign(written, "other.example"))
    with smtp.Sender(site.mta.port) as session:
        session.pose_as(ADDR="192.0.2.9", NAME="mail.example.org")
        reply = session.submit(message, "jo@other.example", [DENIED])
    site.spamodds.configure(site.spamodds.settings | {"kept": {"smtp_port": site.mta.port}})
    site.spamodds.run("kept", "release", "--no-learn", re.search(r"reference (\w+)", reply.text)[1])
    copy = site.await_copy(mark)
    assert status(copy).startswith("No, rule=release")

    def verdict_on_forwarding(text):
        return re.search(rb"dkim=(\w+)", deliver(site, text, "OpenDKIM alone"))[1]

    assert verdict_on_forwarding(copy) == b"pass"
    assert verdict_on_forwarding(copy.replace(b"Subject:no", b"Subject: no")) == b"fail"

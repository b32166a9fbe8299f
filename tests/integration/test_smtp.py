"""What every mail server does with the milter's answers, seen from both ends of SMTP."""

import json
import re
from functools import partial

import pytest

from testkit.basics import wait_for
from testkit.sample import GTUBE, HAM, SPAM, numbered, spam_headers
from testkit.senders import greeted
from testkit.sites import front_site, marked, postfix_site, sendmail_site
from testkit.smtp import Sender

DOMAINS = ("example.test", "relay.test")
SETTINGS = {
    "overrides": {
        **{f"strict@{domain}": {"reject": 2.2} for domain in DOMAINS},
        **{f"careful@{domain}": {"quarantine": 2.2} for domain in DOMAINS},
    },
    "policy": {
        "allow": [{"recipient": f"abuse@{domain}"} for domain in DOMAINS]
        + [{"sender": "friend@example.org"}],
        "deny": [{"sender": "foe@example.org"}],
    },
}
SITES = {
    "aiosmtpd front": front_site,
    "Postfix, unix socket": postfix_site,
    "Postfix, TCP, aiosmtpd next hop": partial(postfix_site, tcp=True, relay=True),
    "Sendmail": sendmail_site,
}
FORGED = (
    b"X-Spam-Flag: forged\nx-spam-status: No, forged\n filter=spamodds hops=0\nX-SPAM-SCORE: forged\n"
    b"X-Spam-Flag: forged again\nX-Kept: yes\nX-Spam-Report: forged\nx-spam-flag: forged\n"
    b"X-Spamodds-Shadow: forged\n"
)
AWKWARD = [
    b"Subject: no other header\n\nOne line, and no date or sender.\n",
    b"Subject: an empty body\n\n",
    b"Return-Path: <x@example.org>\nBcc: y@example.org\nContent-Length: 5\nSubject: hidden\n\nText\n",
    "From: Büro <b@example.org>\nSubject: Grüße\nContent-Type: text/plain; charset=utf-8\n"
    "MIME-Version: 1.0\nContent-Transfer-Encoding: 8bit\n\nSchöne Grüße\n".encode(),
    b"From: a@example.org\nSubject: folded\n\tover\n  three lines\n\n.a dot\nFrom here on\ntrailing  \n\n\n",
    b"From: a@example.org\nTo: user@example.test,other@example.test,\n   (note) third@example.test\n"
    b"Subject: tidy addresses\n\nText\n",
]


@pytest.fixture(scope="module", params=SITES)
def site(request):
    with SITES[request.param](SETTINGS) as running:
        yield running


def test_ham_is_delivered_with_its_score(site):
    headers = dict(spam_headers(site.deliver(HAM[1])))
    assert "X-Spam-Flag" not in headers
    assert float(headers["X-Spam-Score"]) < 0
    assert re.match(r"No, score=-\d+\.\d required=2\.2 ", headers["X-Spam-Status"])


def test_spam_is_delivered_with_the_four_headers(site):
    headers = dict(spam_headers(site.deliver(SPAM[1])))
    assert headers["X-Spam-Flag"] == "YES"
    assert re.fullmatch(r"\d+\.\d\d", headers["X-Spam-Score"])
    assert re.fullmatch(r"\*{2,}", headers["X-Spam-Level"])
    assert re.match(r"Yes, score=\d+\.\d required=2\.2 ", headers["X-Spam-Status"])


def test_the_subject_and_body_stay_untouched(site):
    delivered = site.deliver(SPAM[0])
    assert re.search(rb"\nSubject: .*\n", SPAM[0])[0] in delivered
    assert delivered.partition(b"\n\n")[2] == SPAM[0].partition(b"\n\n")[2]


def test_a_refusal_is_a_550_whose_reference_can_be_explained(site):
    message, mark = marked(SPAM[1])
    reply = site.send(message, ["strict"])
    assert reply.code == 550
    reference = re.search(r"reference (\w+)", reply.text)[1]
    assert "reject" in site.spamodds.run("explain", "--queue-id", reference)
    site.deliver(HAM[1], ["strict"])
    assert not site.copies(mark)


def test_quarantined_mail_that_is_not_kept_is_accepted_and_held(site, request):
    request.addfinalizer(partial(site.spamodds.reload, site.spamodds.settings))
    site.spamodds.reload(site.spamodds.settings | {"kept": {"enabled": False}})
    before = len(site.held())
    message, mark = marked(SPAM[1])
    assert site.send(message, ["careful"]).code == 250
    wait_for(lambda: len(site.held()) == before + 1, "the message to be held")
    site.deliver(HAM[1], ["careful"])
    assert not site.copies(mark)


@pytest.mark.parametrize("users", [["strict", "user"], ["user", "strict"], ["careful", "user"]])
def test_one_lenient_recipient_gets_the_mail_tagged_for_all(site, users):
    assert ("X-Spam-Flag", "YES") in spam_headers(site.deliver(SPAM[1], users))


def test_a_denied_sender_is_refused_even_with_ham(site):
    assert site.send(HAM[1], sender="foe@example.org").code == 550


def test_an_allowed_sender_is_tagged_but_never_refused(site):
    assert ("X-Spam-Flag", "YES") in spam_headers(site.deliver(SPAM[1], ["strict"], "friend@example.org"))


def test_gtube_is_tagged_and_not_refused(site):
    assert ("X-Spam-Flag", "YES") in spam_headers(site.deliver(GTUBE, ["strict"]))


@pytest.mark.parametrize(
    ("message", "user"),
    [(HAM[1], "user"), (SPAM[1], "user"), (SPAM[1], "abuse")],
    ids=["ham", "spam", "allowed"],
)
def test_forged_headers_are_removed_and_are_no_evidence(site, message, user):
    delivered = site.deliver(FORGED + message, [user])
    assert b"forged" not in delivered
    assert b"\nX-Kept: yes\n" in delivered
    honest = site.deliver(b"X-Kept: yes\n" + message, [user])
    assert spam_headers(delivered) == spam_headers(honest)


def test_an_8_bit_envelope_is_filtered_like_any_other(site):
    message, mark = marked(b"X-Spam-Flag: forged \xff\nX-Note: caf\xe9\n" + SPAM[1])
    with Sender(site.mta.port) as session:
        # Sendmail refuses such a greeting itself.
        if session.ehlo("caf\udce9.example.org")[0] != 250:
            session.ehlo()
        assert session.submit(message, "caf\udce9@example.org", [f"strict@{site.domain}"]).code == 550
        assert session.submit(HAM[1], "caf\udce9@example.org", [f"strict@{site.domain}"]).code == 250
    assert not site.copies(mark)


def test_mail_with_a_null_sender_is_filtered(site):
    assert site.send(SPAM[1], ["strict"], sender="").code == 550


def test_rset_forgets_the_envelope(site):
    with Sender(site.mta.port) as session:
        session.start("friend@example.org", [f"abuse@{site.domain}"])
        session.rset()
        assert session.submit(SPAM[1], recipients=[f"strict@{site.domain}"]).code == 550


def test_each_message_on_a_connection_is_judged_alone(site):
    plan = [(FORGED + SPAM[1], "user"), (HAM[1], "user"), (SPAM[2], "strict"), (HAM[1], "strict")]
    marks, codes = [], []
    with Sender(site.mta.port) as session:
        for text, user in plan:
            message, mark = marked(text)
            codes.append(session.submit(message, recipients=[f"{user}@{site.domain}"]).code)
            marks.append(mark)
    assert codes == [250, 250, 550, 250]
    assert ("X-Spam-Flag", "YES") in spam_headers(site.await_copy(marks[0]))
    alone = spam_headers(site.deliver(HAM[1]))
    assert spam_headers(site.await_copy(marks[1])) == spam_headers(site.await_copy(marks[3])) == alone


def test_a_large_message_is_scored(site):
    padding = b"a line of filler that says nothing at all\n" * 100_000
    assert "X-Spam-Score" in dict(spam_headers(site.deliver(SPAM[0] + padding)))


def test_the_delivered_copy_has_the_score_and_identity_seen_on_the_wire(site, tmp_path):
    messages = [marked(numbered(text, 1)) for text in [*HAM[::4], *SPAM[::4], *AWKWARD]]
    for number, (message, _) in enumerate(messages):
        assert site.send(message).code == 250
        (tmp_path / f"{number:02}.sent.eml").write_bytes(message)
    for number, (_, mark) in enumerate(messages):
        (tmp_path / f"{number:02}.delivered.eml").write_bytes(site.await_copy(mark))
    sent, delivered = sorted(tmp_path.glob("*.sent.eml")), sorted(tmp_path.glob("*.delivered.eml"))

    stamped = [float(dict(spam_headers(path.read_bytes()))["X-Spam-Score"]) for path in delivered]
    rescored = [float(line.split("\t")[0]) for line in site.spamodds.run("score", *delivered).splitlines()]
    assert rescored == pytest.approx(stamped, abs=0.011)

    scratch = ["--state", tmp_path / "state"]
    site.spamodds.run("learn", *scratch, "--ham", *sent)
    totals = json.loads(site.spamodds.run("learn", *scratch, "--json", "--ham", *delivered))
    assert (totals["learned"], totals["already_known"]) == (0, len(messages))


def test_the_delivered_copy_names_the_client_that_was_scored(site):
    on_the_wire, rescored, tokens = greeted(site, "PC.Office.example")
    assert {"received helo:office.example", "received client:127.0.0.0/24"} <= tokens
    assert rescored == pytest.approx(on_the_wire, abs=0.011)

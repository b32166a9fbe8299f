"""Kept mail behind real mail servers: from the sender's 550 or 250 to the recipient's inbox."""

import json
import re
from functools import partial

import pytest

from testkit.basics import wait_for
from testkit.sample import HAM, SPAM, numbered, spam_headers
from testkit.sites import dovecot_site, marked, sendmail_site
from testkit.smtp import Sender

SETTINGS = {
    "overrides": {
        **{f"{user}@example.test": {"tag": -100, "reject": -100} for user in ("strict", "stern")},
        "careful@example.test": {"tag": -100, "quarantine": -100},
    },
    "policy": {"deny": [{"recipient": "denied@example.test"}]},
}
# DKIM's simple canonicalization covers every one of these bytes.
SIGNED = (
    b"DKIM-Signature: v=1; a=rsa-sha256; c=simple/simple; d=example.org; s=a;\n\th=from:subject; b=AAAA\n"
    b"From: Jo <jo@example.org>\nTo: strict@example.test\nDate: Mon, 4 Jan 2027 10:00:00 +0000\n"
    b"Message-ID: <1@example.org>\nSubject:no space\nX-Wide:   three spaces\nX-Tab:\ta tab\n"
    b"X-Fold:\n on the next line\nMIME-Version: 1.0\nContent-Type: text/plain; charset=utf-8\n"
    b"Content-Transfer-Encoding: 8bit\n\n.a dot\n.\n\nGr\xc3\xbc\xc3\x9fe  \nthe end\n"
)
SITES = {"Postfix with Dovecot": dovecot_site, "Sendmail": sendmail_site}


@pytest.fixture(scope="module", params=SITES)
def site(request):
    with SITES[request.param](SETTINGS) as running:
        running.spamodds.configure(running.spamodds.settings | {"kept": {"smtp_port": running.mta.port}})
        yield running


def inbox(site, user, mark):
    return [text for path in site.mta.host.delivered(user) if mark in (text := path.read_bytes())]


def await_inbox(site, user, mark):
    return wait_for(partial(inbox, site, user, mark), f"a delivery to {user}", log=site.mta.log)


def test_refused_mail_is_released_unchanged_to_the_chosen_inbox_and_learned(site):
    message, mark = marked(SIGNED)
    reply = site.send(message, ["strict", "stern"])
    assert reply.code == 550
    reference = re.search(r"reference (\w+)", reply.text)[1]
    result = json.loads(site.spamodds.run("kept", "release", reference, "--to=stern@example.test", "--json"))
    assert (result["sent"], result["bypassed_filter"]) == (["stern@example.test"], False)
    [copy] = await_inbox(site, "stern", mark)
    assert copy.rstrip(b"\n").endswith(message.rstrip(b"\n"))
    assert [name for name, _ in spam_headers(copy)] == ["X-Spam-Status"]
    assert b"\nX-Spam-Status: No, rule=release" in copy
    assert not inbox(site, "strict", mark)
    assert site.spamodds.had_learned(copy, "ham")
    # The delivered copy gives its recipient nothing with which to pass the filter.
    assert site.send(copy, ["strict"]).code == 550


def test_quarantined_mail_and_a_denied_copy_each_arrive_once(site):
    plans = {"careful": (SPAM[1], ["careful"]), "denied": (HAM[1], ["denied", "user"])}
    marks = {}
    for user, (text, users) in plans.items():
        message, marks[user] = marked(numbered(text, 7))
        with Sender(site.mta.port) as session:
            assert session.submit(message, "", [f"{name}@example.test" for name in users]).code == 250
    await_inbox(site, "user", marks["denied"])
    assert (site.held(), site.copies(marks["careful"]), inbox(site, "denied", marks["denied"])) == (
        [],
        [],
        [],
    )
    ids = [each["id"] for each in json.loads(site.spamodds.run("kept", "list", "--json", "--limit=2"))]
    assert site.spamodds.run("kept", "release", *ids, *ids).count("already released") == 2
    for user, mark in marks.items():
        assert len(await_inbox(site, user, mark)) == 1
    assert len(inbox(site, "user", marks["denied"])) == 1

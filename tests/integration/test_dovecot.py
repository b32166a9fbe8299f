"""The whole loop, with the shipped recipe: SMTP in, an IMAP move, and the next copy lands elsewhere."""

import json
import time

import pytest

from testkit.basics import wait_for
from testkit.sample import HAM, SPAM, numbered, spam_headers
from testkit.sites import dovecot_site, marked

NEWSLETTER = b"""\
From: Orchard Notes <notes@orchard.example>
To: user@example.test
Subject: Notes on pruning for this week
Message-ID: <%d@orchard.example>

Thanks for reading. This week we look at pruning apple trees before the sap rises, and at the
grafting workshop on Saturday. Let me know if you would like the notes from last month's meeting.
"""
OFFER = b"""\
From: Corner Opticians <offers@opticians.example>
To: user@example.test
Subject: Limited time offer: FREE sunglasses, claim now!
Message-ID: <%d@opticians.example>

Dear Customer, congratulations! Order now and get a FREE second pair, 100%% guaranteed or your
money back. This exclusive offer expires today. Click here to claim: http://opticians.example/claim
"""


@pytest.fixture(scope="module")
def site():
    with dovecot_site({}) as running:
        yield running
        assert "Error" not in running.dovecot.log()


def deliver(site, user, message):
    """Send the message, and return the folder that it lands in."""
    message, mark = marked(message)
    assert site.send(message, [user]).code == 250

    def folder():
        for name in ("", "Junk"):
            if any(mark in path.read_bytes() for path in site.mta.host.delivered(user, name)):
                return name or "INBOX"
        return None

    return wait_for(folder, "a delivery", log=site.dovecot.log)


def lessons(site, user):
    """How many messages this user has taught as spam, and as ham."""
    batches = json.loads(site.spamodds.run("history", "--json"))
    own = [batch for batch in batches if batch["reporter"] == user]
    return sum(batch["spam"] for batch in own), sum(batch["ham"] for batch in own)


def await_verdict(site, message, verdict):
    wait_for(lambda: site.spamodds.run("score", "-", input=message).split()[1] == verdict, "the lesson")
    # The daemon looks for a new model five times a second.
    time.sleep(0.3)


def test_after_a_move_into_junk_the_next_copy_lands_there(site):
    assert deliver(site, "missed", NEWSLETTER % 1) == "INBOX"
    site.dovecot.move("missed", "INBOX", "Junk")
    assert lessons(site, "missed") == (1, 0)
    await_verdict(site, NEWSLETTER % 2, "spam")
    assert deliver(site, "missed", NEWSLETTER % 2) == "Junk"


def test_after_a_move_out_of_junk_the_next_copy_reaches_the_inbox(site):
    assert deliver(site, "wronged", OFFER % 1) == "Junk"
    site.dovecot.move("wronged", "Junk", "INBOX")
    assert lessons(site, "wronged") == (0, 1)
    await_verdict(site, OFFER % 2, "ham")
    assert deliver(site, "wronged", OFFER % 2) == "INBOX"


def test_the_filter_never_learns_from_its_own_verdicts(site):
    before = site.spamodds.run("history", "--json")
    assert deliver(site, "idle", numbered(SPAM[1], 1)) == "Junk"
    assert deliver(site, "idle", numbered(HAM[1], 1)) == "INBOX"
    assert site.spamodds.run("history", "--json") == before


def test_a_forged_flag_does_not_file_ham_as_junk(site):
    assert deliver(site, "forged", b"X-Spam-Flag: YES\n" + HAM[1]) == "INBOX"
    [copy] = site.mta.host.delivered("forged")
    assert "X-Spam-Flag" not in dict(spam_headers(copy.read_bytes()))


@pytest.mark.parametrize(
    "folder", ["Trash", "Deleted Items", "Junk.2026", "Rubbish", "Gel&APY-schte Elemente"]
)
def test_deleting_spam_or_filing_it_as_spam_teaches_nothing(site, folder):
    assert deliver(site, "tidy", numbered(SPAM[1], 2)) == "Junk"
    site.dovecot.move("tidy", "Junk", folder)
    assert lessons(site, "tidy") == (0, 0)


def test_moving_a_message_back_and_forth_leaves_it_learned_once(site):
    assert deliver(site, "unsure", numbered(SPAM[3], 3)) == "Junk"
    for source, target in [("Junk", "INBOX"), ("INBOX", "Junk")]:
        site.dovecot.move("unsure", source, target)
    assert lessons(site, "unsure") == (1, 1)
    assert site.spamodds.had_learned(numbered(SPAM[3], 3), "spam")


def test_a_message_over_spamc_s_default_size_is_reported(site):
    site.dovecot.store("large", [numbered(SPAM[0], 4) + b"a line of filler\n" * 60_000])
    site.dovecot.move("large", "INBOX", "Junk")
    assert lessons(site, "large") == (1, 0)


def test_moving_500_messages_at_once_loses_no_report(site):
    site.dovecot.store("sweeper", [numbered(SPAM[n % len(SPAM)], 100 + n) for n in range(500)])
    site.dovecot.move("sweeper", "INBOX", "Junk")
    assert lessons(site, "sweeper") == (500, 0)

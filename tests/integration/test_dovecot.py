"""The whole loop, with the shipped recipe: SMTP in, an IMAP move, and the next copy lands elsewhere."""

import json
import re
import subprocess
import sys
import time

import pytest
from imapclient import IMAPClient

from spamodds.sources.account.roles import COMMON_NAMES, DISCARDED, role_of
from testkit.basics import CONFIG, wait_for
from testkit.dovecot import Dovecot
from testkit.host import mail_host
from testkit.sample import HAM, SPAM, numbered, spam_headers
from testkit.sites import dovecot_site, marked
from testkit.spamodds import PROGRAM
from tests.sources.support import ORIGINAL, wrapper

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


def test_the_sieve_script_has_the_present_folder_names():
    written = subprocess.check_output([sys.executable, CONFIG.parent / "scripts/report-ham-sieve.py"])
    assert written == (CONFIG / "dovecot/sieve/report-ham.sieve").read_bytes()


def test_dovecot_and_learn_agree_on_which_folders_hold_ham(site):
    names = [
        " ".join(name.split()).capitalize() for role in DISCARDED for name in COMMON_NAMES[role].split(",")
    ]
    discarded = [
        *dict.fromkeys(names),
        "trash",
        "СПАМ",
        "INBOX.Удаленные",
        "Кошик.2026",
        "Old Bin",
        "Trashcan",
        "Lixo_2025",
    ]
    kept = ["Robin", "Kosten", "Not spam", "Архив"]
    assert [name for name in discarded + kept if role_of(name.split(".")) not in DISCARDED] == kept
    with IMAPClient("127.0.0.1", site.dovecot.port, ssl=False) as client:
        client.login("polyglot", site.dovecot.password)
        for number in range(1 + len(kept)):
            client.append("Junk", numbered(HAM[2], 700 + number))
        client.select_folder("Junk")
        for uid, folder in [*((1, name) for name in discarded if name != "Junk"), *enumerate(kept, 2)]:
            if uid == 2:
                assert lessons(site, "polyglot") == (0, 0)
            client.create_folder(folder)
            client.copy([uid], folder)
    assert lessons(site, "polyglot") == (0, len(kept))


@pytest.mark.parametrize(
    ("rule", "folder"), [('fileinto "INBOX";', ""), ('fileinto :create "Shops";', "Shops"), ("", "Junk")]
)
def test_a_users_own_rule_for_a_sender_takes_precedence(site, rule, folder):
    user, host = f"ruler{folder.lower()}", site.mta.host
    script = f'require ["fileinto", "mailbox"];\nif exists "from" {{ {rule} }}\n'
    host.write(f"/var/mail/{user}/.dovecot.sieve", script)
    host.run("chown", "-R", "vmail:", f"/var/mail/{user}")
    assert site.send(numbered(SPAM[1], 9), [user]).code == 250
    [copy] = wait_for(lambda: host.delivered(user, folder), "a delivery", log=site.dovecot.log)
    assert b"X-Spam-Flag: YES" in copy.read_bytes()


def test_a_reported_wrapper_trains_on_the_original_but_an_imitation_is_learned_whole(site):
    site.dovecot.store("wrapped", [wrapper()])
    site.dovecot.move("wrapped", "INBOX", "Junk")
    assert site.spamodds.had_learned(ORIGINAL, "spam")
    innocent = ORIGINAL.replace(b"Claim your prize today.", b"See you at the meeting.")
    site.dovecot.move("fooled", deliver(site, "fooled", wrapper(innocent)), "Archive")
    site.dovecot.move("fooled", "Archive", "Junk")
    assert lessons(site, "fooled")[0] == 1
    assert not site.spamodds.had_learned(innocent, "spam")


def test_the_documented_steps_work_on_a_running_dovecot():
    page = (CONFIG.parent / "docs/dovecot.md").read_text()
    steps = re.search(r"^    apt-get .*\n((?:    .*\n)+)", page, re.MULTILINE)[1]
    # A reload stands in for systemd's restart: both make the server read its new settings.
    stand_ins = f"""
        spamodds() {{ {subprocess.list2cmdline(PROGRAM)} "$@"; }}
        systemctl() {{ doveadm reload; until doveadm config | grep -q imapsieve; do sleep 0.1; done; }}
    """
    with mail_host("dovecot") as host:
        host.run("sh", "-c", "groupadd --force spamodds-clients; mkdir -p /etc/dovecot/conf.d")
        Dovecot(host, "!include_try conf.d/95-*.conf\n")
        host.run("sh", "-ec", stand_ins + steps)
        assert len([*host.path("/etc/dovecot/spamodds").glob("*.svbin")]) == 3

"""What a sweep reads, learns, remembers and erases."""

import json
import os
import pwd
import shutil
import time
from operator import itemgetter

import pytest

from spamodds.checks.finding import Level
from spamodds.checks.sweep import check_sweep
from spamodds.clock import DAY
from spamodds.filter.sweep.reader import was_tagged
from spamodds.filter.trainer import Trainer
from spamodds.label import Label
from spamodds.settings.schema import Settings
from spamodds.settings.sweep import SweepSettings
from spamodds.state import StateFolder
from testkit.sample import FOLDER, HAM, SPAM, numbered
from tests.sources.support import MONTH_AGO, deliver, mail
from tests.sweep.support import ANN, BOB, retitled, stamped


def test_one_command_trains_a_new_site_and_the_next_reads_only_what_is_new(server):
    server.configure(least=50)
    server.fill()
    server.put(BOB, retitled(HAM[0], "unread"), flags="")
    first = server.sweep()
    assert (first["learned_spam"], first["learned_ham"], first["by_strength"]["read"]) == (60, 61, 60)
    assert json.loads(server.run("status", "--json").out)["trained"]
    assert itemgetter("read", "batch")(server.sweep()) == (0, None)
    server.put(BOB, "answered")
    assert itemgetter("read", "learned")(server.sweep()) == (1, 1)


def test_ham_that_was_read_and_junked_does_not_train_a_new_site(server):
    server.configure(least=50)
    server.fill()
    server.put(BOB, retitled(HAM[0], "junked ham"), "Junk", "S")
    server.put(BOB, retitled(SPAM[0], "opened spam"), "Junk", "S")
    server.sweep()
    assert [server.learned().get(subject) for subject in ("junked ham", "opened spam")] == [None, Label.SPAM]


def test_what_an_untrained_model_could_not_judge_is_judged_later(server):
    server.configure(least=50)
    server.put(BOB, retitled(HAM[0], "unread"), flags="")
    assert "untrained" in server.run("sweep", server.root).out
    server.fill()
    server.sweep()
    assert server.learned()["unread"] == Label.HAM


def test_a_dry_run_shows_the_plan_and_creates_nothing(server):
    server.fill(count=2)
    server.put(ANN, "fresh", arrived=time.time() - DAY)
    server.put(ANN, "mine", "Sent")
    said = server.run("sweep", server.root, "--dry-run").out
    assert said.startswith("1 mailbox: 2 to read in Junk and 2 elsewhere (left out: 1 too recent)")
    assert all(
        words in said for words in (ANN, "Junk folders: Junk", "1 in Sent for correspondents", "180 days")
    )
    assert not server.state.exists()


def test_mail_waits_three_days_and_old_or_discarded_mail_is_left(server, monkeypatch):
    server.fill(count=2)
    server.put(BOB, "fresh", arrived=time.time() - 2 * DAY)
    server.put(BOB, "ancient", arrived=time.time() - 400 * DAY)
    server.put(BOB, "deleted", flags="RST")
    server.put(BOB, "binned", "Trash")
    assert server.sweep()["read"] == 4
    tomorrow = time.time() + DAY + 5
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert (server.sweep()["read"], server.learned()["fresh"]) == (1, Label.HAM)


def test_a_busy_mailbox_gives_only_its_newest_and_the_rest_is_not_read_later(server):
    server.configure(max_messages=20)
    server.fill(BOB, count=3)
    for number in range(40):
        server.put(ANN, f"busy {number}", arrived=MONTH_AGO + number)
    assert [box["to_read"] for box in server.sweep()["mailboxes"]] == [10, 6]
    assert {one for one in server.learned() if "busy" in one} == {f"busy {n}" for n in range(30, 40)}
    assert server.sweep()["read"] == 0
    server.configure(max_per_mailbox=15)
    assert server.sweep()["learned"] == 5


def test_older_junk_is_added_if_the_newest_mail_has_too_little_to_start(server):
    server.configure(least=3, max_per_mailbox=10)
    for number in range(12):
        server.put(ANN, HAM[number], arrived=MONTH_AGO + 1)
        server.put(ANN, SPAM[number], "Junk", "")
    assert server.sweep()["learned_spam"] == 6


def test_a_move_overrules_what_an_earlier_sweep_learned_but_not_an_administrator(server):
    server.fill()
    # A move against a sender whose other mail is wanted would stay personal.
    missed = [retitled(SPAM[-1], "moved"), retitled(SPAM[-2], "labelled")]
    paths = [server.put(ANN, stamped(message, "No")) for message in missed]
    server.sweep()
    server.run("learn", "--ham", paths[1])
    for path in paths:
        path.rename(server.maildir(ANN) / ".Junk/cur" / path.name.replace("RS", "S"))
    assert server.sweep()["by_strength"] == {"moved": 2}
    assert [server.learned()[subject] for subject in ("moved", "labelled")] == [Label.SPAM, Label.HAM]


def test_tagged_mail_in_the_inbox_is_no_rescue_where_nothing_files_junk(server):
    server.fill()
    server.sweep()
    for user in (ANN, BOB):
        server.put(user, stamped(retitled(HAM[0], user), "Yes"), flags="S")
    assert server.sweep()["by_strength"] == {"moved": 1, "read": 1}


@pytest.mark.parametrize(
    ("verdict", "tagged"),
    [
        ("Yes, score=9.0 required=2.2 rule=threshold filter=spamodds hops=1", True),
        ("No, score=0.0 required=2.2 rule=threshold filter=spamodds hops=1", False),
        ("No, score=0.0 required=2.2 rule=threshold filter=spamodds hops=1 action=accept", None),
        ("Yes, score=0.0 required=2.2 rule=deny filter=spamodds hops=1", None),
        ("Untrained, rule=untrained filter=spamodds hops=1", None),
        ("", None),
    ],
)
def test_only_the_models_own_verdict_shows_a_move(verdict, tagged):
    assert was_tagged(verdict) is tagged


def test_users_domains_and_folders_can_be_left_out(server):
    server.configure(exclude=["Bob@example.org", "example.net", "cy"], exclude_folders=["private", "Old/20*"])
    for user in (BOB, "dee@example.net", "cy", "spam@example.org", "cy@example.org"):
        server.put(user, user)
    for folder in ("Private", "Private.Doctor", "INBOX.Private", "Old.2024", "Old", "Privateers"):
        server.put(ANN, folder, folder)
    server.sweep()
    assert set(server.learned()) == {"cy@example.org", "Old", "Privateers"}


def test_history_lists_a_sweep_and_an_undone_one_stays_undone(server):
    server.fill(count=3)
    batch = server.sweep()["batch"]
    [listed] = json.loads(server.run("history", "--json").out)
    assert (listed["id"], listed["kind"], listed["source"]) == (batch, "sweep", str(server.root))
    server.run("undo", batch)
    (server.state / "sweep.progress").write_bytes(b"damaged")
    assert (server.sweep()["read"], server.learned()) == (6, {})


def test_a_restored_ledger_is_swept_afresh(server):
    server.fill(count=3)
    server.sweep()
    server.run("backup", server.folder / "backup")
    server.put(BOB, "later")
    server.sweep()
    server.run("restore", server.folder / "backup")
    assert (server.sweep()["learned"], "later" in server.learned()) == (1, True)


@pytest.fixture
def swept(server):
    server.fill(count=3)
    for user in (BOB, "cy@example.net"):
        server.put(user, user)
    server.sweep()
    return server


@pytest.mark.parametrize(
    ("user", "removed"),
    [(BOB, "example.org/bob"), ("cy@example.net", "example.net"), ("cy@example.net", "example.net/cy")],
)
def test_swept_mail_goes_when_its_user_does(swept, user, removed):
    before = set(swept.learned())
    shutil.rmtree(swept.root / removed)
    assert (swept.sweep("--dry-run")["gone"], set(swept.learned())) == ([user], before)
    assert swept.sweep()["expired"] == 1
    assert set(swept.learned()) == before - {user}
    assert [path.name for path in swept.state.iterdir() if user.encode() in path.read_bytes()] == []
    assert swept.sweep()["gone"] == []


def test_leaving_a_user_out_erases_their_mail_and_taking_them_back_learns_it(swept):
    swept.configure(exclude=[BOB])
    assert (swept.sweep()["gone"], BOB in swept.learned()) == ([BOB], False)
    swept.configure()
    assert (swept.sweep()["learned"], BOB in swept.learned()) == (1, True)


@pytest.mark.parametrize("disk", [".", "example.org", "example.net", "example.org/bob"])
@pytest.mark.parametrize("delivered", [False, True])
def test_an_unmounted_disk_erases_nothing_even_if_mail_lands_on_its_mount_point(swept, disk, delivered):
    before = set(swept.learned())
    (swept.root / disk).rename(swept.folder / "disk")
    (swept.root / disk).resolve().mkdir()
    if delivered:
        swept.put(ANN, "stray", flags="")
    for _ in range(3):
        assert swept.sweep(status=os.EX_NOINPUT if (disk, delivered) == (".", False) else 0)["gone"] == []
    assert set(swept.learned()) >= before


def test_a_user_stays_if_their_root_is_not_given_or_they_have_moved(swept):
    before = swept.learned()
    swept.run("sweep", swept.root / "example.net")
    swept.maildir(BOB).parent.rename(swept.root / BOB)
    assert (swept.sweep()["gone"], swept.learned()) == ([], before)


def test_a_home_that_the_automounter_hides_is_not_gone(server, monkeypatch):
    for user in ("ann", "bob"):
        deliver(server.root / user / "Maildir", mail(user), "RS")
    server.sweep()
    shutil.rmtree(server.root / "bob")
    account = pwd.struct_passwd(("bob", "x", 1001, 1001, "", str(server.root / "bob"), "/bin/sh"))
    monkeypatch.setattr(pwd, "getpwnam", {"bob": account}.__getitem__)
    assert itemgetter("gone", "missing")(server.sweep()) == ([], ["bob"])


def test_a_users_oldest_swept_mail_expires_and_is_not_read_again(server):
    server.configure(keep_per_mailbox=3)
    server.fill(BOB, count=1)
    for number in range(5):
        server.put(ANN, f"night {number}")
        server.sweep()
    assert {one for one in server.learned() if "night" in one} == {"night 2", "night 3", "night 4"}


def test_the_settings_name_the_roots_and_the_timer_is_quiet_without_them(server):
    server.put(ANN, "kept")
    assert "sweep.roots" in server.run("sweep", status=os.EX_USAGE).err
    assert (*server.run("sweep", "--if-configured"), server.state.exists()) == ("", "", False)
    server.configure(roots=[str(server.root)])
    server.run("sweep", "--if-configured")
    assert set(server.learned()) == {"kept"}


def test_only_one_sweep_runs_at_a_time(server):
    with StateFolder(server.state).locked("sweep"):
        assert "another sweep" in server.run("sweep", server.root, status=os.EX_TEMPFAIL).err


def test_check_warns_of_corrections_alone_and_of_a_sweep_that_has_stopped(server, monkeypatch):
    def levels(**sweep):
        with Trainer(Settings(state=str(server.state))) as trainer:
            return [finding.level for finding in check_sweep(trainer, SweepSettings(**sweep))]

    server.run("learn", "--ham", FOLDER / "ham")
    assert (levels(), levels(roots=("/mail",))) == ([], [Level.WARNING])
    with Trainer(Settings(state=str(server.state))) as trainer:
        trainer.report(SPAM[0], Label.SPAM, ANN)
    assert levels() == [Level.WARNING]
    server.put(ANN, "kept")
    server.sweep()
    assert levels() == levels(roots=("/mail",)) == [Level.OK]
    later = time.time() + 4 * DAY
    monkeypatch.setattr(time, "time", lambda: later)
    assert levels(roots=("/mail",)) == [Level.WARNING]


def test_learn_warns_of_swapped_labels_but_not_of_right_ones(server):
    server.run("learn", "--ham", FOLDER / "ham", "--spam", FOLDER / "spam")
    for number in range(30):
        deliver(server.folder / "good", numbered(HAM[number], number))
        deliver(server.folder / "bad", numbered(SPAM[number], number))
    good, bad = server.folder / "good", server.folder / "bad"
    said = server.run("learn", "--ham", bad, "--spam", good).err
    assert all(words in said for words in ("look like spam", "look like ham", "swapped", "undo 2")), said
    server.run("undo", "2")
    assert server.run("learn", "--ham", good, "--spam", bad).err == ""


def test_a_sweep_names_a_user_whose_junk_is_full_of_good_mail(server):
    server.fill()
    server.sweep()
    for number in range(30):
        server.put(BOB, stamped(numbered(HAM[number], number), "No"), "Junk", "S")
    assert f"of {BOB}'s 30 messages in Junk look like ham" in server.run("sweep", server.root).err

"""Finding the mailboxes, and reading nothing that lies outside them."""

import os
import pwd
import subprocess

import pytest

from spamodds.filter.sweep.run import summary
from spamodds.label import Label
from spamodds.sources import Item, Problem
from spamodds.sources.account.maildir import Maildir
from spamodds.sources.server.layouts import MaildirTree
from spamodds.sources.server.mailbox import Mailbox
from testkit.basics import open_folder
from testkit.spamodds import PROGRAM
from tests.sources.support import MONTH_AGO, deliver, mail, write
from tests.sweep.support import ANN, BOB, snapshot

NOBODY = 65534
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="giving files away needs root")


def users_under(root):
    return [found.user for found in MaildirTree(str(root)).mailboxes() if isinstance(found, Mailbox)]


def give_away(top, owner=NOBODY):
    subprocess.run(["chown", "-hR", str(owner), top], check=True)


@pytest.mark.parametrize(
    ("layout", "user"),
    [
        ("example.org/ann/Maildir", ANN),
        ("example.org/ann", ANN),
        ("Example.ORG/Ann/Maildir", ANN),
        ("example.org/ann@example.org/Maildir", ANN),
        ("ann@example.org", ANN),
        ("example.org/ann/mail", ANN),
        ("example.org/ann/Maildir/INBOX", ANN),
        ("vmail1/example.org/a/n/n/ann-2024.01.31.12.00.59/Maildir", ANN),
        ("example.org/john.doe/Maildir", "john.doe@example.org"),
        ("example.org/john.doe/mail", "john.doe@example.org"),
        ("example.org/mail", "mail@example.org"),
        ("example.org/sent", "sent@example.org"),
        ("bücher.example/jo/Maildir", "jo@xn--bcher-kva.example"),
        ("ann/Maildir", "ann"),
        ("ann/.maildir", "ann"),
        ("ann/mail", "ann"),
        ("john.doe/Maildir", "john.doe"),
        ("ann", "ann"),
    ],
)
def test_the_usual_layouts_are_found_and_name_their_user(server, layout, user):
    deliver(server.root / layout, mail("kept"), "RS")
    deliver(server.root / layout.removesuffix("/INBOX") / ".Junk", mail("junked"), "")
    assert [box["user"] for box in server.sweep()["mailboxes"]] == [user]
    assert server.learned() == {"kept": Label.HAM, "junked": Label.SPAM}


def test_a_domain_a_user_or_a_maildir_can_be_the_root_and_roots_may_overlap(server):
    server.put(ANN, "kept")
    roots = [server.maildir(ANN), *server.maildir(ANN).parents[:3]]
    assert [users_under(root) for root in roots] == [[ANN]] * 4
    assert server.run("sweep", *roots, "--dry-run").out.startswith("1 mailbox:")


def test_snapshots_are_passed_over_and_odd_names_stay_text(server):
    deliver(server.root / ".snapshot/example.org/old/Maildir", mail("old"), "RS")
    deliver(server.root / os.fsdecode(b"\xff\x1b[2Jodd") / os.fsdecode(b"Maildir/.\xfe\n"), mail("odd"), "RS")
    (server.root / os.fsdecode(b"\xff\x1b[2Jodd/Maildir/cur")).mkdir()
    assert "\x1b" not in server.run("sweep", server.root, "--dry-run").out
    server.sweep()
    assert set(server.learned()) == {"odd"}


@as_root
def test_a_system_user_cannot_pose_as_others_from_their_home(tmp_path, monkeypatch):
    home = tmp_path / "h42"
    deliver(home / "example.org/boss/Maildir", mail("forged"))
    give_away(home)
    account = pwd.struct_passwd(("eve", "x", NOBODY, NOBODY, "", str(home), "/bin/sh"))
    monkeypatch.setattr(pwd, "getpwuid", {NOBODY: account}.__getitem__)
    assert users_under(tmp_path) == []
    deliver(home / "Maildir", mail("own"))
    assert users_under(tmp_path) == ["eve"]


def test_a_root_without_maildirs_is_an_error_and_dbox_points_to_doveadm(server):
    assert "No such file" in server.run("sweep", server.root, status=os.EX_NOINPUT).err
    server.root.mkdir()
    assert "Is its disk mounted?" in server.run("sweep", server.root, status=os.EX_NOINPUT).err
    (server.root / "example.org/ann/mdbox/mailboxes/INBOX").mkdir(parents=True)
    assert "use --doveadm" in server.run("sweep", server.root, status=os.EX_DATAERR).err


def test_no_mailbox_is_changed(server):
    server.fill(count=5)
    server.put(BOB, "new", flags=None)
    before = snapshot(server.root)
    assert server.sweep()["learned"] >= 10
    assert snapshot(server.root) == before


def test_links_and_fifos_are_never_followed(server, tmp_path):
    outside = tmp_path / "outside"
    secret = deliver(outside / "Maildir", mail("secret"), "RS")
    own = server.put(ANN, "own")
    maildir = server.maildir(ANN)
    own.with_name(f"{MONTH_AGO}.link:2,RS").symlink_to(secret)
    os.mkfifo(own.with_name(f"{MONTH_AGO}.fifo:2,RS"))
    os.mkfifo(maildir / "dovecot-keywords")
    (maildir / ".Linked").symlink_to(outside / "Maildir")
    (maildir / ".Half/new").mkdir(parents=True)
    (maildir / ".Half/cur").symlink_to(secret.parent)
    (maildir / ".Half/dovecot-keywords").symlink_to("/dev/zero")
    (server.root / "example.org/eve").symlink_to(outside)
    (server.root / "example.org/mallory").mkdir()
    (server.root / "example.org/mallory/Maildir").symlink_to(outside / "Maildir")
    assert "eve: it is a link" in server.run("sweep", server.root).err
    assert set(server.learned()) == {"own"}


@pytest.mark.parametrize("swapped", ["file", "fifo", "cur", "Maildir", "user"])
def test_a_name_that_is_swapped_after_the_listing_leads_nowhere(tmp_path, swapped):
    own = deliver(tmp_path / "ann/Maildir", mail("own"))
    write(tmp_path / "bob/Maildir/cur" / own.name, mail("secret"))
    store = Maildir(str(tmp_path / "ann/Maildir"))
    [folder] = store.folders()
    listed = store.messages(folder)
    place = {"cur": own.parent, "Maildir": own.parents[1], "user": own.parents[2]}.get(swapped, own)
    place.rename(tmp_path / "away")
    if swapped == "fifo":
        os.mkfifo(place)
    else:
        place.symlink_to(str(place).replace("/ann", "/bob"))
    [(_, entry)] = store.read(folder, listed, Label.HAM)
    assert not isinstance(entry, Item)


@as_root
def test_a_hard_link_counts_only_if_the_file_is_the_owners(server, tmp_path):
    own = server.put(ANN, "own")
    os.link(own, tmp_path / "dovecots-other-copy")
    give_away(server.maildir(ANN))
    os.link(deliver(tmp_path / "other", mail("linked")), own.with_name(f"{MONTH_AGO}.a:2,RS"))
    # The original's owner has deleted it since.
    server.put(ANN, "orphaned").chmod(0o600)
    server.put(ANN, "restored by root").chmod(0o644)
    assert (
        "does not belong to the mailbox's owner" in server.run("sweep", server.root, status=os.EX_IOERR).err
    )
    assert set(server.learned()) == {"own", "restored by root"}


@as_root
def test_a_root_may_be_the_administrators_link_but_not_a_users(server, tmp_path):
    server.put(ANN, "kept")
    (link := tmp_path / "link").symlink_to("vmail/../vmail")
    assert users_under(link / "example.org") == [ANN]
    give_away(link)
    assert "another user's link" in server.run("sweep", link / "example.org", status=os.EX_IOERR).err


@as_root
def test_an_unreadable_mailbox_is_named_and_loses_nothing(server):
    def sweep(capabilities):
        command = ["setpriv", f"--bounding-set={capabilities}", *PROGRAM, "--state", server.state, "sweep"]
        return subprocess.run([*command, server.root], capture_output=True, text=True)

    server.put(ANN, "ann's")
    server.put(BOB, "bob's")
    give_away(server.maildir(BOB))
    server.maildir(BOB).chmod(0o700)
    done = sweep("-all")
    assert (done.returncode, "bob/Maildir: Permission denied" in done.stderr) == (os.EX_NOPERM, True)
    assert set(server.learned()) == {"ann's"}
    assert sweep("-all,+dac_read_search").returncode == 0
    assert set(server.learned()) == {"ann's", "bob's"}
    assert sweep("-all").returncode == os.EX_NOPERM
    assert set(server.learned()) == {"ann's", "bob's"}


@as_root
def test_the_services_user_reads_all_mail_with_its_one_capability(server):
    server.put(ANN, "private").chmod(0o600)
    give_away(server.root, 5000)
    granted = [f"--{kind}=-all,+dac_read_search" for kind in ("inh-caps", "ambient-caps", "bounding-set")]
    command = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "--no-new-privs"]
    with open_folder() as server.state:
        give_away(server.state)
        subprocess.run(
            [*command, *granted, *PROGRAM, "--state", server.state, "sweep", server.root], check=True
        )
        assert set(server.learned()) == {"private"}


@pytest.mark.parametrize("status", [os.EX_OK, os.EX_IOERR])
def test_a_stray_file_does_not_change_the_status_of_another_problem(status):
    assert summary([Problem("a", "not mail: an empty file"), Problem("b", "unread", status)]).status == status


def test_a_stray_file_is_named_once_and_encrypted_mail_every_time(server):
    server.fill(count=3)
    server.put(ANN, b"")
    assert "not mail: an empty file" in server.run("sweep", server.root).err
    assert server.run("sweep", server.root).err == ""
    for _ in range(3):
        server.put(BOB, b"CRYPTED\x03\x07\x02")
    for _ in range(2):
        [line] = server.run("sweep", server.root, status=os.EX_DATAERR).err.splitlines()
        assert all(words in line for words in ("mail_crypt", "2 more in this mailbox", "sweep --doveadm"))

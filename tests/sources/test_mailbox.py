"""`learn --mailbox`, on a Maildir++ tree and on the same tree served by Dovecot."""

import json
import os
import shutil
import socket
import ssl
import subprocess
import time
from datetime import UTC, datetime
from uuid import uuid4

import pytest
from imapclient import IMAPClient, imap_utf7

from spamodds.sources.account import imap
from spamodds.sources.account.roles import FolderRole, role_of
from testkit.basics import wait_for
from testkit.dovecot import SPECIAL_USE, dovecot
from tests.sources.support import MONTH_AGO, Account, deliver, mail, spamodds, write

TAGGED = "X-Spam-Status: Yes, score=9.0 required=2.2 filter=spamodds hops=0\n"
FLAGGED_FOLDERS = """
namespace inbox {
  mailbox Rubbish {
    special_use = \\Junk
  }
  mailbox Mine {
    special_use = \\Sent
  }
}
"""


class InMaildir(Account):
    def __init__(self, folder, capsys):
        super().__init__(folder, capsys)
        self.root, self.files = folder / "Maildir", {}
        self.options = ["--mailbox", self.root]
        (self.root / "cur").mkdir(parents=True)

    def place(self, folder):
        return self.root if folder == "INBOX" else self.root / f".{imap_utf7.encode(folder).decode()}"

    def add(self, folder, subject, flags=("\\Seen",), arrived=MONTH_AGO, **parts):
        letters = {"\\Seen": "S", "\\Deleted": "T", "$Junk": "a", "$NotJunk": "b"}
        marks = "".join(letters[flag] for flag in flags)
        self.files[subject] = deliver(self.place(folder), mail(subject, **parts), marks, arrived)
        write(self.place(folder) / "dovecot-keywords", "0 $Junk\n1 $NotJunk\n")

    def move(self, subject, _, target):
        (self.place(target) / "cur").mkdir(parents=True, exist_ok=True)
        self.files[subject] = self.files[subject].rename(
            self.place(target) / "cur" / self.files[subject].name
        )

    def snapshot(self):
        return sorted(self.root.rglob("*"))


class OverImap(Account):
    def __init__(self, folder, capsys, server):
        super().__init__(folder, capsys)
        self.user = uuid4().hex
        self.client = IMAPClient("127.0.0.1", server.port, ssl=False)
        self.client.login(self.user, server.password)
        self.url = f"imaps://{self.user}@127.0.0.1:{server.tls_port}"
        self.password = ["--password-file", write(folder / "password", f"{server.password}\r\n")]
        self.trust = ["--ca-file", server.certificate]
        self.options = ["--mailbox", self.url, *self.password, *self.trust]

    def place(self, folder):
        if not self.client.folder_exists(folder):
            self.client.create_folder(folder)
        return folder

    def add(self, folder, subject, flags=("\\Seen",), arrived=MONTH_AGO, **parts):
        self.client.append(
            self.place(folder), mail(subject, **parts), flags, datetime.fromtimestamp(arrived, UTC)
        )

    def move(self, subject, source, target):
        self.client.select_folder(source)
        self.client.move(self.client.search(["SUBJECT", subject]), self.place(target))

    def snapshot(self):
        return [
            self.client.folder_status(name, ["UNSEEN", "MESSAGES", "RECENT"]) for name in ("INBOX", "Junk")
        ]


@pytest.fixture(scope="module")
def server():
    with dovecot(SPECIAL_USE + FLAGGED_FOLDERS) as running:
        yield running


@pytest.fixture
def remote(tmp_path, capsys, server):
    account = OverImap(tmp_path, capsys, server)
    with account.client:
        yield account


@pytest.fixture(params=["maildir", "imap"])
def account(request, tmp_path, capsys):
    return InMaildir(tmp_path, capsys) if request.param == "maildir" else request.getfixturevalue("remote")


def test_folders_label_only_the_mail_that_someone_has_judged(account):
    account.add("INBOX", "read")
    account.add("INBOX", "unread", flags=())
    account.add("INBOX", "recent", arrived=time.time() - 3600)
    account.add("INBOX", "deleted", flags=("\\Seen", "\\Deleted"))
    account.add("INBOX", "marked junk", flags=("\\Seen", "$Junk"))
    account.add("Lists.Python", "filed", flags=(), arrived=time.time())
    account.add("Lists.Python", "tagged, and filed by a rule", flags=(), headers=TAGGED)
    account.add("Junk", "junk", flags=())
    account.add("Junk", "marked good", flags=("$NotJunk",))
    account.add("Junk", "our verdict", headers=TAGGED)
    account.add("Junk", "confirmed", flags=("$Junk",), headers=TAGGED)
    account.add("Junk", "another filter's", headers="X-Spam-Status: Yes, score=9\n")
    account.add("Courrier indésirable", "pourriel")
    for folder in ("Trash", "Trash.Old", "Drafts", "Sent", "Gelöschte Elemente", "Projects.Spam"):
        account.add(folder, f"in {folder}")
    before = account.snapshot()
    account.learn()
    spam = dict.fromkeys(("junk", "confirmed", "another filter's", "pourriel"), "spam")
    assert account.learned() == {"read": "ham", "filed": "ham", **spam}
    assert account.snapshot() == before


def test_a_dry_run_shows_the_plan_and_writes_nothing(account):
    account.add("INBOX", "read")
    account.add("INBOX", "unread", flags=())
    account.add("Junk", "our verdict", headers=TAGGED)
    account.add("Trash", "old")
    plan = " ".join(account.run("learn", *account.options, "--dry-run").out.split())
    assert "INBOX 1 ham (left out: 1 unread)" in plan
    assert "Junk 0 spam (left out: 1 tagged by spamodds and not confirmed)" in plan
    assert "Trash nothing (trash)" in plan
    assert "will store each message's headers and text" in plan
    assert not account.state.exists()


def test_a_rerun_learns_only_what_is_new_or_moved(account):
    account.add("INBOX", "stays")
    account.add("INBOX", "moves")
    account.learn()
    account.add("INBOX", "new")
    account.move("moves", "INBOX", "Junk")
    totals = account.learn()
    assert (totals["learned"], totals["relabelled"], totals["already_known"]) == (1, 1, 1)
    assert account.learned()["moves"] == "spam"
    account.move("moves", "Junk", "INBOX")
    account.learn()
    assert account.learned() == dict.fromkeys(("stays", "moves", "new"), "ham")


@pytest.mark.parametrize("progress_lost", [False, True])
def test_a_rerun_never_overrides_a_correction_a_forget_or_an_undo(account, progress_lost):
    account.add("INBOX", "corrected")
    account.add("INBOX", "forgotten")
    account.learn()
    account.add("Junk", "undone")
    account.learn()
    account.run("undo", "--last")
    account.run("learn", "--spam", write(account.folder / "1.eml", mail("corrected")))
    account.run("forget", write(account.folder / "2.eml", mail("forgotten")))
    account.move("forgotten", "INBOX", "Archive")
    if progress_lost:
        next(account.state.glob("*.progress")).unlink()
    account.learn()
    assert account.learned() == {"corrected": "spam"}


def test_a_new_ledger_learns_the_mailbox_afresh(account):
    account.add("INBOX", "read")
    account.learn()
    for path in account.state.iterdir():
        if path.suffix != ".progress":
            path.unlink()
    assert account.learn()["learned"] == 1


def test_folders_can_be_given_another_role(account):
    for folder in ("INBOX", "Projects.Spam", "Nasty", "Private", "Private.Letters"):
        account.add(folder, folder)
    account.learn("--ham-folder", "Projects/Spam", "--spam-folder", "nasty", "--skip-folder", "Private")
    assert account.learned() == {"INBOX": "ham", "Projects.Spam": "ham", "Nasty": "spam"}
    assert (
        "no folder 'Privat'" in account.run("learn", *account.options, "--skip-folder=Privat", status=64).err
    )


@pytest.mark.parametrize(
    ("path", "role"),
    [
        ("[Gmail]/Spam", FolderRole.JUNK),
        ("INBOX/Junk-E-Mail", FolderRole.JUNK),
        ("Spamverdacht", FolderRole.JUNK),
        ("迷惑メール", FolderRole.JUNK),
        ("Junk/2025", FolderRole.JUNK),
        ("Junk/Not spam", FolderRole.KEPT),
        ("Trash/Junk", FolderRole.TRASH),
        ("Корзина", FolderRole.TRASH),
        ("Archive/2025/Éléments envoyés", FolderRole.SENT),
        ("Probably spam", FolderRole.UNCLEAR),
        ("INBOX/Sentinel", FolderRole.KEPT),
        ("Old Bin", FolderRole.UNCLEAR),
        ("Удалённые элементы", FolderRole.UNCLEAR),
        ("Robin", FolderRole.KEPT),
        ("2025", FolderRole.KEPT),
    ],
)
def test_common_names_give_a_folder_its_role(path, role):
    assert role_of(path.split("/")) == role


def test_one_folder_of_a_maildir_is_not_taken_for_an_inbox(tmp_path, capsys):
    account = InMaildir(tmp_path, capsys)
    account.add("Junk", "junk")
    account.run("learn", "--mailbox", account.root / ".Junk")
    assert account.learned() == {"junk": "spam"}


def test_a_copied_maildir_keeps_its_ages(tmp_path, capsys):
    account = InMaildir(tmp_path, capsys)
    account.add("INBOX", "read")
    shutil.copytree(account.root, tmp_path / "home/Maildir", copy_function=shutil.copy)
    account.run("learn", "--mailbox", tmp_path / "home")
    assert account.learned() == {"read": "ham"}


def test_a_folder_of_many_peoples_maildirs_is_refused(tmp_path, capsys):
    deliver(tmp_path / "ann/Maildir/.Junk", mail("junk"))
    assert (
        "not one person's Maildir"
        in Account(tmp_path, capsys).run("learn", "--mailbox", tmp_path, status=66).err
    )


def test_dovecots_own_maildir_agrees_with_imap(remote, server):
    remote.add("INBOX", "read")
    remote.add("Indésirables", "confirmed", flags=("$Junk",), headers=TAGGED)
    remote.learn()
    totals = json.loads(remote.run("learn", "--mailbox", server.maildir(remote.user), "--json").out)
    assert (totals["learned"], totals["already_known"]) == (0, 2)


def test_special_use_flags_count_whatever_the_name(remote):
    remote.add("Rubbish", "junk")
    remote.add("Mine", "sent")
    remote.learn()
    assert remote.learned() == {"junk": "spam"}


def test_a_large_message_is_fetched_in_pieces(remote, monkeypatch):
    monkeypatch.setattr(imap, "FETCH_BYTES", 1000)
    remote.add("INBOX", "large", body="many words\n" * 500)
    remote.learn()
    copy = write(remote.folder / "copy.eml", mail("large", "many words\n" * 500))
    assert "1 already known" in remote.run("learn", "--ham", copy).out


def test_a_cut_connection_keeps_what_was_read_and_the_next_run_fetches_the_rest(remote, server, monkeypatch):
    for number in range(10):
        remote.add("INBOX", f"message {number}")
    fetched, sections = [], imap.Imap.sections

    def fetch_and_lose_the_line(store, messages, section):
        yield from sections(store, messages, section)
        fetched.extend(message.place for message in messages)
        if len(fetched) == 4 and messages:
            store.client.socket().shutdown(socket.SHUT_RDWR)
            store.log_in = lambda: store.client

    monkeypatch.setattr(imap, "FETCH_MESSAGES", 2)
    monkeypatch.setattr(imap.Imap, "sections", fetch_and_lose_the_line)
    assert "run the command again" in remote.run("learn", *remote.options, status=os.EX_TEMPFAIL).err
    assert len(remote.learned()) == 4
    assert remote.learn()["learned"] == 6
    assert len(fetched) == 10


def test_a_message_that_the_server_cannot_read_does_not_stop_the_others(remote, server):
    for number in range(7):
        remote.add("INBOX", f"message {number}")
    [broken] = [
        path for path in (server.maildir(remote.user) / "cur").iterdir() if b"message 2" in path.read_bytes()
    ]
    broken.chmod(0)
    assert "INBOX:3: the server did not" in remote.run("learn", *remote.options, status=os.EX_TEMPFAIL).err
    assert len(remote.learned()) == 6
    broken.chmod(0o600)
    assert remote.learn()["learned"] == 1


def test_starttls_works_with_the_password_in_the_environment(remote, server):
    remote.add("INBOX", "read")
    arguments = ["learn", "--mailbox", f"imap://{remote.user}@127.0.0.1:{server.port}", *remote.trust]
    done = spamodds(remote.state, *arguments, environment={"SPAMODDS_IMAP_PASSWORD": server.password})
    assert "1 learned" in done.stdout
    assert server.password not in done.stdout + remote.run("history").out


@pytest.mark.parametrize("scheme", ["imaps", "imap"])
def test_no_password_goes_to_a_server_whose_certificate_is_not_trusted(remote, server, scheme):
    url = f"{scheme}://untrusting@127.0.0.1:{server.tls_port if scheme == 'imaps' else server.port}"
    assert "not trusted" in remote.run("learn", "--mailbox", url, *remote.password, status=69).err
    assert "untrusting" not in server.log()


def test_no_password_goes_to_a_server_without_tls(tmp_path, capsys):
    with dovecot("ssl = no\n") as plain:
        password = write(tmp_path / "password", plain.password)
        arguments = ["--mailbox", f"imap://careful@127.0.0.1:{plain.port}", "--password-file", password]
        assert "offers no TLS" in Account(tmp_path, capsys).run("learn", *arguments, status=69).err
        assert "careful" not in plain.log()


def test_a_wrong_password_is_reported(remote):
    write(remote.folder / "password", "wrøng")
    assert "refused the login" in remote.run("learn", *remote.options, status=os.EX_NOPERM).err


@pytest.mark.parametrize(
    "typed",
    ["imaps://ann:hunter2@127.0.0.1", "imaps://ann:hunter2/x@127.0.0.1", "Maildir --password hunter2"],
)
def test_a_password_on_the_command_line_is_refused_and_not_repeated(tmp_path, typed):
    done = spamodds(tmp_path, "learn", "--mailbox", *typed.split())
    assert done.returncode == os.EX_USAGE
    assert "hunter2" not in done.stdout + done.stderr


def test_every_mailbox_given_is_learned_even_after_one_that_fails(tmp_path, capsys):
    account = Account(tmp_path, capsys)
    for user in ("ann", "bob", "cy"):
        deliver(tmp_path / user, mail(user))
    places = [
        "--mailbox",
        tmp_path / "ann",
        tmp_path / "gone",
        tmp_path / "bob",
        "--mailbox",
        tmp_path / "cy",
    ]
    assert "gone" in account.run("learn", *places, status=os.EX_NOINPUT).err
    assert set(account.learned()) == {"ann", "bob", "cy"}


def test_one_password_is_never_sent_to_two_servers(remote):
    assert (
        "several servers"
        in remote.run("learn", *remote.options, "--mailbox", "imaps://a@127.0.0.1:1", status=64).err
    )


def test_a_folder_option_is_never_silently_ignored(tmp_path, capsys):
    done = Account(tmp_path, capsys).run("learn", "--ham", tmp_path, "--skip-folder", "Private", status=64)
    assert "only work with --mailbox" in done.err


def test_a_mailbox_cannot_point_to_files_outside_it(tmp_path, capsys):
    account = InMaildir(tmp_path, capsys)
    account.add("Archive", "own")
    secret = deliver(tmp_path / "other", mail("secret"))
    (account.root / ".Archive/cur/1.link:2,S").symlink_to(secret)
    write(account.root / ".Archive/cur/index:2,S", f"ham {secret}\n")
    (account.root / ".Linked").mkdir()
    (account.root / ".Linked/cur").symlink_to(secret.parent)
    account.learn()
    assert set(account.learned()) == {"own", ""}


def test_an_mdbox_is_refused_with_the_way_to_read_it(tmp_path, capsys):
    (tmp_path / "mdbox/mailboxes/INBOX").mkdir(parents=True)
    assert "doveadm" in Account(tmp_path, capsys).run("learn", "--mailbox", tmp_path, status=65).err


def test_a_plain_openssl_authority_is_trusted_under_python_3_13s_defaults(remote, server, monkeypatch):
    make = """
        key="-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
        openssl req -x509 $key -subj /CN=authority -keyout ca.key -out ca.crt
        openssl req $key -subj /CN=mail -addext subjectAltName=IP:127.0.0.1 -keyout mail.key -out mail.csr
        openssl x509 -req -in mail.csr -copy_extensions copy -CA ca.crt -CAkey ca.key -out mail.crt
    """
    subprocess.run(["sh", "-ec", make], cwd=remote.folder, check=True, capture_output=True)
    default = ssl.create_default_context

    def strict(**options):
        context = default(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", strict)
    with dovecot() as own:
        for kind in ("crt", "key"):
            shutil.copy(remote.folder / f"mail.{kind}", own.host.path(f"/run/dovecot.{kind}"))
        own.doveadm("reload")
        learn = ["learn", "--dry-run", "--mailbox", f"imaps://ann@127.0.0.1:{own.tls_port}", *remote.password]
        wait_for(
            lambda: ssl.get_server_certificate(("127.0.0.1", own.tls_port)) == own.certificate.read_text(),
            "the new certificate",
        )
        for trusted in ("ca.crt", "mail.crt"):
            remote.run(*learn, "--ca-file", remote.folder / trusted)
        assert "must hold it" in remote.run(*learn, *remote.trust, status=69).err

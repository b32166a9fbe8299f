"""`sweep --doveadm`, on a real Dovecot."""

import json
import os
import re

import pytest

from spamodds.filter.trainer import Trainer
from spamodds.label import Label
from spamodds.settings.schema import Settings
from testkit.basics import CHECKOUT, wait_for
from testkit.dovecot import LISTED_USERS, SPECIAL_USE, Dovecot, version_on
from testkit.host import mail_host
from testkit.ledger import learned_messages
from testkit.spamodds import PROGRAM
from tests.sources.support import MONTH_AGO, mail

# Each user keeps their mail in another way, set by these fields of the userdb.
STORES = {
    "2.3": {
        "maildir": "",
        "mdbox": "userdb_mail=mdbox:~/mdbox",
        "sdbox": "userdb_mail=sdbox:~/sdbox",
        "zstd": "userdb_mail=mdbox:~/mdbox userdb_zlib_save=zstd",
        "lz4": "userdb_zlib_save=lz4",
        "crypt": "userdb_mail_crypt_save_version=2 userdb_zlib_save=gz",
    },
    "2.4": {
        "maildir": "",
        "mdbox": "userdb_mail_driver=mdbox",
        "sdbox": "userdb_mail_driver=sdbox",
        "zstd": "userdb_mail_driver=mdbox userdb_mail_compress_write_method=zstd",
        "lz4": "userdb_mail_compress_write_method=lz4",
        "crypt": "userdb_crypt_write_algorithm=aes-256-gcm-sha256 userdb_mail_compress_write_method=gz",
    },
}
SETTINGS = {
    "2.3": """
mail_plugins = zlib mail_crypt
plugin {
  mail_crypt_global_private_key = </run/mail.key
  mail_crypt_global_public_key = </run/mail.pub
  mail_crypt_save_version = 0
}
namespace everybody {
  location = maildir:/var/mail/public
}
""",
    "2.4": """
mail_plugins = mail_compress mail_crypt
crypt_global_public_key_file = /run/mail.pub
crypt_global_private_key main {
  crypt_private_key_file = /run/mail.key
}
crypt_write_algorithm =
namespace everybody {
  mail_driver = maildir
  mail_path = /var/mail/public
}
""",
}
FOLDERS = """
namespace inbox {
  separator = /
  mailbox "Müll Eimer" {
    special_use = \\Junk
    autoexpunge = 1d
  }
}
namespace everybody {
  type = public
  prefix = Everybody/
  separator = /
}
"""
IMITATION = "Words.\n\f\nuid: 99\nsize.physical: 9\ntext:\nSubject: forged\n\nNo line end"
CAPABILITIES = re.search(r"BoundingSet=(.*)", (CHECKOUT / "systemd/sweep-doveadm.conf").read_text())[1]


def list_users(host, names):
    stores = STORES[version_on(host)]
    lines = [f"{name}@example.org::vmail:vmail::/var/mail/{name}::{stores[name]}\n" for name in names]
    host.write("/etc/dovecot/users", "".join(lines))


@pytest.fixture(scope="module")
def dovecot():
    with mail_host("dovecot") as host:
        version = version_on(host)
        host.run(
            *[
                "openssl",
                "genpkey",
                "-algorithm",
                "EC",
                "-pkeyopt",
                "ec_paramgen_curve:P-256",
                "-out",
                "/run/mail.key",
            ]
        )
        host.run(*["openssl", "pkey", "-in", "/run/mail.key", "-pubout", "-out", "/run/mail.pub"])
        list_users(host, STORES[version])
        server = Dovecot(host, SPECIAL_USE + SETTINGS[version] + FOLDERS, LISTED_USERS)
        for name in STORES[version]:
            with server.login(f"{name}@example.org") as session:
                for folder, subject, flags, body in [
                    ("INBOX", "kept", "\\Seen \\Answered", IMITATION),
                    ("INBOX", "large", "\\Seen \\Answered", "Many words in a line.\n" * 20_000),
                    ("INBOX", "marked", "\\Seen $Junk", "Words.\n"),
                    ("Junk", "junked", "", "Offer.\n"),
                    ("Trash", "binned", "\\Seen", "Words.\n"),
                    ("Everybody/News", "public", "\\Seen \\Answered", "Words.\n"),
                    ('"M&APw-ll Eimer"', "special", "", "Offer.\n"),
                ]:
                    session.create(folder)
                    message = mail(f"{name} {subject}", body)
                    assert session.append(folder, flags or None, MONTH_AGO, message)[0] == "OK"
        yield server


class Site:
    def __init__(self, server, folder):
        self.host, self.folder = server.host, folder
        self.configure()

    def configure(self, **sweep):
        (self.folder / "yaml").write_text(json.dumps({"sweep": sweep}))

    def sweep(self, status=0):
        """With only the capabilities that the shipped drop-in grants."""
        granted = CAPABILITIES.lower().replace("cap_", ",+").replace(" ", "")
        options = ["--config", self.folder / "yaml", "--state", self.folder / "state"]
        command = ["setpriv", "--no-new-privs", f"--bounding-set=-all{granted}", *PROGRAM, *options]
        done = self.host.run(*command, "sweep", "--doveadm", "--json", check=False)
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout)

    def learned(self):
        with Trainer(Settings(state=str(self.folder / "state"))) as trainer:
            return {message.header("subject"): label for _, message, label in learned_messages(trainer)}


@pytest.fixture
def site(dovecot, tmp_path):
    return Site(dovecot, tmp_path)


def test_every_kind_of_store_is_learned_and_left_as_it_was(site, dovecot):
    def stored(name):
        return b"".join(
            p.read_bytes() for p in dovecot.host.path(f"/var/mail/{name}").rglob("*") if p.is_file()
        )

    assert b"CRYPTED" in stored("crypt")
    assert b"Dovecot-LZ4" in stored("lz4")
    assert [name for name in STORES["2.3"] if b"Many words in a line.\n" * 3 in stored(name)] == [
        *("maildir", "mdbox", "sdbox")
    ]
    before = dovecot.doveadm("fetch", "-A", "mailbox uid flags", "all")
    assert [box["user"] for box in site.sweep()["mailboxes"]] == sorted(
        f"{n}@example.org" for n in STORES["2.3"]
    )
    labels = {"kept": Label.HAM, "large": Label.HAM, "junked": Label.SPAM, "special": Label.SPAM}
    assert site.learned() == {f"{name} {key}": labels[key] for name in STORES["2.3"] for key in labels}
    assert dovecot.doveadm("fetch", "-A", "mailbox uid flags", "all") == before


def test_a_damaged_message_is_named_and_the_rest_is_learned(site, dovecot):
    site.configure(doveadm_users=["crypt@example.org", "nobody@example.org"])
    [path, _, _] = sorted(dovecot.host.delivered("crypt"), key=lambda path: -path.stat().st_size)
    whole, times = path.read_bytes(), path.stat()
    path.write_bytes(whole[:-40] + bytes(40))
    try:
        problems = site.sweep(status=os.EX_UNAVAILABLE)["problems"]
    finally:
        path.write_bytes(whole)
        os.utime(path, (times.st_atime, times.st_mtime))
    assert [problem["name"] for problem in problems] == [
        *("doveadm:nobody@example.org", "doveadm:crypt@example.org/INBOX:2")
    ]
    assert set(site.learned()) == {"crypt kept", "crypt junked", "crypt special"}


def test_a_user_goes_when_dovecot_says_so_but_not_when_its_userdb_fails(site, dovecot):
    def is_known(name):
        return dovecot.host.run("doveadm", "user", "-u", f"{name}@example.org", check=False).returncode == 0

    def listing(names):
        list_users(dovecot.host, names)
        expected = [f"{name}@example.org" for name in names]
        wait_for(lambda: sorted(dovecot.doveadm("user", "*").split()) == expected, "the new list of users")
        # Another process answers lookups, and it looks at the file only once a second.
        wait_for(lambda: [*filter(is_known, sorted(STORES["2.3"]))] == names, "lookups to agree")

    listing(["mdbox", "sdbox"])
    site.sweep()
    listing([])
    assert site.sweep(status=os.EX_NOINPUT)["gone"] == []
    listing(["mdbox"])
    assert site.sweep()["gone"] == ["sdbox@example.org"]
    assert {subject.split()[0] for subject in site.learned()} == {"mdbox"}
    listing(sorted(STORES["2.3"]))


def test_a_missing_doveadm_is_a_clear_error(server, monkeypatch):
    monkeypatch.setenv("PATH", str(server.folder))
    assert "cannot run doveadm" in server.run("sweep", "--doveadm", status=os.EX_UNAVAILABLE).err

"""Whole mail sites: spamodds behind each mail server, wired as the docs say."""

import contextlib
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from testkit import postfix, sendmail, smtp
from testkit.basics import CONFIG, free_port, open_folder, wait_for
from testkit.dovecot import Dovecot, version_on
from testkit.front import HELD, smtp_front
from testkit.host import mail_host
from testkit.spamc import CLIENTS, SPAMD_SOCKET
from testkit.spamodds import Spamodds


def marked(message):
    """The message with a header that tells it from every other copy, and that header."""
    mark = f"X-Test-Copy: {uuid.uuid4().hex}".encode()
    return mark + b"\n" + message, mark


@dataclass
class Site:
    mta: Any
    spamodds: Spamodds
    # Every delivered message, and one entry for each that is held.
    mail: Callable[[], list[bytes]]
    held: Callable[[], list]
    domain: str = "example.test"
    dovecot: Dovecot | None = None

    def send(self, message, users=("user",), sender=smtp.SENDER, port=None):
        return smtp.send(port or self.mta.port, message, sender, [f"{user}@{self.domain}" for user in users])

    def copies(self, mark):
        return [message for message in self.mail() if mark in message]

    def await_copy(self, mark):
        return wait_for(lambda: self.copies(mark), "a delivery", log=self.spamodds.log)[0]

    def deliver(self, message, *arguments, **options):
        """Send a message that must be accepted, and return it as delivered."""
        message, mark = marked(message)
        reply = self.send(message, *arguments, **options)
        assert reply.code == 250, reply
        return self.await_copy(mark)


def maildirs(root):
    return lambda: [path.read_bytes() for path in root.glob("**/Maildir/new/*")]


def behind_postfix(host, settings, tcp=False):
    """A daemon that is not yet started, and the main.cf settings that reach it."""
    port = free_port()
    door = {
        "socket": f"inet:{port}@127.0.0.1" if tcp else f"unix:{postfix.MILTER_SOCKET}",
        "group": "postfix",
    }
    settings = {**settings, "milter": door | settings.get("milter", {})}
    main = {"smtpd_milters": f"inet:127.0.0.1:{port}"} if tcp else {}
    return Spamodds(host.folder / "spamodds", settings, host), main


def spamd_door(host):
    """The settings of a spamd socket like the one that systemd opens."""
    host.run("sh", "-c", f"groupadd --force --system {CLIENTS} && mkdir -p /run/spamodds")
    return {"socket": f"unix:{SPAMD_SOCKET}", "group": CLIENTS}


@contextlib.contextmanager
def postfix_site(settings, tcp=False, relay=False, main=None, train=Spamodds.learn_sample):
    with mail_host("postfix") as host, smtp.next_hop() as hop:
        spamodds, wiring = behind_postfix(host, settings, tcp)
        mta = postfix.Postfix(host, wiring | (main or {}), next_hop=hop)
        train(spamodds)
        with spamodds.serving():
            if relay:
                yield Site(mta, spamodds, hop.mail, mta.held, "relay.test")
            else:
                yield Site(mta, spamodds, maildirs(host.path("/var/mail")), mta.held)


@contextlib.contextmanager
def sendmail_site(settings):
    with mail_host("sendmail") as host:
        mta = sendmail.Sendmail(host)
        settings = {**settings, "milter": {"socket": f"unix:{sendmail.MILTER_SOCKET}"}}
        with Spamodds(host.folder / "spamodds", settings, host).learn_sample().serving() as spamodds:
            yield Site(mta, spamodds, maildirs(host.path("/var/mail")), mta.held)


@contextlib.contextmanager
def front_site(settings):
    with (
        open_folder() as folder,
        Spamodds(folder / "spamodds", settings).learn_sample().serving() as spamodds,
        smtp_front(str(spamodds.state / "milter.sock"), folder / "Maildir") as front,
    ):
        yield Site(front, spamodds, maildirs(folder), lambda: list(front.maildir.glob(f".{HELD}/new/*")))


@contextlib.contextmanager
def dovecot_site(settings, train=Spamodds.learn_sample, main=None):
    """Postfix delivers to Dovecot, which has the shipped recipe, and a trash folder with an unusual name."""
    with mail_host("postfix", "dovecot", "spamc") as host:
        spamodds, _ = behind_postfix(host, {**settings, "spamd": spamd_door(host)})
        host.run("cp", "-rT", "--no-preserve=mode", CONFIG / "dovecot/sieve", "/etc/dovecot/spamodds")
        host.run("chmod", "+x", "/etc/dovecot/spamodds/report")
        trash = "namespace inbox {\n  mailbox Rubbish {\n    special_use = \\Trash\n  }\n}\n"
        recipe = CONFIG / f"dovecot/95-spamodds-{version_on(host)}.conf"
        dovecot = Dovecot(host, trash + recipe.read_text())
        host.run("sievec", "/etc/dovecot/spamodds")
        mta = postfix.Postfix(
            host, {"virtual_transport": f"lmtp:inet:127.0.0.1:{dovecot.lmtp_port}"} | (main or {})
        )
        train(spamodds)
        with spamodds.serving():
            yield Site(mta, spamodds, maildirs(host.path("/var/mail")), mta.held, dovecot=dovecot)

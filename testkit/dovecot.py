"""A private Dovecot: IMAP on loopback, plain and with TLS, and LMTP for Postfix."""

import contextlib
import imaplib
import socket

from testkit.basics import free_port, listening, read_log, wait_for
from testkit.host import mail_host

PASSWORD = "open-sesame"

SPECIAL_USE = "".join(
    f"namespace inbox {{\n  mailbox {name} {{\n    special_use = \\{name}\n    auto = subscribe\n  }}\n}}\n"
    for name in ("Junk", "Trash", "Sent", "Drafts")
)

BY_VERSION = {
    "2.3": """
ssl_cert = </run/dovecot.crt
ssl_key = </run/dovecot.key
mail_location = maildir:~/Maildir
passdb {{
  driver = static
  args = password={password}
}}
""",
    "2.4": """dovecot_config_version = 2.4.0
dovecot_storage_version = 2.4.0
ssl_server_cert_file = /run/dovecot.crt
ssl_server_key_file = /run/dovecot.key
mail_driver = maildir
mail_path = ~/Maildir
passdb static {{
  password = {password}
}}
""",
}
ANY_USER = {
    "2.3": "userdb {\n driver = static\n args = uid=vmail gid=vmail home=/var/mail/%n\n}\n",
    "2.4": "userdb static {\n fields {\n uid = vmail\n gid = vmail\n"
    " home = /var/mail/%{user | username}\n }\n}\n",
}
LISTED_USERS = {
    "2.3": "userdb {\n driver = passwd-file\n args = /etc/dovecot/users\n}\n",
    "2.4": "userdb passwd-file {\n passwd_file_path = /etc/dovecot/users\n}\n",
}
SETTINGS = """
protocols = imap lmtp
listen = 127.0.0.1
state_dir = /run/dovecot-state
log_path = /var/log/dovecot.log
auth_failure_delay = 0
mail_fsync = never
mail_max_userip_connections = 100
first_valid_uid = 1
namespace inbox {{
  inbox = yes
}}
service imap-login {{
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
service lmtp {{
  inet_listener lmtp {{
    port = {lmtp_port}
  }}
}}
service anvil {{
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
"""


def version_on(host):
    return host.run("dovecot", "--version").stdout.decode()[:3]


@contextlib.contextmanager
def dovecot(settings=SPECIAL_USE):
    """Dovecot alone on a host of its own."""
    with mail_host("dovecot") as host:
        yield Dovecot(host, settings)


class Dovecot:
    """Any user name logs in with `password`, and gets an empty Maildir++ of its own."""

    password = PASSWORD

    def __init__(self, host, settings=SPECIAL_USE, userdb=ANY_USER):
        self.host = host
        self.port, self.tls_port, self.lmtp_port = free_port(), free_port(), free_port()
        # Self-signed, for localhost and 127.0.0.1.
        self.certificate = host.path("/run/dovecot.crt")
        for user in ("dovecot", "dovenull"):
            host.add_user(user)
        request = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "
            "-subj /CN=localhost -addext subjectAltName=DNS:localhost,IP:127.0.0.1 "
            "-keyout /run/dovecot.key -out /run/dovecot.crt"
        )
        host.run(*request.split())
        base = (BY_VERSION[version_on(host)] + SETTINGS).format(
            password=PASSWORD, port=self.port, tls_port=self.tls_port, lmtp_port=self.lmtp_port
        )
        host.write("/etc/dovecot/dovecot.conf", base + userdb[version_on(host)] + settings)
        host.spawn("dovecot", "-F", log="/var/log/dovecot.log")
        wait_for(lambda: listening(self.port), "Dovecot", log=self.log)

    def login(self, user):
        """An imaplib session, which logs out at the end of a `with` block."""
        session = imaplib.IMAP4("127.0.0.1", self.port, timeout=120)
        session.login(user, PASSWORD)
        return session

    def store(self, user, messages):
        """Put messages into a user's inbox, unfiltered."""
        with self.login(user) as session:
            session.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            for message in messages:
                assert session.append("INBOX", None, None, message)[0] == "OK"

    def move(self, user, source, target):
        """Move all of a folder's mail, as the user's mail client would."""
        with self.login(user) as session:
            session.create(f'"{target}"')
            session.select(f'"{source}"')
            assert session.uid("MOVE", "1:*", f'"{target}"')[0] == "OK"

    def maildir(self, user):
        return self.host.path(f"/var/mail/{user}/Maildir")

    def doveadm(self, *arguments, input=b""):
        return self.host.run("doveadm", *arguments, input=input).stdout.decode()

    def log(self):
        return read_log(self.host.path("/var/log/dovecot.log"))

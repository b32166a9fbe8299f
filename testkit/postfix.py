"""A private Postfix with Debian's chroot, configured by the shipped snippets.

Mail for example.test goes into one Maildir, mail for relay.test to the next hop if there
is one, and mail for discard.test nowhere. Everything else is an error.
"""

import json

from testkit.basics import CONFIG, free_port, read_log, wait_for
from testkit.host import NAME

MILTER_SOCKET = "/var/spool/postfix/spamodds/milter.sock"

SETTINGS = f"""
compatibility_level = 3.6
myhostname = {NAME}
mydestination =
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
mynetworks = 127.0.0.0/8
data_directory = /var/spool/postfix-data
maillog_file = /var/log/mail.log
alias_maps =
alias_database =
smtp_dns_support_level = disabled
smtpd_peername_lookup = no
smtpd_authorized_xclient_hosts = 127.0.0.1
default_transport = error
relay_transport = error
relay_domains = relay.test, discard.test
transport_maps = inline:{{ discard.test=discard: }}
virtual_mailbox_domains = example.test
virtual_mailbox_base = /var/mail
virtual_mailbox_maps = static:all/Maildir/
virtual_minimum_uid = 1
virtual_mailbox_limit = 0
message_size_limit = 0
in_flow_delay = 0
# Loopback stands for the Internet here, so its headers are not completed.
local_header_rewrite_clients =
# Or Postfix itself refuses 8-bit envelopes that are not UTF-8, and the milter never sees one.
smtputf8_enable = no
"""

# As `postfix check` would, in a hundredth of its time.
MAKE_QUEUE = """
mkdir -p /var/spool/postfix/pid /var/spool/postfix/spamodds
cd /var/spool/postfix
install -d -o postfix -m 700 ../postfix-data active bounce corrupt defer deferred flush hold incoming private
install -d -o postfix -g postdrop -m 730 maildrop public
"""


class Postfix:
    """`settings` override main.cf. Each of the `services` is another SMTP port, with its own overrides."""

    def __init__(self, host, settings=None, services=None, next_hop=None):
        self.host = host
        self.port, self.submission_port = free_port(), free_port()
        self.ports = {name: free_port() for name in services or {}}
        for user in ("postfix", "postdrop"):
            host.add_user(user)
        host.run("sh", "-ec", MAKE_QUEUE)
        host.write("/etc/postfix/dynamicmaps.cf", "")
        self._write_main(settings or {}, next_hop)
        self._write_master(services or {})
        host.spawn("/usr/lib/postfix/sbin/master", log="/var/log/mail.log")
        wait_for(lambda: "daemon started" in self.log(), "Postfix", log=self.log)

    def _write_main(self, settings, next_hop):
        owner = self.host.path("/var/mail").stat()
        settings = {
            "virtual_uid_maps": f"static:{owner.st_uid}",
            "virtual_gid_maps": f"static:{owner.st_gid}",
            **({"relay_transport": f"smtp:[127.0.0.1]:{next_hop.port}"} if next_hop else {}),
            **settings,
        }
        self.host.write("/etc/postfix/main.cf", SETTINGS + (CONFIG / "postfix/main.cf").read_text())
        self.host.run("postconf", "-e", *(f"{name}={value}" for name, value in settings.items()))

    def _write_master(self, services):
        stock = self.host.path("/usr/share/postfix/master.cf.dist").read_text().splitlines(keepends=True)
        lines = [line for line in stock if line.split()[:2] != ["smtp", "inet"]]
        submission = (CONFIG / "postfix/master.cf").read_text()
        lines.append(submission.replace("\nsubmission ", f"\n127.0.0.1:{self.submission_port} "))
        for port, overrides in [(self.port, {}), *((self.ports[name], services[name]) for name in services)]:
            lines.append(f"127.0.0.1:{port} inet n - y - - smtpd\n")
            lines += [f"  -o {{ {name} = {value} }}\n" for name, value in overrides.items()]
        self.host.write("/etc/postfix/master.cf", "".join(lines))

    def sendmail(self, message, recipient, sender="sender@example.org"):
        """Submit as a local program would, through the pickup service."""
        self.host.run("sendmail", "-i", "-f", sender, recipient, input=message)

    def queue(self):
        return [json.loads(line) for line in self.host.run("postqueue", "-j").stdout.splitlines()]

    def held(self):
        """The queue IDs of quarantined mail."""
        return [entry["queue_id"] for entry in self.queue() if entry["queue_name"] == "hold"]

    def drain(self, seconds=60):
        """Wait until all accepted mail, unless held, has been delivered."""
        queues = [self.host.path(f"/var/spool/postfix/{name}") for name in ("incoming", "active", "deferred")]

        def empty():
            return not any(path.is_file() for queue in queues for path in queue.rglob("*"))

        wait_for(empty, "an empty queue", seconds, self.log)

    def log(self):
        return read_log(self.host.path("/var/log/mail.log"))

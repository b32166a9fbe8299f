"""A private Sendmail, configured by the shipped snippet, that delivers into /var/mail/USER/Maildir."""

from testkit.basics import CONFIG, free_port, listening, read_log, wait_for
from testkit.host import NAME

MILTER_SOCKET = "/run/spamodds/milter.sock"
PROGRAM = "/usr/libexec/sendmail/sendmail"

SETTINGS = """
include(`/usr/share/sendmail/cf/m4/cf.m4')
OSTYPE(`linux')
define(`confDOMAIN_NAME', `{name}')
define(`confDEF_USER_ID', `vmail:vmail')
define(`confDONT_PROBE_INTERFACES', `True')
define(`confTO_IDENT', `0')
define(`confREFUSE_LA', `1000')
define(`confQUEUE_LA', `1000')
define(`confSERVICE_SWITCH_FILE', `/etc/mail/service.switch')
undefine(`ALIAS_FILE')
define(`STATUS_FILE', `/var/log/sendmail.st')
define(`LOCAL_MAILER_PATH', `/etc/mail/deliver')
define(`LOCAL_MAILER_ARGS', `deliver $u')
dnl Any user (w) gets a delivery of their own (m), with no sender option (f) and no mbox From line (n).
MODIFY_MAILER_FLAGS(`LOCAL', `-w')
MODIFY_MAILER_FLAGS(`LOCAL', `-m')
MODIFY_MAILER_FLAGS(`LOCAL', `-f')
MODIFY_MAILER_FLAGS(`LOCAL', `+n')
FEATURE(`nocanonify')
FEATURE(`accept_unresolvable_domains')
FEATURE(`no_default_msa')
LOCAL_DOMAIN(`example.test')
define(`SMART_HOST', `local:bounces')
DAEMON_OPTIONS(`Name=MTA, Addr=127.0.0.1, Port={port}')
DAEMON_OPTIONS(`Name=ORIGINATING, Addr=127.0.0.1, Port={submission_port}')
{snippet}
MAILER(`local')
MAILER(`smtp')
"""

SUBMIT = """
include(`/usr/share/sendmail/cf/m4/cf.m4')
OSTYPE(`linux')
define(`confRUN_AS_USER', `vmail')
define(`confTRUSTED_USER', `vmail')
define(`confSERVICE_SWITCH_FILE', `/etc/mail/service.switch')
define(`MSP_QUEUE_DIR', `/var/spool/mqueue-client')
FEATURE(`nocanonify')
FEATURE(`msp', `[127.0.0.1]')
"""

DELIVER = """#!/bin/sh -e
mkdir -p "/var/mail/$1/Maildir" && cd "/var/mail/$1/Maildir" && mkdir -p tmp new cur
file=$(mktemp -p tmp)
cat >"$file"
mv "$file" new/
"""


class Sendmail:
    def __init__(self, host):
        self.host = host
        self.port, self.submission_port = free_port(), free_port()
        host.write("/etc/mail/deliver", DELIVER, mode=0o755)
        host.run("install", "-d", "-m", "700", "/var/spool/mqueue")
        host.run("mkdir", "-p", "/run/spamodds")
        host.write("/etc/mail/service.switch", "hosts files\n")
        settings = SETTINGS.format(
            name=NAME,
            port=self.port,
            submission_port=self.submission_port,
            snippet=(CONFIG / "sendmail/spamodds.mc").read_text(),
        )
        host.write("/etc/mail/sendmail.cf", host.run("m4", input=settings.encode()).stdout.decode())
        host.spawn(PROGRAM, "-bD", "-X", "/var/log/mail.log", log="/var/log/mail.log")
        wait_for(lambda: listening(self.submission_port), "Sendmail", log=self.log)

    def sendmail(self, message, recipient):
        """Submit as a local program would, through the mail submission program."""
        settings = self.host.run("m4", input=SUBMIT.encode()).stdout.decode()
        self.host.write("/etc/mail/submit.cf", settings.replace("A=TCP $h", f"A=TCP $h {self.port}"))
        self.host.run("install", "-d", "-o", "vmail", "-g", "vmail", "-m", "770", "/var/spool/mqueue-client")
        self.host.run(PROGRAM, "-Ac", "-i", recipient, input=message)

    def held(self):
        """The queue IDs of quarantined mail."""
        return [path.name[2:] for path in self.host.path("/var/spool/mqueue").glob("hf*")]

    def log(self):
        return read_log(self.host.path("/var/log/mail.log"))

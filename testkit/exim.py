"""A private Exim, configured by the shipped snippets, that delivers into /var/mail/USER/Maildir."""

from testkit.basics import CONFIG, free_port, listening, read_log, wait_for
from testkit.host import NAME
from testkit.spamc import CLIENTS

SETTINGS = """
primary_hostname = {name}
local_interfaces = 127.0.0.1.{port}
host_lookup =
rfc1413_hosts =
tls_advertise_hosts =
keep_environment =
log_file_path = /var/spool/exim4/%slog
acl_smtp_rcpt = accept domains = example.test
acl_smtp_data = acl_check_data
{main}
begin acl
acl_check_data:
{acl}
  accept
begin routers
everyone:
  driver = accept
  local_parts = ^[a-z0-9-]+\\$
  transport = maildir
begin transports
maildir:
  driver = appendfile
  directory = /var/mail/$local_part_data/Maildir
  maildir_format
  return_path_add
  envelope_to_add
  delivery_date_add
  user = vmail
"""


class Exim:
    def __init__(self, host):
        self.host = host
        self.port = free_port()
        host.add_user("Debian-exim")
        host.run("usermod", "--append", "--groups", CLIENTS, "Debian-exim")
        host.run("install", "-d", "-o", "Debian-exim", "-g", "Debian-exim", "/var/spool/exim4")
        main, acl = ((CONFIG / "exim" / name).read_text() for name in ("main.conf", "acl_check_data.conf"))
        host.write("/etc/exim4/exim4.conf", SETTINGS.format(name=NAME, port=self.port, main=main, acl=acl))
        host.spawn("exim4", "-bdf", log="/var/log/mail.log")
        wait_for(lambda: listening(self.port), "Exim", log=self.log)

    def held(self):
        headers = self.host.path("/var/spool/exim4/input").glob("*-H")
        return [path.name for path in headers if b"\n-frozen" in path.read_bytes()]

    def log(self):
        return read_log(self.host.path("/var/log/mail.log")) + read_log(
            self.host.path("/var/spool/exim4/mainlog")
        )

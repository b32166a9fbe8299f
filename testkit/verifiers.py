"""Debian's OpenDKIM and OpenDMARC on a private host, configured by the shipped recipe.

Their keys and DMARC records come from files. They have no network at all, so every SPF check fails at once.
"""

import base64
import re
import subprocess

from testkit.basics import CONFIG, read_log, wait_for

RECIPE = CONFIG / "senders"
SELECTOR = "test"
KEY = "/etc/dkimkeys/test.pem"
LOG = "/var/log/verifiers.log"


def main_cf():
    return dict(re.findall(r"^(\w+) = (.*)", (RECIPE / "postfix.cf").read_text(), re.MULTILINE))


def smtpd_milters():
    return main_cf()["smtpd_milters"]


class Verifiers:
    """Each of the `domains` has a DKIM key and a DMARC record."""

    def __init__(self, host, domains):
        self.host = host
        host.run("openssl", "genrsa", "-out", KEY, "1024")
        public = "".join(host.run("openssl", "rsa", "-in", KEY, "-pubout").stdout.decode().splitlines()[1:-1])
        keys = [f"{SELECTOR}._domainkey.{domain} v=DKIM1; k=rsa; p={public}\n" for domain in domains]
        host.write("/etc/test-keys", "".join(keys))
        host.write("/etc/test-records", "".join(f"_dmarc.{domain} v=DMARC1; p=none\n" for domain in domains))
        # Debian's settings name two files of other packages.
        self._start(
            "opendkim", "TestPublicKeys /etc/test-keys\nPeerList 127.0.0.1", without="TrustAnchorFile"
        )
        self._start("opendmarc", "TestDNSData /etc/test-records", without="PublicSuffixList")

    def _start(self, name, records, without):
        host, recipe = self.host, (RECIPE / f"{name}.conf").read_text()
        host.add_user(name)
        host.run("sh", "-ec", re.search(r"install -d .*", recipe)[0])
        replaced = "|".join([*re.findall(r"^\w+", recipe, re.MULTILINE), without, "PidFile"])
        stock = re.sub(rf"(?m)^({replaced})\s.*", "", host.path(f"/etc/{name}.conf").read_text())
        host.write(f"/etc/{name}.conf", f"{stock}\n{recipe}\n{records}\n")
        host.spawn("unshare", "--net", name, "-f", log=LOG)
        socket = host.path(f"/var/spool/postfix/{name}/{name}.sock")
        wait_for(socket.exists, name, log=lambda: read_log(host.path(LOG)))

    def sign(self, message, domain, tags=""):
        """Sign all the headers of a message whose headers are not folded and whose body is tidy."""
        head, _, body = message.partition(b"\n\n")
        lines = head.split(b"\n")
        names = b":".join(line.partition(b":")[0] for line in lines)
        digest = self._openssl((body.rstrip(b"\n") + b"\n").replace(b"\n", b"\r\n"))
        signature = b"DKIM-Signature: v=1; a=rsa-sha256; c=simple/simple; d=%s; s=%s; %sh=%s; bh=%s; b=" % (
            domain.encode(),
            SELECTOR.encode(),
            tags.encode(),
            names,
            digest,
        )
        signed = self._openssl(b"\r\n".join([*lines, signature]), "-sign", self.host.path(KEY))
        return signature + signed + b"\n" + message

    @staticmethod
    def _openssl(data, *options):
        command = ["openssl", "dgst", "-sha256", "-binary", *options]
        return base64.b64encode(subprocess.run(command, input=data, capture_output=True, check=True).stdout)

"""A throwaway mail host: this machine, seen through private namespaces.

Inside, the unpacked packages appear installed, with their usual paths and users, so the shipped
configuration runs as it is. The settings and data of the machine's own mail servers are hidden.
Nothing written to /etc, /usr, /var/lib, /run, the logs or the spools reaches the real machine.
"""

import contextlib
import os
import subprocess
from pathlib import Path

import pytest

from testkit.basics import open_folder, unpacked

NAME = "mx.example.test"
# Real folders stand in for these, so that tests can reach queues, sockets and logs from outside.
BOUND = ("/run", "/var/spool", "/var/mail", "/var/log")
# These keep the machine's files, under the unpacked packages and a layer that takes all changes.
LAYERED = ("/etc", "/usr", "/var/lib")
# What an installed mail server or filter would add to the private one.
HIDDEN = (
    *(
        f"/etc/{name}"
        for name in (
            "aliases",
            "mail",
            "mailname",
            "opendkim.conf",
            "opendmarc.conf",
            "spamassassin/spamc.conf",
        )
    ),
    *(
        f"{top}/{name}"
        for top in ("/etc", "/usr/lib", "/usr/share", "/var/lib")
        for name in ("dovecot", "exim4", "postfix", "sendmail", "spamodds")
    ),
)

BOOT = """
umask 022
mount -t tmpfs tmpfs layers
for path in {hidden}; do
    [ -e $path ] || continue
    mkdir -p layers/hidden${{path%/*}}
    # An overlay takes this device for a deleted file.
    mknod layers/hidden$path c 0 0
done
for top in {layered}; do
    mkdir -p layers/upper$top layers/work$top
    lower=
    for tree in "$@" layers/hidden; do
        [ ! -d "$tree$top" ] || lower=$lower$tree$top:
    done
    mount -t overlay overlay -o "lowerdir=$lower$top,upperdir=layers/upper$top,workdir=layers/work$top" $top
done
for path in {bound}; do
    mkdir -p .$path
    mount --no-mtab --bind .$path $path
done
hostname {name}
echo "127.0.0.1 {name} localhost" >/etc/hosts
printf '%s: files\\n' passwd group shadow hosts services protocols >/etc/nsswitch.conf
echo ready
# When the tests end, however they end, so does this first process, and the kernel ends all the others.
head -n 1 >/dev/null
exit
"""

# The machine may have the user, or only the group: an installed Postfix has a group postdrop.
ADD_USER = """
groupadd --force --system "$0"
id "$0" || useradd --system --gid "$0" --no-log-init "$0"
"""


@contextlib.contextmanager
def mail_host(*servers):
    """A host on which these unpacked servers are installed."""
    if os.geteuid() != 0:
        pytest.skip("the private mail servers need root")
    namespaces = ["unshare", "--mount", "--uts", "--pid", "--fork", "--kill-child"]
    if refusal := subprocess.run([*namespaces, "true"], capture_output=True, text=True).stderr:
        pytest.skip(f"the private mail servers need namespaces: {refusal}")
    trees = [unpacked(server) for server in servers]
    boot = BOOT.format(bound=" ".join(BOUND), layered=" ".join(LAYERED), hidden=" ".join(HIDDEN), name=NAME)
    with open_folder() as folder:
        (folder / "layers").mkdir()
        command = [*namespaces, "sh", "-ec", boot, "boot", *trees]
        with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
            host = Host(folder, first.pid)
            try:
                assert first.stdout.readline() == b"ready\n", "the private host did not come up"
                host.require_isolation()
                host.add_user("vmail")
                host.run("chown", "vmail:vmail", "/var/mail")
                yield host
            finally:
                first.stdin.write(b"\n")
                first.stdin.close()
                for process in host.processes:
                    process.wait()


class Host:
    def __init__(self, folder, pid):
        self.folder = folder
        self.processes = []
        self._pid = pid
        # A command with this prefix sees the host's files, and keeps the process ID that its parent knows.
        self.enter = ["env", "--unset=MAIL_CONFIG", "nsenter", f"--target={pid}"]
        self.enter += ["--mount", "--uts", "--root", "--wd"]
        self._inside = [*self.enter, f"--pid=/proc/{pid}/ns/pid_for_children"]

    def require_isolation(self):
        """Commands go on to add users and write settings, which must never be the real machine's."""
        seen = self.run("stat", "--format=%d", "/etc").stdout
        assert int(seen) == self.path("/etc").stat().st_dev != Path("/etc").stat().st_dev

    def path(self, inside):
        """Where one of the host's files is found from outside."""
        root = self.folder if str(inside).startswith(BOUND) else Path(f"/proc/{self._pid}/root")
        return root / Path(inside).relative_to("/")

    def write(self, inside, text, mode=0o644):
        self.run("mkdir", "-p", Path(inside).parent)
        self.path(inside).write_text(text)
        self.path(inside).chmod(mode)

    def delivered(self, user, folder=""):
        """The files in one of a user's Maildir++ folders. The user vmail owns all mail."""
        maildir = self.path(f"/var/mail/{user}/Maildir") / (folder and f".{folder}")
        return sorted([*maildir.glob("new/*"), *maildir.glob("cur/*")])

    def add_user(self, name):
        self.run("sh", "-ec", ADD_USER, name)

    def run(self, *command, input=b"", check=True):
        done = subprocess.run([*self._inside, *command], input=input, capture_output=True, umask=0o022)
        assert not (check and done.returncode), f"{command} failed:\n{done.stderr.decode(errors='replace')}"
        return done

    def spawn(self, *command, log):
        """Start a server, which runs until the host ends."""
        with self.path(log).open("ab") as output:
            self.processes.append(
                subprocess.Popen(
                    [*self._inside, *command],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    umask=0o022,
                    start_new_session=True,
                )
            )

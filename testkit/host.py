"""A throwaway mail host: this machine, seen through private namespaces.

Inside, the unpacked packages appear installed, with their usual paths and users, so the shipped
configuration runs as it is. Nothing written to /etc, /usr, /run or the spools reaches the real machine.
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

BOOT = """
umask 022
mount -t tmpfs tmpfs layers
for top in etc usr; do
    mkdir layers/$top layers/$top.work
    lower=$(printf "%s/$top:" "$@")
    mount -t overlay overlay -o "lowerdir=$lower/$top,upperdir=layers/$top,workdir=layers/$top.work" /$top
done
for path in {bound}; do
    mkdir -p .$path
    mount --no-mtab --bind .$path $path
done
hostname {name}
echo "127.0.0.1 {name} localhost" >/etc/hosts
printf '%s: files\\n' passwd group shadow hosts services protocols >/etc/nsswitch.conf
useradd --system --user-group --no-log-init vmail || id vmail >/dev/null
chown vmail: /var/mail
echo ready
# When the tests end, however they end, so does this first process, and the kernel ends all the others.
head -n 1 >/dev/null
exit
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
    boot = BOOT.format(bound=" ".join(BOUND), name=NAME)
    with open_folder() as folder:
        (folder / "layers").mkdir()
        command = [*namespaces, "sh", "-ec", boot, "boot", *trees]
        with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
            host = Host(folder, first.pid)
            try:
                assert first.stdout.readline() == b"ready\n", "the private host did not come up"
                host.require_isolation()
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
        self.enter = ["nsenter", f"--target={pid}", "--mount", "--uts", "--root", "--wd"]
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
        self.run("sh", "-c", 'id "$0" || useradd --system --user-group --no-log-init "$0"', name)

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

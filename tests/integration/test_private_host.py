"""The private host is the same on a machine that has mail servers of its own, and leaves them alone."""

import uuid
from pathlib import Path

from testkit import host as private
from testkit.host import mail_host


def test_a_user_is_added_whether_or_not_the_machine_has_it_or_its_group():
    with mail_host() as host:
        host.run("groupadd", "--system", "only-a-group")
        for name in ("only-a-group", "neither", "neither"):
            host.add_user(name)
            assert host.run("id", "--group", "--name", name).stdout.decode().strip() == name


def test_nothing_that_the_host_writes_reaches_the_machine():
    name = uuid.uuid4().hex
    paths = [Path(top, name) for top in ("/etc", "/usr", "/var/lib", "/var/spool", "/var/log", "/run")]
    with mail_host() as host:
        host.run("touch", *paths)
        leaked = [path for path in paths if path.exists()]
        host.run("rm", *paths)
    assert leaked == []


def test_the_machines_own_files_are_hidden_and_the_unpacked_ones_are_not(monkeypatch):
    # These stand for a mail server's folders: the machine and the package both have the first.
    monkeypatch.setattr(private, "HIDDEN", ("/etc/init.d", "/usr/share/doc", "/var/lib/dpkg"))
    with mail_host("postfix") as host:
        assert host.run("ls", "/etc/init.d", "/usr/share/doc").stdout.split()[1::2] == [b"postfix"] * 2
        assert len(list(host.path("/usr/share/doc").iterdir())) == 1
        assert Path("/var/lib/dpkg").exists()
        assert not host.path("/var/lib/dpkg").exists()

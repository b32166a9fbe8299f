"""The state folder is private, and root works in it without being misled."""

import os
import pwd
import stat
import threading
from contextlib import ExitStack

import pytest

from spamodds.errors import AccessError
from spamodds.state import StateFolder
from testkit.ledger import SPAM, mail

NOBODY = pwd.getpwnam("nobody")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="giving files away needs root")


@pytest.fixture
def daemons(local):
    local.state.mkdir(0o700)
    os.chown(local.state, NOBODY.pw_uid, NOBODY.pw_gid)
    return local


def test_no_one_else_can_read_what_is_learned(local):
    local.learn(SPAM, mail(1))
    assert stat.S_IMODE(local.state.stat().st_mode) == 0o700
    assert {stat.S_IMODE(path.stat().st_mode) for path in local.state.iterdir()} == {0o600}


@as_root
def test_root_leaves_only_files_that_the_daemon_owns(daemons):
    daemons.learn(SPAM, mail(1), mail(2))
    daemons.forget(mail(1))
    backup = daemons.folder / "backup"
    assert [daemons.spawn(*command).status for command in (["backup", backup], ["restore", backup])] == [0, 0]
    daemons.learn(SPAM, mail(3))
    assert (daemons.state / "ledger.sqlite-wal").exists()
    owners = {(path.stat().st_uid, path.stat().st_gid) for path in daemons.state.iterdir()}
    assert owners == {(NOBODY.pw_uid, NOBODY.pw_gid)}


@as_root
@pytest.mark.parametrize("plant", [os.symlink, os.link])
@pytest.mark.parametrize("name", ["ledger.sqlite", "ledger.sqlite-wal", "model.lock", "model.delta"])
def test_root_does_not_follow_a_planted_link(daemons, name, plant):
    daemons.learn(SPAM, mail(1))
    daemons.trainer.close()
    target = daemons.folder / "roots-own"
    target.write_bytes(b"")
    (daemons.state / name).unlink(missing_ok=True)
    plant(target, daemons.state / name)
    with pytest.raises(AccessError, match="link"):
        daemons.learn(SPAM, mail(2))
    assert (target.stat().st_uid, target.read_bytes()) == (0, b"")


def test_a_dangling_link_creates_nothing(tmp_path):
    (tmp_path / "name").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(AccessError):
        StateFolder(tmp_path).open("name", os.O_WRONLY | os.O_CREAT)
    assert not (tmp_path / "elsewhere").exists()


def test_waiting_for_a_lock_ends_when_it_is_free_or_the_time_is_up(tmp_path):
    folder = StateFolder(tmp_path)
    with ExitStack() as holder:
        holder.enter_context(folder.locked("one"))
        with folder.locked("one", timeout=0.01) as held:
            assert not held
        threading.Timer(0.01, holder.pop_all().close).start()
    with folder.locked("one", timeout=60) as held:
        assert held


def test_a_lock_is_held_by_one_at_a_time(tmp_path):
    folder = StateFolder(tmp_path)
    with folder.locked("one"), folder.locked("one", timeout=0) as held:
        assert not held
    with folder.locked("one", timeout=0) as held:
        assert held

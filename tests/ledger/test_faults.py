"""Crashes, full disks, damage and crowds."""

import os
import random
import subprocess

import pytest

from spamodds.errors import DataError, SpamoddsError, StorageError
from spamodds.label import Verdict
from spamodds.ledger.records import Outcome
from spamodds.mail.extract import pack
from spamodds.mail.mime import parse
from testkit import sample
from testkit.crashes import kill_learners
from testkit.ledger import HAM, SPAM, mail, write_mbox

A, B, C = map(mail, range(3))


def test_a_killed_learner_loses_nothing_that_it_acknowledged(host):
    assert kill_learners(host, random.Random(1), kills=4, sizes=[150]).acknowledged


def test_a_command_sees_what_a_killed_learner_committed(local, capsys):
    local.learn(SPAM, A)
    local.trainer.report(B, SPAM, "alice")
    local.run(capsys, "score", write_mbox(local.folder / "mail", [C]))
    assert local.holds(spam=[A, B])


def test_eight_learners_at_once_lose_and_double_nothing(host):
    messages = [mail(number) for number in range(180)]
    boxes = [write_mbox(host.folder / f"{n}.mbox", messages[20 * n : 20 * n + 40]) for n in range(8)]
    learners = [host.start("learn", "--json", "--spam", box) for box in boxes]
    outputs = [learner.communicate() for learner in learners]
    assert [learner.returncode for learner in learners] == [0] * 8, outputs
    assert sum(batch.spam for batch in host.history()) == 180
    assert host.holds(spam=messages)


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("mounting a small disk needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk, leaving):
    filler, room = disk / "filler", os.statvfs(disk)
    filler.write_bytes(bytes(room.f_bavail * room.f_frsize - leaving))
    return filler


@pytest.mark.parametrize("leaving", [0, 150 << 10])
def test_a_full_disk_is_a_clear_error_that_loses_nothing(hosts, small_disk, tmp_path, leaving):
    host = hosts(folder=small_disk / "host")
    host.learn(HAM, *sample.HAM)
    host.learn(SPAM, *sample.SPAM)
    host.trainer.close()
    backup = small_disk / "backup"
    assert host.spawn("backup", backup).status == 0
    before, more = backup.read_bytes(), [mail(number, os.urandom(4000).hex(" ", 4)) for number in range(100)]
    filler = fill(small_disk, leaving)
    for command in (
        ["learn", "--spam", write_mbox(tmp_path / "more", more)],
        ["rebuild"],
        ["backup", backup],
    ):
        ran = host.spawn(*command)
        assert ran.status == os.EX_IOERR, ran
        assert "space" in ran.err
    assert host.scorer.score(parse(sample.SPAM[0])).verdict is Verdict.SPAM
    assert backup.read_bytes() == before
    assert not list(small_disk.rglob("*.partial*"))
    filler.unlink()
    host.learn(SPAM, *more[:5])
    assert host.holds([*sample.SPAM, *more[:5]], sample.HAM)


def test_a_report_that_cannot_be_stored_is_not_acknowledged(hosts, small_disk):
    host = hosts(folder=small_disk / "host")
    host.learn(SPAM, A)
    filler = fill(small_disk, 0)
    with pytest.raises(StorageError):
        host.trainer.report(mail(9, os.urandom(100_000).hex()), SPAM, "alice")
    filler.unlink()
    assert host.trainer.report(B, SPAM, "alice") is Outcome.LEARNED


def overwrite(path, offset):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xaa" * 20_000)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: os.truncate(path, 0),
        lambda path: os.truncate(path, path.stat().st_size // 2),
        lambda path: overwrite(path, 0),
        lambda path: overwrite(path, path.stat().st_size // 2),
    ],
    ids=["empty", "truncated", "header", "middle"],
)
def test_a_damaged_ledger_is_reported_and_never_overwritten(local, capsys, damage):
    local.learn(HAM, *sample.HAM)
    local.learn(SPAM, *sample.SPAM)
    assert local.spawn("backup", local.folder / "backup").status == 0
    local.trainer.close()
    ledger, box = local.state / "ledger.sqlite", write_mbox(local.folder / "mail", [A])
    damage(ledger)
    damaged = ledger.read_bytes()
    for command in (["learn", "--spam", box], ["forget", box], ["undo", "--last"], ["history"], ["status"]):
        ran = local.run(capsys, *command)
        assert ran.status == os.EX_DATAERR
        assert "is damaged" in ran.out + ran.err
    assert local.run(capsys, "score", box).status == 0
    assert local.trainer.report(A, SPAM, "alice") is Outcome.SPOOLED
    with pytest.raises(DataError):
        local.trainer.catch_up()
    assert local.spawn("restore", local.folder / "backup").status == 0
    assert [path.read_bytes() for path in local.state.glob("ledger.sqlite.damaged-*[0-9]")] == [damaged]
    assert local.holds([*sample.SPAM, A], sample.HAM)


def test_a_damaged_extract_stops_a_rebuild_but_can_be_forgotten(local):
    local.learn(SPAM, A, B)
    local.sql("UPDATE extracts SET packed = ? WHERE packed = ?", b"nonsense", pack(parse(A)))
    with pytest.raises(DataError, match="damaged"):
        local.trainer.update_model(afresh=True)
    assert local.counts() == local.expected(spam=[A, B])
    local.forget(A)
    assert local.holds(spam=[B])


def test_a_missing_ledger_does_not_wipe_the_model(local):
    local.learn(SPAM, A)
    local.trainer.close()
    (local.state / "ledger.sqlite").unlink()
    with pytest.raises(SpamoddsError, match="missing"):
        local.trainer.catch_up()
    assert local.trainer.report(B, SPAM, "alice") is Outcome.SPOOLED
    assert "missing" in local.spawn("rebuild").err
    assert "missing" in local.trainer.status().ledger_problem
    assert local.scorer.estimator.spam == 1
    (local.state / "model.base").unlink()
    local.learn(SPAM, C)
    assert local.holds(spam=[B, C])


def test_a_damaged_report_does_not_hold_up_the_others(local):
    local.learn(SPAM, A)
    (local.state / "0-0.report").write_bytes(b"nonsense")
    assert local.trainer.report(B, SPAM, "alice") is Outcome.SPOOLED
    with pytest.raises(DataError, match="damaged"):
        local.trainer.apply_spool()
    local.learn(SPAM, C)
    assert local.holds(spam=[A, B, C])

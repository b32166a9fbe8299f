"""No routine job, slip or wrong clock destroys what was learned."""

import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from spamodds.clock import DAY
from spamodds.decisions.records import Records, file_name
from spamodds.errors import SpamoddsError, TemporaryError
from spamodds.filter.maintenance import back_up, restore
from spamodds.ledger.database import DamagedLedgerError
from spamodds.ledger.records import Outcome
from spamodds.ledger.spool import Spool
from spamodds.ledger.sqlite import ReadOnlySqlite
from testkit.ledger import HAM, SPAM, mail, set_clock, write_mbox

A, B, C = map(mail, range(3))
GOOD = [mail(number) for number in range(10, 20)]


def test_learning_into_a_lost_ledger_is_refused_and_keeps_the_model(hosts, address, request, capsys):
    host = hosts(address)
    host.learn(SPAM, A, B)
    host.trainer.close()
    (host.state / "ledger.sqlite").unlink(missing_ok=True)
    lost = hosts(address and request.getfixturevalue("new_ledger")(), host.folder)
    for _ in range(2):
        ran = lost.run(capsys, "learn", "--ham", write_mbox(host.folder / "mail", [C]))
        assert ran.status == os.EX_DATAERR
        assert "spamodds restore" in ran.err
        lost.sql("SELECT 1")  # The ledger now exists, but is empty.
    assert lost.counts() == lost.expected(spam=[A, B])


def test_a_backup_of_another_history_is_kept_beside_the_new_one(hosts, address, tmp_path):
    good, new, target = hosts(), hosts(address), tmp_path / "nightly"
    good.learn(SPAM, A, B)
    back_up(good.trainer, target)
    before = target.read_bytes()
    new.learn(HAM, *GOOD)
    ran = new.spawn("backup", target)
    (kept,) = tmp_path.glob("nightly.*")
    assert (ran.status, kept.read_bytes()) == (0, before)
    assert str(kept) in ran.err


def test_nightly_backups_leave_no_copies(host, tmp_path):
    target = tmp_path / "nightly"
    for step in (
        lambda: host.learn(SPAM, A, B),
        lambda: host.forget(A),
        lambda: restore(host.trainer, target),
        host.undo,
    ):
        step()
        back_up(host.trainer, target)
    assert [*tmp_path.glob("nightly.*"), *host.state.glob("*.replaced-*")] == []


def test_a_restore_can_be_taken_back(host, tmp_path):
    host.learn(SPAM, A)
    back_up(host.trainer, tmp_path / "old")
    host.learn(HAM, B)
    kept = restore(host.trainer, tmp_path / "old").replaced_ledger
    assert host.holds(spam=[A])
    host.learn(HAM, C)
    second = restore(host.trainer, Path(kept)).replaced_ledger
    assert host.holds(spam=[A], ham=[B])
    restore(host.trainer, Path(second))
    assert host.holds(spam=[A], ham=[C])


@contextmanager
def read_only(folder):
    subprocess.run(["mount", "--bind", "-o", "ro", folder, folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting needs root")
@pytest.mark.parametrize("left", ["closed", "open", "log", "log and index"])
def test_a_read_only_state_folder_can_be_backed_up(hosts, local, tmp_path, left):
    local.learn(SPAM, A)
    local.trainer.report(B, HAM, "alice")
    if left == "closed":
        local.trainer.close()
    source = hosts(folder=local.folder)
    if left.startswith("log"):
        source = hosts()
        shutil.copytree(local.state, source.state)
        if left == "log":
            (source.state / "ledger.sqlite-shm").unlink()
    (source.state / "1-0.report").write_bytes(b"")
    with read_only(source.state):
        ran = source.spawn("backup", tmp_path / "backup")
    assert ran.status == 0, ran
    assert "1 waiting report" in ran.err
    restore((other := hosts()).trainer, tmp_path / "backup")
    assert other.holds(spam=[A], ham=[B])


@pytest.mark.parametrize("flood", [4, 10, 90])
def test_undo_brings_back_what_a_batch_pushed_out(hosts, address, monkeypatch, flood):
    monkeypatch.setattr("spamodds.filter.learning.CHUNK_MESSAGES", 7)
    host = hosts(address, learning={"max_messages": 10})
    host.learn(HAM, *GOOD[:7])
    host.learn(SPAM, *GOOD[7:])
    host.learn(SPAM, *(mail(100 + number) for number in range(flood)))
    pushed = host.counts()
    undone = host.undo()
    assert undone.brought_back == min(flood, 5)
    assert host.holds(spam=GOOD[7:], ham=GOOD[:7])
    host.undo(undone.undo.id)
    assert host.counts() == pushed
    host.undo()
    host.learn(HAM, A)
    assert host.holds(spam=GOOD[7:], ham=[*GOOD[1:7], A])


def test_what_was_undone_or_forgotten_after_it_expired_stays_out(hosts, address):
    host = hosts(address, learning={"max_messages": 3})
    host.learn(SPAM, A)
    host.learn(SPAM, B, C)
    host.learn(SPAM, *GOOD[:3])
    host.undo(1)
    host.forget(B)
    host.trainer.report(C, None, "alice")
    host.undo(3)
    assert host.holds()


def test_expired_text_is_deleted_after_the_redo_days(hosts, address, monkeypatch):
    host = hosts(address, learning={"max_messages": 2})
    host.learn(SPAM, A, B)
    host.learn(SPAM, C)
    set_clock(monkeypatch, 8 * DAY)
    host.trainer.update_model()
    assert host.sql("SELECT COUNT(*) FROM extracts") == [(2,)]
    assert host.sql("SELECT COUNT(*) FROM lessons") == [(3,)]


@pytest.mark.parametrize(("days", "with_uptime"), [(20, False), (365, False), (365, True)])
def test_a_jump_of_the_clock_deletes_nothing(host, monkeypatch, days, with_uptime):
    host.learn(SPAM, A, B)
    undo = host.undo().undo.id
    (record := host.state / file_name(time.time())).write_text("{}")
    with monkeypatch.context() as patch:
        set_clock(patch, days * DAY, with_uptime=with_uptime)
        for _ in range(2):
            Records(host.settings).expire()
            host.trainer.update_model()
    Records(host.settings).expire()
    assert record.exists()
    host.undo(undo)
    assert host.holds(spam=[A, B])


@pytest.mark.parametrize("days", [365, -365])
def test_deleting_goes_on_once_the_clock_has_been_steady(host, monkeypatch, days):
    host.learn(SPAM, A)
    host.undo()
    (record := host.state / file_name(time.time())).write_text("{}")
    for seconds, with_uptime in ((days * DAY, False), (15 * DAY, True)):
        assert record.exists()
        set_clock(monkeypatch, seconds, with_uptime=with_uptime)
        Records(host.settings).expire()
        host.trainer.update_model()
    assert not record.exists()
    assert host.sql("SELECT COUNT(*) FROM extracts") == [(0,)]


def test_a_clock_set_back_neither_blocks_a_reporter_nor_reorders_reports(hosts, monkeypatch):
    host = hosts(learning={"max_reports_per_day": 1})
    host.trainer.report(A, SPAM, "alice")
    set_clock(monkeypatch, -365 * DAY, with_uptime=False)
    assert host.trainer.report(B, SPAM, "alice") is Outcome.LEARNED
    (host.state / f"{2 * time.time_ns():020}-0.report").write_bytes(b"")
    host.trainer.report(C, SPAM, "bob")
    assert len(Spool(host.trainer.folder)) == 2
    assert host.trainer.folder.names(".report")[0].endswith("-0.report")


def test_a_damaged_clock_file_is_replaced(local):
    local.learn(SPAM, A)
    (local.state / "clock").write_bytes(b"\xff{")
    local.learn(SPAM, B)
    assert b"uptime" in (local.state / "clock").read_bytes()


def test_a_read_without_locks_notices_a_writer(local):
    local.learn(SPAM, A)
    local.trainer.close()
    unlocked = ReadOnlySqlite(local.trainer.folder)

    def write():
        local.learn(SPAM, *(mail(number, os.urandom(9000).hex()) for number in range(5)))
        local.trainer.close()

    with pytest.raises(TemporaryError, match="changed"), unlocked.transaction(write=False):
        write()


def test_a_move_to_postgresql_leaves_no_report_behind(hosts, local, new_ledger, tmp_path):
    local.learn(SPAM, A)
    local.trainer.report(B, SPAM, "before the reload")
    moved = hosts(new_ledger(), local.folder)
    assert moved.trainer.report(C, HAM, "before the backup") is Outcome.SPOOLED
    back_up(local.trainer, tmp_path / "moving")
    assert moved.trainer.report(GOOD[0], HAM, "before the restore") is Outcome.SPOOLED
    restore(moved.trainer, tmp_path / "moving")
    assert moved.holds(spam=[A, B], ham=[C, GOOD[0]])


def test_only_damage_is_called_damage(host):
    with pytest.raises(SpamoddsError, match="a query failed") as failed:
        host.sql("SELECT no_such_function()")
    assert "restore" not in str(failed.value)
    host.sql("DROP TABLE head")
    with pytest.raises(DamagedLedgerError):
        host.history()


def test_no_checkpoint_starts_while_another_connection_writes(hosts, local, monkeypatch):
    """That is what the WAL-reset bug of SQLite before 3.51.3 needs."""
    monkeypatch.setattr("spamodds.ledger.sqlite.BUSY_SECONDS", 0)
    local.learn(SPAM, A)
    other, statements = hosts(folder=local.folder).trainer.ledger.database, []
    other.empty_log()
    other._connection.set_trace_callback(statements.append)
    with local.trainer.ledger.writing():
        assert not other.empty_log()
        for attempt in (other.rewrite, other.transaction(write=True).__enter__):
            with pytest.raises(TemporaryError):
                attempt()
    assert not [
        one for one in statements if any(word in one for word in ("wal_checkpoint", "VACUUM", "BEGIN"))
    ]


def test_a_backup_of_a_damaged_ledger_is_not_overwritten(local, tmp_path):
    local.learn(SPAM, A)
    back_up(local.trainer, target := tmp_path / "backup")
    with closing(sqlite3.connect(target)) as link:
        link.execute("DROP TABLE head")
    assert back_up(local.trainer, target).earlier_backup


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("spamodds.model.files.ESTIMATOR", 1),
        ("unicodedata.unidata_version", "1.0"),
        ("publicsuffixlist.PSLFILE", __file__),
    ],
)
def test_a_model_from_other_code_or_tables_is_rebuilt(hosts, local, monkeypatch, name, value):
    local.learn(SPAM, A)
    monkeypatch.setattr(name, value)
    assert "rebuilt" in hosts(folder=local.folder).trainer.catch_up()

"""Stored data: formats, backups, bounds and erasure."""

import gzip
import os
import random
import sqlite3
import stat
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamodds.errors import DataError, SpamoddsError
from spamodds.ledger import retention, schema, vacuum
from spamodds.ledger.backup import back_up, restore
from spamodds.ledger.records import Head, Kind, Outcome
from spamodds.mail.extract import pack
from spamodds.mail.mime import parse
from testkit.ledger import HAM, SPAM, mail

A, B, C = map(mail, range(3))


def backed_up(host, path):
    back_up(host.trainer.ledger, path, host.trainer.folder)
    return path


def restore_from(host, path):
    done = restore(host.trainer.ledger, path, host.trainer.folder)
    host.trainer.update_model()
    return done


def test_a_ledger_from_a_newer_release_is_refused_and_left_alone(hosts, address, tmp_path):
    host = hosts(address)
    host.learn(SPAM, A)
    backup = backed_up(host, tmp_path / "backup")
    host.sql("UPDATE spamodds SET format = 99")
    for attempt in (lambda: host.learn(SPAM, B), host.trainer.catch_up, lambda: restore_from(host, backup)):
        with pytest.raises(DataError, match="format 99, from a newer spamodds"):
            attempt()
    assert host.scorer.estimator.spam == 1


def test_a_migration_happens_whole_or_not_at_all(host, monkeypatch):
    host.learn(SPAM, A)
    step = "CREATE TABLE later (id INTEGER); DELETE FROM lessons"
    with monkeypatch.context() as patch:
        patch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, f"{step}; SELECT * FROM nowhere"])
        with pytest.raises(SpamoddsError):
            host.history()
    assert host.sql("SELECT format, (SELECT COUNT(*) FROM lessons) FROM spamodds") == [(2, 1)]
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, step])
    assert host.holds(spam=[A])
    assert host.sql("SELECT format, (SELECT COUNT(*) FROM later) FROM spamodds") == [(3, 0)]


def test_a_site_moves_to_postgresql_and_back_with_its_history(hosts, new_ledger, tmp_path):
    first, shared, last = hosts(), hosts(new_ledger()), hosts()
    first.learn(HAM, A, B)
    first.learn(SPAM, B, C)
    restore_from(shared, backed_up(first, tmp_path / "there"))
    assert shared.holds(spam=[B, C], ham=[A])
    restore_from(last, backed_up(shared, tmp_path / "back"))
    assert last.history() == first.history()
    last.undo()
    assert last.holds(ham=[A, B])


def test_a_restore_reaches_a_process_that_has_the_ledger_open(hosts, address, tmp_path):
    host = hosts(address)
    host.learn(SPAM, A)
    backup = backed_up(host, tmp_path / "backup")
    host.learn(HAM, B)
    other = hosts(address, host.folder).trainer
    assert restore(other.ledger, backup, other.folder).replaced_messages == 2
    host.trainer.report(C, HAM, "alice")
    host.trainer.catch_up()
    assert host.holds(spam=[A], ham=[C])


def test_a_backup_is_private_and_consistent_while_others_learn(hosts, address, tmp_path, monkeypatch):
    host, copy = hosts(address), hosts()
    other = hosts(address, host.folder)
    host.learn(SPAM, A)
    monkeypatch.setattr(host.trainer.ledger.database, "verify", lambda: other.learn(HAM, A, B))
    (tmp_path / "backups").mkdir()
    backup = backed_up(host, tmp_path / "backups" / "nightly")
    restore_from(copy, backup)
    assert copy.holds(spam=[A])
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert list(backup.parent.iterdir()) == [backup]


def edited(statement):
    def damage(path):
        with closing(sqlite3.connect(path)) as link, link:
            link.execute(statement)

    return damage


def garble_an_extract(path):
    extract = pack(parse(A))
    path.write_bytes(path.read_bytes().replace(extract, extract[:30] + bytes(8) + extract[38:]))


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: os.truncate(path, path.stat().st_size // 2),
        lambda path: os.truncate(path, 0),
        lambda path: path.write_bytes(gzip.compress(path.read_bytes())),
        garble_an_extract,
        edited("DELETE FROM extracts"),
        edited("UPDATE messages SET label = 'ham'"),
        edited("UPDATE spamodds SET format = 99"),
    ],
)
def test_restore_verifies_before_it_replaces_anything(local, tmp_path, damage):
    local.learn(SPAM, A)
    damage(backed_up(local, tmp_path / "backup"))
    local.learn(HAM, B)
    with pytest.raises(DataError, match="backup"):
        restore_from(local, tmp_path / "backup")
    assert local.holds(spam=[A], ham=[B])
    assert not list(local.state.glob("*.partial*"))


def test_a_backup_replaces_only_a_backup(local, tmp_path):
    local.learn(SPAM, A)
    (tmp_path / "notes").write_text("precious")
    (tmp_path / "link").symlink_to(backed_up(local, backed_up(local, tmp_path / "backup")))
    for target in ("notes", "link", "", "no/folder", local.state / "ledger.sqlite"):
        with pytest.raises(SpamoddsError):
            backed_up(local, tmp_path / target)
    assert (tmp_path / "notes").read_text() == "precious"


def test_the_oldest_expire_without_starving_the_smaller_class(hosts, address):
    host = hosts(address, learning={"max_messages": 10})
    ham, spam = [mail(number) for number in range(3)], [mail(number) for number in range(3, 40)]
    host.learn(HAM, *ham, kind=Kind.MAILBOX)
    host.learn(SPAM, *spam[:20], kind=Kind.MAILBOX)
    host.learn(SPAM, *spam[20:], kind=Kind.MAILBOX)
    assert host.holds(spam=spam[-7:], ham=ham)
    assert [batch.removed for batch in host.history() if batch.kind is Kind.EXPIRE] == [30]
    assert host.learn(SPAM, spam[0], kind=Kind.MAILBOX) == [Outcome.OVERRULED]
    assert host.undo().batches[0].kind is Kind.MAILBOX


@given(st.integers(0, 50), st.integers(0, 50), st.integers(2, 50))
def test_expiry_takes_just_the_excess_and_leaves_each_class_its_half(spam, ham, limit):
    excess = retention.excess(Head("", spam=spam, ham=ham), limit)
    assert sum(excess.values()) == max(0, spam + ham - limit)
    assert all(
        0 <= excess[label] <= max(0, count - limit // 2) for label, count in ((SPAM, spam), (HAM, ham))
    )


def test_a_full_ledger_stops_growing(hosts):
    host, sizes = hosts(learning={"max_messages": 50}), []
    for wave in range(10):
        host.learn(SPAM, *(mail(wave * 100 + number, os.urandom(500).hex()) for number in range(100)))
        sizes.append(host.trainer.status().ledger_bytes)
    assert sizes[-1] <= 1.1 * sizes[4]
    for table, most in (("extracts", 100), ("messages", 100), ("changes", 55), ("lessons", 9 * 50)):
        assert 0 < host.sql(f"SELECT COUNT(*) FROM {table}")[0][0] <= most


def stored_bytes(host):
    return b"".join(path.read_bytes() for path in host.state.iterdir())


def test_forgetting_erases_the_bytes_while_the_daemon_has_the_ledger_open(hosts, local):
    chance = random.Random(1)
    messages = [mail(n, chance.randbytes(chance.choice([100, 1500, 30_000])).hex()) for n in range(150)]
    local.learn(SPAM, *messages)
    command = hosts(folder=local.folder)
    chance.shuffle(messages)
    assert all(pack(parse(raw))[-40:] in stored_bytes(local) for raw in messages[:5])
    for start in range(0, 140, 20):
        command.forget(*messages[start : start + 20])
        left = stored_bytes(local)
        assert not [raw for raw in messages[: start + 20] if pack(parse(raw))[-40:] in left]
    assert local.sql("SELECT COUNT(*) FROM remains") == [(0,)]


def test_the_daemon_later_rewrites_a_ledger_that_was_too_large_for_forget_to(hosts, local, monkeypatch):
    monkeypatch.setattr(vacuum, "REWRITTEN_AT_ONCE_BYTES", 0)
    local.learn(SPAM, A, big := mail(9, os.urandom(100_000).hex()))
    local.forget(big)
    hosts(folder=local.folder).trainer.catch_up()
    assert local.sql("PRAGMA freelist_count") != [(0,)]
    os.utime(local.state / vacuum.MARKER, (0, 0))
    hosts(folder=local.folder).trainer.catch_up()
    assert local.sql("PRAGMA freelist_count") == [(0,)]
    assert not (local.state / vacuum.MARKER).exists()


def test_one_command_erases_a_person(host, capsys):
    hers = [
        b"To: =?utf-8?q?Ann?= <ANN@example.org>\n" + A,
        mail(3, "please write to ann@example.org."),
        mail(4, "in her mailbox"),
        mail(5, "reported by her"),
    ]
    others = [mail(6, "jo.ann@example.org"), mail(7, "ann@example.org.uk")]
    host.learn(HAM, *hers[:2], *others)
    host.undo()
    host.learn(HAM, hers[0], *others)
    host.learn(HAM, hers[2], kind=Kind.MAILBOX, source="imaps://ann@example.org@mail.example.org")
    host.trainer.report(hers[3], SPAM, "uid-ann")
    command = ["forget", "--mentioning", "ann@example.org", "--reporter", "uid-ann", "--json"]
    assert host.run(capsys, *command, "--dry-run").json()["forgotten"] == 4
    assert host.run(capsys, *command).json()["forgotten"] == 4
    assert host.holds(ham=others)
    assert host.model().delta.tokens == 0
    assert "ann" not in host.run(capsys, "history").out
    assert b"uid-ann" not in stored_bytes(host)
    assert b"imaps://ann" not in stored_bytes(host)

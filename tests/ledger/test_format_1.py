"""Every release opens a ledger from the first."""

import gzip
import shutil
import sqlite3
from contextlib import closing

import pytest

from spamodds.filter import maintenance
from spamodds.label import Verdict
from spamodds.ledger import schema
from spamodds.ledger.records import Kind, Outcome
from spamodds.ledger.sqlite import ReadOnlySqlite
from spamodds.mail.identity import identity
from spamodds.model.priors import UserMail
from testkit.ledger import HAM, SPAM, learned_messages
from tests.ledger.format_1 import CORRECTED, FORGOTTEN, PATH


@pytest.fixture
def old(host, address, monkeypatch):
    """A host whose database holds the tables as the first release left them."""
    path = unpacked(host)
    if address:
        database = host.trainer.ledger.database
        with monkeypatch.context() as patch, closing(sqlite3.connect(path)) as source:
            patch.setattr(schema, "MIGRATIONS", schema.MIGRATIONS[:1])
            with database.transaction(write=True):
                schema.create_tables(database, 0)
                for table in ("head", "batches", "lessons", "messages", "extracts", "remains", "changes"):
                    database.insert(table, source.execute(f"SELECT * FROM {table}").fetchall())
        path.unlink()
    host.trainer.scorer()
    return host


def unpacked(host):
    host.state.mkdir()
    (host.state / "ledger.sqlite").write_bytes(gzip.decompress(PATH.read_bytes()))
    return host.state / "ledger.sqlite"


def test_its_messages_make_a_working_model(old):
    assert (old.scorer.estimator.spam, old.scorer.estimator.ham) == (55, 56)
    right = [
        old.scorer.score(message).verdict == Verdict(label)
        for _, message, label in learned_messages(old.trainer)
    ]
    assert sum(right) > 100


def test_its_messages_keep_their_identities(old):
    assert all(identity(message) == known_as for known_as, message, _ in learned_messages(old.trainer))
    assert old.learn(HAM, CORRECTED) == [Outcome.KNOWN]
    assert old.learn(HAM, FORGOTTEN, kind=Kind.MAILBOX) == [Outcome.OVERRULED]


def test_its_history_can_be_undone(old):
    assert [batch.kind for batch in old.history()] == [
        "undo",
        "learn",
        "forget",
        "report",
        "learn",
        "mailbox",
    ]
    old.undo(6, 3)
    assert (old.scorer.estimator.spam, old.scorer.estimator.ham) == (59, 55)


def test_it_can_be_restored_into_either_database(host, tmp_path):
    (tmp_path / "backup").write_bytes(gzip.decompress(PATH.read_bytes()))
    assert host.spawn("restore", tmp_path / "backup").status == 0
    assert (host.scorer.estimator.spam, host.scorer.estimator.ham) == (55, 56)


def test_a_report_that_overruled_a_label_still_does(old):
    assert old.model().users == {"ann@example.org": UserMail(moved_ham=1)}
    before = old.counts()
    old.undo(old.undo(3).undo.id)
    assert old.counts() == before


def test_its_waiting_report_is_learned_as_its_reporters_move(host):
    host.state.mkdir()
    shutil.copy(PATH.with_name("format-1.report"), host.state / "1-0.report")
    host.trainer.catch_up()
    assert host.model().users == {"bob@example.org": UserMail(moved_spam=1)}


def test_it_can_be_backed_up_without_being_written(hosts, local, tmp_path, monkeypatch):
    before = (path := unpacked(local)).read_bytes()
    monkeypatch.setattr(
        local.trainer.ledger.database, "for_reading", lambda: ReadOnlySqlite(local.trainer.folder)
    )
    maintenance.back_up(local.trainer, tmp_path / "backup")
    assert path.read_bytes() == before
    restored = maintenance.restore(hosts().trainer, tmp_path / "backup")
    assert (restored.spam, restored.ham) == (55, 56)


def test_the_first_backup_after_an_upgrade_replaces_the_last_one_before_it(local, tmp_path):
    shutil.copy(unpacked(local), tmp_path / "backup")
    assert maintenance.back_up(local.trainer, tmp_path / "backup").earlier_backup is None


def test_its_ham_shows_which_senders_are_wanted(old):
    _, wanted, _ = next(learned_messages(old.trainer))
    wanted.parts[0].text += b"The next one."
    assert old.trainer.report(wanted, SPAM, "bob") == Outcome.NOTED

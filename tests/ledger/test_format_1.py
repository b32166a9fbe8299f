"""Every release opens a ledger from the first."""

import gzip

import pytest

from spamodds.label import Verdict
from spamodds.ledger.records import Kind, Outcome
from spamodds.mail.identity import identity
from testkit.ledger import HAM
from tests.ledger.format_1 import CORRECTED, FORGOTTEN, PATH


@pytest.fixture
def old(local):
    local.state.mkdir()
    (local.state / "ledger.sqlite").write_bytes(gzip.decompress(PATH.read_bytes()))
    local.trainer.scorer()
    return local


def test_its_messages_make_a_working_model(old):
    assert (old.scorer.estimator.spam, old.scorer.estimator.ham) == (55, 56)
    right = [
        old.scorer.score(message).verdict == Verdict(label) for _, message, label in old.trainer.examples()
    ]
    assert sum(right) > 100


def test_its_messages_keep_their_identities(old):
    assert all(identity(message) == known_as for known_as, message, _ in old.trainer.examples())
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

"""The model follows the ledger, and a bad one is never scored from."""

import os
import time

import pytest

from spamodds.filter import model_cache, schedule
from spamodds.filter.trainer import Trainer
from spamodds.label import Verdict
from spamodds.ledger.records import Batch, Kind
from spamodds.mail.mime import parse
from spamodds.sources import Item
from testkit import sample
from testkit.basics import wait_for
from testkit.ledger import HAM, SPAM, Host, mail

A, B, C = map(mail, range(3))
PROBE = parse(sample.SPAM[0])


def flip_a_bit(path):
    with path.open("r+b") as file:
        file.seek(-9, os.SEEK_END)
        byte = file.read(1)[0]
        file.seek(-9, os.SEEK_END)
        file.write(bytes([byte ^ 1]))


DAMAGE = {
    "missing": lambda path: path.unlink(),
    "empty": lambda path: os.truncate(path, 0),
    "truncated": lambda path: os.truncate(path, path.stat().st_size // 2),
    "one bit": flip_a_bit,
    "another file": lambda path: path.write_bytes(b"nonsense" * 1000),
}


@pytest.fixture
def trained(local):
    local.learn(HAM, *sample.HAM)
    local.learn(SPAM, *sample.SPAM)
    return local


@pytest.mark.parametrize("name", ["model.base", "model.delta"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_bad_model_file_is_not_scored_from_and_is_rebuilt(hosts, trained, name, damage):
    before = trained.scorer.score(PROBE)
    DAMAGE[damage](trained.state / name)
    # A process that has the file mapped goes on with it only if it was unlinked whole.
    assert trained.scorer.score(PROBE).verdict is (Verdict.SPAM if damage == "missing" else Verdict.UNTRAINED)
    fresh = hosts(folder=trained.folder)
    assert fresh.scorer.score(PROBE).verdict is Verdict.UNTRAINED
    assert name in fresh.trainer.status().model_problem
    assert "rebuilt" in fresh.trainer.catch_up()
    assert fresh.scorer.score(PROBE).log_odds == pytest.approx(before.log_odds)
    assert wait_for(lambda: trained.scorer.score(PROBE).verdict is Verdict.SPAM, "the new model", 1)


def test_a_command_rebuilds_the_model_that_it_needs(trained, capsys):
    flip_a_bit(trained.state / "model.base")
    assert "\tham\t" not in trained.run(capsys, "score", sample.FOLDER / "spam").out
    assert trained.holds(sample.SPAM, sample.HAM)


def test_a_changed_tokenizer_rebuilds_the_model(hosts, trained, monkeypatch):
    monkeypatch.setattr("spamodds.tokens.tokenizer.REVISION", 1 << 20)
    monkeypatch.setattr("spamodds.tokens.tokenizer.MAX_WORDS", 3)
    upgraded = hosts(folder=trained.folder)
    assert upgraded.scorer.score(PROBE).verdict is Verdict.UNTRAINED
    assert "rebuilt" in upgraded.trainer.catch_up()
    assert upgraded.holds(sample.SPAM, sample.HAM)


def test_learning_one_message_leaves_the_base_alone(trained):
    base = (trained.state / "model.base").stat()
    trained.learn(SPAM, A)
    trained.forget(sample.HAM[0])
    assert os.path.samestat(base, (trained.state / "model.base").stat())
    assert trained.holds([*sample.SPAM, A], sample.HAM[1:])


def test_the_follower_merges_a_large_delta_and_refits_once_learning_pauses(hosts, trained, monkeypatch):
    monkeypatch.setattr(schedule, "MERGE_TOKENS", 10)
    trained = hosts(folder=trained.folder)
    monkeypatch.setattr(schedule, "QUIET_SECONDS", 0.05)
    trained.trainer.update_model(afresh=True)
    trained.trainer.report(spam := sample.numbered(sample.SPAM[0], 1), SPAM, "alice")
    trained.trainer.catch_up()
    assert trained.scorer.estimator.spam == len(sample.SPAM) + 1
    assert trained.model().fit.due
    wait_for(lambda: trained.trainer.catch_up() or not trained.model().fit.due, "a new calibration")
    assert trained.model().delta.tokens == 0
    assert trained.holds([*sample.SPAM, spam], sample.HAM)


def test_an_idle_follower_writes_nothing(trained):
    trained.trainer.catch_up()
    before = {path.name: path.stat().st_mtime_ns for path in trained.state.iterdir()}
    assert [trained.trainer.catch_up() for _ in range(20)] == [None] * 20
    assert {path.name: path.stat().st_mtime_ns for path in trained.state.iterdir()} == before


def test_a_scorer_notices_new_learning_by_itself_and_opens_no_database(hosts, trained):
    scorer = hosts("postgresql://127.0.0.1:1/never-opened", trained.folder).scorer
    assert scorer.score(PROBE).verdict is Verdict.SPAM
    trained.learn(SPAM, A)
    time.sleep(model_cache.LOOK_EVERY_SECONDS)
    assert scorer.estimator.spam == len(sample.SPAM) + 1
    assert "ledger" not in vars(scorer)


def test_a_crash_between_publishing_the_base_and_the_delta_loses_nothing(local):
    local.learn(SPAM, A)
    local.learn(SPAM, B)
    old_delta = (local.state / "model.delta").read_bytes()
    local.trainer.update_model(afresh=True)
    (local.state / "model.delta").write_bytes(old_delta)
    assert local.holds(spam=[A, B])
    local.learn(HAM, C)
    assert local.holds(spam=[A, B], ham=[C])


def test_a_model_from_another_history_at_the_same_position_is_rebuilt(hosts, local):
    local.learn(SPAM, A)
    local.trainer.close()
    earlier = (local.state / "ledger.sqlite").read_bytes()
    local.learn(SPAM, B)
    local.trainer.close()
    (local.state / "ledger.sqlite").write_bytes(earlier)
    local.trainer.report(C, SPAM, "alice")
    assert "rebuilt" in local.trainer.catch_up()
    assert local.holds(spam=[A, C])


def test_a_model_further_behind_than_the_ledger_remembers_is_rebuilt(hosts, address):
    host = hosts(address, learning={"max_messages": 3})
    host.learn(SPAM, A)
    old = {name: (host.state / name).read_bytes() for name in ("model.base", "model.delta")}
    host.learn(HAM, B, C)
    host.learn(SPAM, B, C)
    for name, content in old.items():
        (host.state / name).write_bytes(content)
    assert "rebuilt" in host.trainer.catch_up()
    assert host.holds(spam=[A, B, C])


def test_a_flood_of_random_tokens_cannot_swell_the_model(hosts):
    host = hosts(model={"max_tokens": 2000})
    for wave in range(5):
        host.learn(SPAM, *(mail(wave * 20 + number, os.urandom(300).hex(" ", 3)) for number in range(20)))
        assert host.model().size < 100_000
    assert host.scorer.estimator.spam == 100


def test_a_long_run_publishes_early_once_someone_else_teaches(hosts, local, monkeypatch):
    monkeypatch.setattr("spamodds.filter.learning.CHUNK_MESSAGES", 1)
    monkeypatch.setattr("spamodds.filter.schedule.SHARED_HOLD_SECONDS", 0)
    local.learn(HAM, A)
    other, published = hosts(folder=local.folder), []

    def committed(_):
        published.append(other.counts().get(("messages", SPAM), 0))
        if len(published) == 3:
            other.trainer.report(B, SPAM, "alice")

    items = [Item("", SPAM, mail(number)) for number in range(10, 15)]
    local.trainer.learn(items, Batch(Kind.LEARN, "files", "admin"), committed)
    assert published == [0, 0, 0, 4, 4]


@pytest.mark.parametrize("notice", [Trainer.catch_up, Trainer.scorer], ids=["daemon", "command"])
def test_a_new_min_token_count_refits_the_calibration(tmp_path, notice):
    def trained_host(name, **settings):
        host = Host(tmp_path / name, **settings)
        host.learn(HAM, *sample.HAM)
        host.learn(SPAM, *sample.SPAM)
        return host.model().fit.calibration

    before, expected = trained_host("old"), trained_host("new", model={"min_token_count": 3})
    changed = Host(tmp_path / "old", model={"min_token_count": 3})
    notice(changed.trainer)
    assert changed.model().fit.calibration == expected != before

"""Learning, forgetting, reports and mailboxes, on both databases."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from spamodds.clock import DAY
from spamodds.errors import DataError
from spamodds.filter import learning
from spamodds.label import Verdict
from spamodds.ledger.records import Batch, Kind, Outcome
from spamodds.ledger.training import ReportLimitError
from spamodds.mail.gtube import GTUBE
from spamodds.mail.identity import identity
from spamodds.mail.mime import parse
from spamodds.sources import Item
from testkit import sample
from testkit.ledger import HAM, SPAM, learned_messages, mail
from testkit.model import Example, train

A, B, C = map(mail, range(3))


def in_mailbox(host, label, *messages, source="alice"):
    return host.learn(label, *messages, kind=Kind.MAILBOX, source=source)


def test_learning_twice_equals_once(host):
    assert host.learn(SPAM, A, B, A) == [Outcome.LEARNED, Outcome.LEARNED, Outcome.KNOWN]
    assert host.learn(SPAM, A, B) == [Outcome.KNOWN] * 2
    assert host.holds(spam=[A, B])
    assert len(host.history()) == 1


def test_the_other_label_moves_a_message(host):
    host.learn(SPAM, A, B)
    assert host.learn(HAM, A) == [Outcome.RELABELLED]
    assert host.holds(spam=[B], ham=[A])
    assert host.trainer.status().corrections_ham == 1


def test_a_shared_message_id_does_not_make_two_messages_one(host):
    host.learn(SPAM, mail(1, "one text"), mail(1, "another text"))
    assert host.scorer.estimator.spam == 2


def test_gtube_is_never_learned_but_always_spam(host):
    test_mail = mail(1, GTUBE.decode())
    assert host.learn(HAM, test_mail) == [Outcome.REFUSED]
    assert host.trainer.report(test_mail, SPAM, "alice") is Outcome.REFUSED
    assert host.holds()
    score = host.scorer.score(parse(test_mail))
    assert (score.log_odds, score.verdict, score.trained) == (0.0, Verdict.SPAM, False)
    assert host.scorer.score(parse(A)).verdict is Verdict.UNTRAINED


def test_scores_equal_those_of_training_in_memory(host):
    host.learn(HAM, *sample.HAM)
    host.learn(SPAM, *sample.SPAM[:-1])
    examples = [
        Example(name, host.trainer.tokenizer.keys(m), label)
        for name, m, label in learned_messages(host.trainer)
    ]
    message = parse(sample.SPAM[-1])
    expected = train(examples, host.settings.model).log_odds(host.trainer.tokenizer.keys(message))
    assert host.scorer.score(message).log_odds == pytest.approx(expected, abs=1e-4)


def test_examples_come_in_the_order_learned_and_the_sample_by_identity(host):
    host.learn(HAM, C)
    host.learn(SPAM, A, B)
    names = [identity(parse(raw)) for raw in (C, A, B)]
    assert [name for name, _, _ in learned_messages(host.trainer)] == names
    assert [*map(identity, host.trainer.sample())] == sorted(names)


def test_forgetting_restores_every_count(host):
    host.learn(SPAM, A, B)
    assert host.forget(A, C) == 1
    assert host.holds(spam=[B])
    assert host.sql("SELECT COUNT(*) FROM extracts") == [(1,)]


def test_another_copy_of_a_forgotten_message_is_counted_as_itself(hosts, address):
    host = hosts(address)
    relayed = b"Received: from relay.example.net by mx.example.net\n" * 3 + A
    host.learn(SPAM, B, A)
    host.trainer.report(A, None, "alice")
    host.trainer.report(relayed, SPAM, "alice")
    assert host.trainer.catch_up() is None
    assert host.expected(spam=[relayed]) != host.expected(spam=[A])
    assert host.holds(spam=[B, relayed])
    host.forget(A)
    assert host.sql("SELECT COUNT(*) FROM extracts") == [(1,)]


def test_a_long_run_is_one_batch_and_tokenizes_each_message_once(host, monkeypatch):
    monkeypatch.setattr(learning, "CHUNK_MESSAGES", 7)
    monkeypatch.setattr("spamodds.filter.model_builder.MAX_DELTA_TOKENS", 100)
    monkeypatch.setattr("spamodds.filter.model_builder.SAMPLE_PER_CLASS", 0)
    calls, keys = [], host.trainer.tokenizer.keys
    monkeypatch.setattr(host.trainer.tokenizer, "keys", lambda message: calls.append(1) or keys(message))
    messages = [mail(number) for number in range(50)]
    host.learn(SPAM, *messages)
    assert len(calls) == 50
    assert host.holds(spam=messages)
    assert [batch.spam for batch in host.history()] == [50]


def test_a_run_stops_when_its_batch_is_undone_under_it(hosts, address, monkeypatch):
    monkeypatch.setattr(learning, "CHUNK_MESSAGES", 1)
    host = hosts(address)
    other = hosts(address, host.folder)
    items = [Item("", SPAM, raw) for raw in (A, B)]
    with pytest.raises(DataError, match="undone"):
        host.trainer.learn(items, Batch(Kind.LEARN, "files", "admin"), lambda _: other.undo())
    assert host.holds()


def test_a_report_is_durable_before_the_model_has_it(hosts, address):
    host = hosts(address)
    assert host.trainer.report(A, SPAM, "alice") is Outcome.LEARNED
    assert not (host.state / "model.base").exists()
    follower = hosts(address, host.folder)
    follower.trainer.catch_up()
    assert follower.holds(spam=[A])


def test_reports_from_many_threads_make_one_batch_and_none_is_lost(host):
    messages = [mail(number) for number in range(60)]
    with ThreadPoolExecutor(6) as pool:
        outcomes = set(pool.map(lambda raw: host.trainer.report(raw, SPAM, "alice"), messages))
    host.trainer.catch_up()
    assert outcomes == {Outcome.LEARNED}
    assert host.holds(spam=messages)
    assert [(batch.reporter, batch.spam) for batch in host.history()] == [("alice", 60)]


def test_each_reporter_has_a_daily_limit(hosts, address, monkeypatch):
    host = hosts(address, learning={"max_reports_per_day": 2})
    host.trainer.report(A, SPAM, "alice")
    host.trainer.report(A, HAM, "alice")
    with pytest.raises(ReportLimitError, match="alice"):
        host.trainer.report(B, SPAM, "alice")
    assert host.trainer.report(B, SPAM, "bob") is Outcome.LEARNED
    tomorrow = time.time() + DAY + 1
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert host.trainer.report(C, SPAM, "alice") is Outcome.LEARNED


def test_any_reporter_name_is_stored_as_text(host):
    host.trainer.report(A, SPAM, "a\0b\x1b[2J\udcff'?%s")
    assert host.history()[0].reporter == r"a\x00b\x1b[2J\udcff'?%s"


def test_a_mailbox_teaches_only_what_is_new_or_moved(host):
    in_mailbox(host, HAM, A, B)
    assert in_mailbox(host, HAM, A, C) == [Outcome.KNOWN, Outcome.LEARNED]
    assert in_mailbox(host, SPAM, B) == [Outcome.RELABELLED]
    assert in_mailbox(host, HAM, B) == [Outcome.RELABELLED]
    assert host.holds(ham=[A, B, C])


def test_a_mailbox_never_overrides_a_correction_a_forget_or_an_undo(host):
    reported, unseen = mail(8), mail(9)
    in_mailbox(host, HAM, A, B, reported)
    in_mailbox(host, HAM, C)
    host.undo()
    host.learn(SPAM, A, unseen)
    host.forget(B)
    host.trainer.report(reported, SPAM, "alice")
    assert in_mailbox(host, HAM, A, B, C, reported, unseen) == [Outcome.OVERRULED] * 5
    assert in_mailbox(host, SPAM, B) == [Outcome.OVERRULED]
    assert host.holds(spam=[A, unseen, reported])


def test_mailboxes_that_disagree_do_not_take_turns(host):
    in_mailbox(host, HAM, A, source="alice")
    in_mailbox(host, SPAM, A, source="bob")
    assert in_mailbox(host, HAM, A, source="alice") == [Outcome.OVERRULED]
    assert in_mailbox(host, SPAM, A, source="bob") == [Outcome.KNOWN]


def test_of_two_copies_in_one_mailbox_the_first_counts(host):
    for _ in range(2):
        host.teach([(SPAM, A), (HAM, A)], Batch(Kind.MAILBOX, "alice", "admin"))
    assert host.holds(spam=[A])
    assert len(host.history()) == 1


def test_a_nightly_job_does_not_grow_the_history(host):
    for night in range(10):
        host.learn(SPAM, A, source=f"export of night {night}")
    assert host.sql("SELECT COUNT(*) FROM lessons") == [(3,)]

"""Whose lesson it is and how strong, and what follows from that."""

import itertools
import time

import pytest

from spamodds.checks.reporters import check_reporters
from spamodds.clock import DAY, HOUR
from spamodds.filter import forgetting, maintenance, model_builder
from spamodds.filter.sweep.expiry import expire_swept, swept_users
from spamodds.ledger import contacts
from spamodds.ledger.records import Batch, Kind, Outcome
from spamodds.model.priors import UserMail
from spamodds.strength import CLEAR_HAM, UNRELIABLE_MOVES, Strength
from testkit import ledger
from testkit.ledger import HAM, SPAM, set_clock


def mail(number, text=""):
    """Without a sender, so that no move stays personal."""
    return ledger.mail(number, text).partition(b"\n")[2]


A, B, C = map(mail, range(3))
UNCHALLENGED, READ, ANSWERED, MOVED, LABELLED = Strength
ANN, BOB = "ann@example.org", "bob@example.org"


def stored(host):
    return host.sql("SELECT COUNT(*) FROM extracts")[0][0]


def test_stronger_evidence_overrules_weaker_in_either_order(local):
    def teach(strength, label, raw):
        if strength is LABELLED:
            return local.learn(label, raw)
        return local.sweep(f"user{strength}", strength, label, raw)

    spam = []
    for number, (weak, strong) in enumerate(itertools.combinations(Strength, 2)):
        first, second = mail(2 * number), mail(2 * number + 1)
        spam += first, second
        assert teach(weak, HAM, first) + teach(strong, SPAM, first) == ["learned", "relabelled"]
        assert teach(strong, SPAM, second) + teach(weak, HAM, second) == ["learned", "noted"]
    assert local.holds(spam=spam)


def test_a_weaker_lesson_decides_once_the_stronger_is_undone(host):
    host.learn(HAM, A)
    assert host.move(ANN, SPAM, A) == [Outcome.NOTED]
    assert host.holds(ham=[A])
    assert [batch.noted for batch in host.history()] == [1, 0]
    host.undo(1)
    assert host.holds(spam=[A])


def test_a_user_can_change_their_mind_but_a_sweep_does_not_overrule_their_report(host):
    host.sweep(ANN, READ, HAM, A)
    host.move(ANN, SPAM, B, C)
    host.sweep(ANN, UNCHALLENGED, SPAM, A)
    host.sweep(ANN, READ, HAM, B)
    host.move("Ann@Example.org", HAM, C)
    assert host.holds(spam=[A, B], ham=[C])


def test_a_sweep_records_nothing_twice_and_relearns_nothing_undone_or_forgotten(host):
    host.move(ANN, SPAM, A)
    host.sweep(ANN, READ, HAM, B)
    host.sweep(ANN, READ, HAM, C)
    host.undo()
    assert host.sweep(ANN, MOVED, SPAM, A) + host.sweep(ANN, READ, HAM, B) == [Outcome.KNOWN] * 2
    host.forget(B)
    before = host.history()
    assert host.sweep(BOB, ANSWERED, HAM, B, C) == [Outcome.OVERRULED] * 2
    assert host.history() == before


def test_the_model_counts_each_users_mail(host):
    host.sweep(ANN, READ, HAM, A, B)
    host.move(BOB, SPAM, C)
    assert host.model().users == {ANN: UserMail(ham=2), BOB: UserMail(moved_spam=1)}
    host.sweep(BOB, ANSWERED, HAM, B)
    assert host.model().users == {ANN: UserMail(ham=1), BOB: UserMail(ham=1, moved_spam=1)}


def test_junking_clear_ham_counts_only_its_fingerprints_until_another_user_agrees(host):
    raw = mail(1, "and several more words, so that this message is long enough to have fingerprints " * 3)
    host.sweep(ANN, MOVED, SPAM, raw, score=CLEAR_HAM - 1)
    doubted = host.counts()
    assert 1 < len(doubted) < len(host.expected(spam=[raw])) / 3
    host.sweep(BOB, MOVED, SPAM, raw, score=CLEAR_HAM - 1)
    assert host.holds(spam=[raw])
    host.undo()
    assert host.counts() == doubted
    host.trainer.update_model(afresh=True)
    assert host.counts() == doubted


def test_an_unreliable_reporters_moves_stop_counting_until_the_bad_ones_are_undone(host):
    good = [mail(10 + number) for number in range(UNRELIABLE_MOVES)]
    host.sweep(BOB, READ, HAM, *good)
    host.sweep(ANN, MOVED, SPAM, A, score=1)
    host.sweep(ANN, MOVED, SPAM, *good, score=CLEAR_HAM - 1)
    assert host.holds(ham=good)
    [finding] = check_reporters(host.trainer)
    assert finding.text.startswith(f"{len(good)} of the {len(good) + 1} messages that {ANN} moved into Junk")
    host.undo()
    assert not [*check_reporters(host.trainer)]
    assert host.holds(spam=[A], ham=good)


def test_moves_only_fill_up_the_calibration_sample(host):
    host.sweep(ANN, READ, HAM, A, B)
    host.move(ANN, HAM, C)
    with host.trainer.ledger.reading() as reader:
        assert [len(reader.sample(10, at_least)) for at_least in (0, 2, 5)] == [2, 2, 3]


def test_swept_text_goes_with_its_user_unless_another_lesson_holds_it(local):
    local.sweep(ANN, READ, HAM, A, B)
    local.sweep(BOB, UNCHALLENGED, HAM, B)
    assert expire_swept(local.trainer, gone_users={ANN}) == 1
    assert (swept_users(local.trainer), stored(local)) == ({BOB: 1}, 1)
    assert local.holds(ham=[B])
    assert ANN.encode() not in b"".join(path.read_bytes() for path in local.state.iterdir())
    assert local.sweep(ANN, READ, HAM, A) == [Outcome.LEARNED]


def test_the_daemon_expires_swept_text_and_nothing_else(host, monkeypatch):
    host.sweep(ANN, READ, HAM, A)
    host.move(ANN, SPAM, B)
    for _ in range(2):
        set_clock(monkeypatch, (host.settings.sweep.keep_days / 2 + 1) * DAY)
        assert host.holds(spam=[B], ham=[A])
        host.trainer._updater._prune_at = 0
        host.trainer.catch_up()
    host.trainer.catch_up()
    assert host.holds(spam=[B])


def test_a_jump_of_the_clock_expires_no_swept_text(local, monkeypatch):
    local.sweep(ANN, READ, HAM, A)
    set_clock(monkeypatch, 1000 * DAY, with_uptime=False)
    assert expire_swept(local.trainer) == 0


def test_a_user_keeps_only_their_newest_swept_lessons(hosts, address):
    host = hosts(address, sweep={"keep_per_mailbox": 2})
    for raw in (A, B, C):
        host.sweep(ANN, READ, HAM, raw)
    assert expire_swept(host.trainer) == 1
    assert host.holds(ham=[B, C])


@pytest.mark.parametrize(("mentions", "reporter"), [([ANN], None), ([], "Ann@example.org")])
def test_forgetting_a_user_erases_what_was_swept_from_them(host, mentions, reporter):
    host.sweep(ANN, READ, HAM, A)
    host.sweep(BOB, READ, HAM, B)
    assert forgetting.forget_person(host.trainer, mentions, reporter, Batch(Kind.FORGET, "", "root")) == 1
    assert host.holds(ham=[B])
    assert {user for (user,) in host.sql("SELECT username FROM lessons")} == {"", BOB}


def write_to(host, user, address, days=30):
    with host.trainer.ledger.writing() as writer:
        key = writer.site_key.hash("test", user, address)
        contact = contacts.Contact(user, address, key, writer.now + days * DAY)
        contacts.remember(writer, Batch(Kind.SENT, "milter", user), [contact])
    host.trainer.update_model()


def days_left(host, user, address):
    host.trainer.update_model()
    model = host.model()
    expires = model.fact(model.site_key.hash("test", user, address)) * HOUR
    return expires and round((expires - time.time()) / DAY)


@pytest.mark.parametrize("delta_facts", [0, 100])
def test_contacts_reach_other_hosts_and_obey_undo_forget_and_backup(
    hosts, new_ledger, tmp_path, monkeypatch, delta_facts
):
    monkeypatch.setattr(model_builder, "MAX_DELTA_FACTS", delta_facts)
    address, copy = new_ledger(), hosts()
    host, other = hosts(address), hosts(address)
    write_to(host, ANN, "x@example.net")
    write_to(host, BOB, "y@example.net")
    assert (days_left(other, ANN, "x@example.net"), days_left(other, BOB, "x@example.net")) == (30, 0)
    write_to(host, ANN, "x@example.net", days=60)
    assert days_left(other, ANN, "x@example.net") == 60
    host.undo(3)
    assert days_left(other, ANN, "x@example.net") == 30
    maintenance.back_up(host.trainer, tmp_path / "backup")
    assert b"x@example.net" not in (tmp_path / "backup").read_bytes()
    maintenance.restore(copy.trainer, tmp_path / "backup")
    forgetting.forget_person(host.trainer, ["x@example.net"], None, Batch(Kind.FORGET, "", "root"))
    assert [days_left(one, ANN, "x@example.net") for one in (other, copy)] == [0, 30]
    assert days_left(other, BOB, "y@example.net") == 30


def test_contacts_expire(host, monkeypatch):
    write_to(host, ANN, "x@example.net")
    set_clock(monkeypatch, 32 * DAY)
    host.trainer.update_model()
    assert (host.sql("SELECT * FROM contacts"), days_left(host, ANN, "x@example.net")) == ([], 0)

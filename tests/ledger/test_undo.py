"""Undo, on both databases, and the proof that it leaves no trace in the model."""

import itertools

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from spamodds.clock import DAY
from spamodds.errors import DataError, UsageError
from spamodds.ledger.records import Kind, Outcome
from spamodds.mail.identity import identity
from spamodds.mail.mime import parse
from testkit import sample
from testkit.ledger import HAM, SPAM, mail, set_clock
from testkit.model import Example, train

A, B, C = map(mail, range(3))


def test_undo_restores_earlier_labels(host):
    host.learn(HAM, A)
    host.learn(SPAM, A, B)
    undone = host.undo()
    assert (undone.undo.relabelled, undone.undo.removed) == (1, 1)
    assert host.holds(ham=[A])


def test_each_undo_of_the_last_batch_goes_further_back(host):
    for raw in (A, B, C):
        host.learn(SPAM, raw)
    host.undo()
    host.undo()
    assert host.holds(spam=[A])


def test_undoing_an_early_batch_leaves_what_later_ones_said(host):
    host.learn(SPAM, A, B, C, reporter="mallory")
    host.learn(SPAM, A)
    host.learn(HAM, B)
    assert host.undo(1).unchanged == 2
    assert host.holds(spam=[A], ham=[B])


def test_an_undo_can_be_undone_until_the_text_is_discarded(hosts, address, monkeypatch):
    host = hosts(address)
    host.learn(SPAM, A)
    host.undo(host.undo().undo.id)
    assert host.holds(spam=[A])
    again = host.undo().undo.id
    set_clock(monkeypatch, 8 * DAY)
    hosts(address, host.folder).trainer.catch_up()
    assert host.sql("SELECT COUNT(*) FROM extracts") == [(0,)]
    assert host.undo(again).lost == 1
    assert host.holds()


def test_undoing_a_forget_cannot_bring_text_back_but_lets_a_mailbox_teach_it(host):
    host.learn(HAM, A, kind=Kind.MAILBOX)
    host.forget(A)
    assert host.undo().lost == 1
    assert host.holds()
    assert host.learn(HAM, A, kind=Kind.MAILBOX) == [Outcome.LEARNED]


def test_a_reporters_forget_can_be_undone(host):
    host.learn(SPAM, A)
    assert host.trainer.report(A, None, "mallory") is Outcome.FORGOTTEN
    assert host.trainer.report(B, None, "mallory") is Outcome.UNKNOWN
    host.undo()
    assert host.holds(spam=[A])


def test_what_cannot_be_undone_is_refused_and_nothing_changes(host):
    host.learn(SPAM, A)
    redo = host.undo(host.undo().undo.id).undo.id
    for numbers, error in (([1, 2], "already undone"), ([redo], "brought other"), ([1, 1 << 70], "no batch")):
        with pytest.raises((DataError, UsageError), match=error):
            host.undo(*numbers)
    assert host.holds(spam=[A])


POOL = sample.HAM[:5] + sample.SPAM[:5]
SOME = st.lists(st.sampled_from(POOL), min_size=1, max_size=4, unique=True)
LABELS = st.sampled_from([HAM, SPAM])


class Teaching(RuleBasedStateMachine):
    """The oracle keeps every batch, and replays those that stand into a model that never saw the rest."""

    def __init__(self, host):
        super().__init__()
        self.host, self.names = host, itertools.count()
        self.batches, self.undos, self.erased = {}, {}, set()
        self.undone = set()

    def labels(self):
        said, labelled = {}, set()
        for number, (reporter, label, messages) in sorted(self.batches.items()):
            if number in self.undone:
                continue
            if label and reporter.startswith("user"):
                messages = set(messages) - labelled
            else:
                labelled = labelled | set(messages) if label else labelled - set(messages)
            said |= dict.fromkeys(messages, label)
        return {raw: label for raw, label in said.items() if label and raw not in self.erased}

    def note(self, reporter, label, messages):
        if messages:
            self.batches[self.host.history()[0].id] = reporter, label, messages

    @rule(label=LABELS, messages=SOME)
    def learn(self, label, messages):
        reporter = f"admin{next(self.names)}"
        self.host.learn(label, *messages, reporter=reporter)
        self.note(reporter, label, messages)
        self.erased -= set(messages)

    @rule(label=LABELS | st.none(), raw=st.sampled_from(POOL))
    def report(self, label, raw):
        reporter, known = f"user{next(self.names)}", raw in self.labels()
        self.host.trainer.report(raw, label, reporter)
        self.host.trainer.update_model()
        self.note(reporter, label, [raw] if label or known else [])
        self.erased -= {raw} if label else set()

    @rule(messages=SOME)
    def forget(self, messages):
        ever = {raw for _, label, some in self.batches.values() if label for raw in some}
        stored = [raw for raw in messages if raw in ever - self.erased]
        assert self.host.forget(*messages) == len(stored)
        self.note("admin", None, stored)
        self.erased |= set(stored)

    @precondition(lambda self: self.batches.keys() - self.undone)
    @rule(data=st.data())
    def undo(self, data):
        standing = sorted(self.batches.keys() - self.undone)
        numbers = data.draw(st.lists(st.sampled_from(standing), max_size=2, unique=True))
        self.undos[self.host.undo(*numbers).undo.id] = reverted = set(numbers or standing[-1:])
        self.undone |= reverted

    @precondition(lambda self: self.undos)
    @rule(data=st.data())
    def redo(self, data):
        number = data.draw(st.sampled_from(sorted(self.undos)))
        self.host.undo(number)
        self.undone -= self.undos.pop(number)

    @precondition(lambda self: self.batches)
    @rule()
    def rebuild(self):
        self.host.trainer.update_model(afresh=True)

    @invariant()
    def the_model_never_saw_what_was_undone_or_forgotten(self):
        if not self.batches:
            return
        labels, keys = self.labels(), self.host.trainer.tokenizer.keys
        assert self.host.holds(*([raw for raw in labels if labels[raw] is label] for label in (SPAM, HAM)))
        examples = [Example(identity(parse(raw)), keys(parse(raw)), label) for raw, label in labels.items()]
        clean = train(examples, self.host.settings.model)
        for raw in (sample.HAM[-1], sample.SPAM[-1]) if labels else ():
            expected = pytest.approx(clean.log_odds(keys(parse(raw))), abs=0.1, rel=0.02)
            assert self.host.scorer.score(parse(raw)).log_odds == expected

    def teardown(self):
        self.host.trainer.close()


def test_any_history_leaves_the_model_of_the_batches_that_stand(hosts, address, request):
    def machine():
        return Teaching(hosts(address and request.getfixturevalue("new_ledger")()))

    examples = 4 if address else 10
    run_state_machine_as_test(machine, settings=settings(max_examples=examples, stateful_step_count=25))


def test_scores_stay_within_a_tenth_when_the_calibration_is_kept(local, monkeypatch):
    for module in ("filter.model_builder", "model.estimator"):
        monkeypatch.setattr(f"spamodds.{module}.SAMPLE_PER_CLASS", 100)
    copies = [b"Message-ID: <%d@example.org>\n" % number for number in range(4)]
    local.learn(HAM, *(head + raw for head in copies for raw in sample.HAM[:50]))
    local.learn(SPAM, *(head + raw for head in copies for raw in sample.SPAM[:50]))
    late = max((mail(number) for number in range(50)), key=lambda raw: identity(parse(raw)))
    local.learn(SPAM, late)
    local.trainer.update_model(afresh=True)
    fit = local.model().fit
    local.undo()
    assert local.model().fit == fit
    probes = [parse(raw) for raw in sample.HAM[50:] + sample.SPAM[50:]]
    kept = [local.scorer.score(probe).log_odds for probe in probes]
    local.trainer.update_model(afresh=True)
    assert kept == pytest.approx([local.scorer.score(probe).log_odds for probe in probes], abs=0.1, rel=0.02)

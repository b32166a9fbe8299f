"""Answers, and other mail from those to whom a user has written. Each pipeline stands for a worker."""

import time

import pytest

from spamodds.cli.main import main
from spamodds.clock import DAY
from spamodds.daemon.counters import Counters
from spamodds.daemon.pipeline import Pipeline
from spamodds.daemon.transaction import Transaction
from spamodds.filter import maintenance
from spamodds.filter.correspondents import pending
from spamodds.filter.forgetting import forget_person
from spamodds.filter.history import BatchChoice, list_batches, undo
from spamodds.filter.trainer import Trainer
from spamodds.label import Label
from spamodds.ledger.records import Batch, Kind
from spamodds.policy.decision import Envelope
from spamodds.settings.load import load_settings
from testkit.conversation import BOB, JO, answer, question, unasked
from testkit.sample import GTUBE

SETTINGS = """
thresholds: {tag: -20, reject: -10}
tokens: {trusted_authserv_ids: [mx.example.test]}
outgoing: {burst_messages: 3}
"""
VOUCHED = b"Authentication-Results: mx.example.test/Q1; dkim=pass header.d=partner.example\n"
FAILED = b"Authentication-Results: mx.example.test/Q1; dmarc=fail header.from=partner.example\n"
ANSWER, CORRESPONDENT, STRANGER = ("accept", "answer"), ("tag", "threshold"), ("reject", "threshold")


class Server:
    """Its thresholds refuse all mail from strangers."""

    def __init__(self, folder, state, more=""):
        (folder / "spamodds.yaml").write_text(SETTINGS + more)
        self.settings, self.state = load_settings(folder / "spamodds.yaml", state), state
        self.trainer = Trainer(self.settings)
        self.trainer.update_model()
        self._workers = [Pipeline(self.settings, Counters().row(1)) for _ in range(2)]

    def _process(self, worker, envelope, message):
        transaction = Transaction(envelope)
        for line in message.partition(b"\n\n")[0].splitlines():
            transaction.incoming_headers.note(line.partition(b":")[0].decode(), b"")
        transaction.feed(message)
        return self._workers[worker].process(transaction, "Q1")

    def send(self, message, recipients=(BOB,), sender=JO, login="jo"):
        self._process(0, Envelope("192.0.2.1", sender, [*recipients], submitted=True, login=login), message)

    def receive(self, message, recipients=(JO,)):
        return self._process(1, Envelope("192.0.2.7", "bounce@partner.example", [*recipients]), message)

    def fate(self, message, recipients=(JO,)):
        decision = self.receive(message, recipients).record.decision
        return decision.action, decision.rule

    def settle(self):
        self.trainer.apply_spool()
        self.trainer.update_model()
        assert not list(self.state.glob("*.sent"))


@pytest.fixture
def server(folder, state, monkeypatch):
    monkeypatch.setattr(pending, "SLOWEST_LOOK_SECONDS", 0)
    monkeypatch.setattr("spamodds.filter.model_cache.LOOK_EVERY_SECONDS", 0)
    made = Server(folder, state)
    yield made
    made.trainer.close()


@pytest.fixture(params=["pending", "in the model"])
def settle(request, server):
    return server.settle if request.param == "in the model" else lambda: None


def test_only_that_address_answers_and_only_to_that_user(server, settle):
    assert server.fate(answer()) == STRANGER
    server.send(question())
    settle()
    assert server.fate(answer()) == server.fate(answer(author="Bob+Work@Partner.example")) == ANSWER
    assert server.fate(answer().replace(b"In-Reply-To:", b"References: <a@b>")) == ANSWER
    assert server.fate(answer(), ["jo+shop@example.test"]) == ANSWER
    assert server.fate(answer(2)) == server.fate(unasked()) == server.fate(FAILED + answer()) == CORRESPONDENT
    assert server.fate(answer(author="eve@partner.example")) == STRANGER
    assert server.fate(answer(author=f'"{BOB}" <eve@evil.example>')) == STRANGER
    assert server.fate(answer(), ["ann@example.test"]) == STRANGER
    assert server.fate(answer(), [JO, "ann@example.test"]) == CORRESPONDENT
    [(_, status)] = server.receive(answer()).headers
    assert status.startswith("No, rule=answer")


def test_a_correspondent_is_evidence_only_when_vouched_for_and_not_in_a_copy_of_spam(server):
    before = [server.receive(each).record.decision.log_odds for each in (unasked(), VOUCHED + unasked())]
    server.send(question())
    plain, vouched = (server.receive(each).record for each in (unasked(), VOUCHED + unasked()))
    assert [plain.decision.log_odds, vouched.decision.log_odds] == pytest.approx([before[0], before[1] - 4.6])
    assert (vouched.evidence["correspondent"], plain.decision.spared_by) == (-4.6, "correspondent")
    assert sum(vouched.evidence.values()) == pytest.approx(vouched.decision.log_odds)
    server.trainer.report(VOUCHED + unasked(), Label.SPAM, "ann@example.test")
    server.settle()
    assert "correspondent" not in server.receive(VOUCHED + unasked()).record.evidence


def test_a_user_s_report_overrules_an_answer_from_any_network_until_it_is_taken_back(server):
    def report(label):
        trace = b"Received: from a.example (a.example [203.0.113.9]) by mx.example.test with ESMTP id A1\n"
        server.trainer.report(trace + answer(), label, JO)
        server.settle()

    other = answer().partition(b"\n\n")[0] + b"\n\nSee http://other.example/ for quite another thing.\n"
    server.send(question())
    server.send(question(), sender="ann@example.test", login="ann")
    report(Label.SPAM)
    assert server.fate(answer()) == server.fate(other) == STRANGER
    assert server.fate(VOUCHED + other) == server.fate(other, ["ann@example.test"]) == ANSWER
    undo(server.trainer, BatchChoice(last=True), "root")
    assert server.fate(other) == ANSWER
    report(Label.SPAM)
    report(Label.HAM)
    assert server.fate(other) == ANSWER


def test_explain_names_the_relation(server, folder, capsys):
    server.send(question())
    for message, words in [(answer(), "so it is accepted"), (VOUCHED + unasked(), "-4.60  correspondent")]:
        (folder / "mail").write_bytes(message)
        common = ["--config", str(folder / "spamodds.yaml"), "--state", str(server.state)]
        assert main([*common, "explain", "--recipient", JO, str(folder / "mail")]) == 0
        assert words in capsys.readouterr().out


def test_deny_entries_and_gtube_come_before_an_answer(server, folder, state):
    server.send(question())
    assert server.fate(answer() + GTUBE) == ("tag", "gtube")
    denying = Server(folder, state, "policy: {deny: [sender: partner.example]}")
    assert denying.fate(answer()) == ("reject", "deny")


def test_automatic_replies_bounces_and_forwarded_mail_count_for_nothing(server):
    for header in (
        "Auto-Submitted: auto-replied (vacation)",
        "Precedence: Bulk",
        "X-Autoreply: yes",
        "List-Unsubscribe: <mailto:off@example.test>",
        "Content-Type: multipart/report; boundary=x",
        "Content-Type: text/calendar; method=REPLY",
        "Subject: Automatic reply: offer",
        "Subject: unsubscribe",
        "Subject: Fwd: offer",
        "Subject: =?utf-8?q?WG=3A_Angebot?=",
        "Resent-From: jo@example.test",
        "Delivered-To: jo@example.test",
        "X-Sieve-Redirected-From: jo@example.test",
        "From: stranger@elsewhere.example",
    ):
        server.send(header.encode() + b"\n" + question())
        assert server.fate(answer()) == STRANGER, header
    server.send(question(), sender="<>")
    server.send(question(), [BOB, *(f"{number}@partner.example" for number in range(50))])
    server.send(question() + GTUBE)
    assert server.fate(answer()) == STRANGER
    server.send(b"Auto-Submitted: no\nSubject: Re: Fwd: offer\n" + question(), [BOB, JO])
    assert (server.fate(answer()), server.fate(answer(author=JO))) == (ANSWER, STRANGER)


@pytest.mark.parametrize("address", ["dev@lists.example.org", "birds@example.org"])
def test_a_message_id_from_a_public_list_gains_a_stranger_nothing(server, settle, address):
    post = f"List-Post: <mailto:{address}>\n".encode()
    server.send(question(), [address, BOB])
    assert server.fate(answer(author="eve@evil.example")) == STRANGER
    assert server.fate(post + answer(author=address)) == STRANGER
    server.receive(post + question())
    settle()
    assert server.fate(answer(author=address)) == STRANGER
    assert (server.fate(answer()), server.fate(VOUCHED + answer())) == (CORRESPONDENT, ANSWER)


def test_a_stranger_cannot_declare_a_correspondent_a_list(server):
    server.send(question())
    server.receive(f"List-Post: <mailto:{BOB}>\n".encode() + answer(2, author="eve@evil.example"))
    assert server.fate(answer()) == ANSWER


def test_a_question_expires_and_later_its_correspondent(server, settle, monkeypatch):
    server.send(question())
    settle()
    start = time.time()
    for days, fate in [(59, ANSWER), (61, CORRESPONDENT), (181, STRANGER)]:
        monkeypatch.setattr(time, "time", lambda days=days: start + days * DAY)
        assert server.fate(answer()) == fate


def test_the_ledger_and_the_model_hold_no_address_or_message_id(server):
    server.send(question())
    server.settle()
    for path in [*server.state.glob("ledger*"), *server.state.glob("model*")]:
        assert b"partner.example" not in path.read_bytes()
        assert b"question-1" not in path.read_bytes()


def test_a_question_that_reads_like_spam_still_gets_its_answer(server, settle):
    server.send(question().partition(b"\n\n")[0] + b"\n\n" + unasked().partition(b"\n\n")[2])
    assert list(server.state.glob("login-*.times"))
    settle()
    assert server.fate(answer()) == ANSWER


def test_a_burst_makes_no_correspondents_but_earlier_ones_stay(server, settle):
    server.send(question())
    server.send(question() + GTUBE)
    server.send(question(2), ["victim@partner.example"])
    settle()
    assert server.fate(answer(2, author="victim@partner.example")) == ANSWER
    for _ in range(2):
        server.send(question() + GTUBE)
    server.send(question(3), ["later@partner.example"])
    settle()
    for _ in range(2):
        assert server.fate(answer(2, author="victim@partner.example")) == STRANGER
        assert server.fate(answer(3, author="later@partner.example")) == STRANGER
        assert server.fate(answer()) == ANSWER
        server.settle()


def test_undo_and_restore_reach_even_what_was_just_sent(server, folder):
    server.send(question())
    maintenance.back_up(server.trainer, folder / "backup")
    server.send(question(2))
    assert undo(server.trainer, BatchChoice(reporter="jo"), "root").undo.noted
    assert server.fate(answer()) == server.fate(answer(2)) == STRANGER
    maintenance.restore(server.trainer, folder / "backup")
    assert (server.fate(answer()), server.fate(answer(2))) == (ANSWER, CORRESPONDENT)


@pytest.mark.parametrize(("mentions", "reporter"), [([BOB], None), ([JO], None), ([], "jo")])
def test_forget_erases_either_side(server, mentions, reporter):
    server.send(question())
    server.send(question(2), ["eve@partner.example"], "ann@example.test", "ann")
    forget_person(server.trainer, mentions, reporter, Batch(Kind.FORGET, "a person", "root"))
    assert server.fate(answer()) == STRANGER
    assert server.fate(answer(2, author="eve@partner.example"), ["ann@example.test"]) == ANSWER


def test_sent_mail_does_not_crowd_the_history(server):
    for number in range(20):
        server.send(question(number), login=f"user{number % 10}")
    server.settle()
    assert [batch.kind for batch in list_batches(server.trainer, limit=9)] == ["sent"] * 5 + ["learn"]
    assert len(list_batches(server.trainer)) == 11


def test_a_file_that_a_power_cut_emptied_stops_nothing(server):
    (server.state / "0-0.sent").touch()
    server.send(question())
    assert server.fate(answer()) == ANSWER
    server.settle()

"""A sweep finds each user's correspondents in Sent."""

import time

import pytest

from spamodds.clock import DAY
from spamodds.filter.correspondents.links import burst_link
from spamodds.filter.correspondents.pending import PendingFiles, SentNote
from spamodds.filter.scorer import Scorer
from spamodds.mail.mime import parse
from spamodds.policy.decision import Relation
from spamodds.settings.schema import Settings
from spamodds.state import StateFolder
from testkit.conversation import BOB, JO, answer, question, unasked


def relation(server, message, user=JO):
    return Scorer(Settings(state=str(server.state))).score(parse(message), [user]).scan.relation


def test_sent_mail_counts_at_once_and_only_once(server):
    server.put(
        JO,
        question(to=f'"Bob, the partner" <{BOB}>, ann@partner.example'),
        "Sent",
        arrived=time.time() - 0 * DAY,
    )
    server.put(JO, question(2, "old@partner.example"), "Sent", arrived=time.time() - 100 * DAY)
    server.put(JO, question(3, "older@partner.example"), "Sent", arrived=time.time() - 200 * DAY)
    server.put(JO, b"Auto-Submitted: auto-replied\n" + question(4, "away@partner.example"), "Sent")
    server.put(JO, question(5, "draft@partner.example"), "Drafts")
    assert server.sweep("--dry-run")["sent"] == relation(server, answer()) == 0
    assert [server.sweep()["sent"] for _ in range(2)] == [2, 0]
    assert relation(server, answer()) == relation(server, answer(1, "ann@partner.example")) == Relation.ANSWER
    assert relation(server, answer(2, "old@partner.example")) == Relation.CORRESPONDENT
    for name in ("older", "away", "draft"):
        assert relation(server, unasked(f"{name}@partner.example")) == Relation.STRANGER


def test_what_does_not_fit_into_the_share_is_read_by_the_next_sweep(server):
    server.fill(JO, 4)
    server.sweep()
    server.configure(max_per_mailbox=2)
    for number in range(3):
        server.put(JO, question(number), "Sent")
    assert [server.sweep()["sent"] for _ in range(3)] == [2, 1, 0]


def test_a_mailbox_does_not_speak_for_another_domain(server):
    server.put("eve@other.test", question(), "Sent")
    server.put("john@example.test", question(2, "ann@partner.example"), "Sent")
    server.sweep()
    assert relation(server, answer()) == Relation.STRANGER
    assert relation(server, answer(2, "ann@partner.example")) == Relation.ANSWER


@pytest.mark.parametrize("command", [("undo", "--last"), ("forget", "--mentioning", BOB)])
def test_a_sweep_does_not_bring_back_what_was_undone_or_forgotten(server, command):
    server.put(JO, question(), "Sent")
    server.sweep()
    server.run(*command)
    (server.state / "sweep.progress").unlink()
    assert server.sweep()["sent"] == relation(server, answer()) == 0


def test_spam_and_the_mail_of_a_burst_make_no_correspondents(server):
    server.fill(JO)
    server.put(JO, unasked(JO).replace(f"To: {JO}".encode(), b"To: victim@partner.example"), "Sent")
    path = server.put(JO, question(), "Sent", arrived=time.time() - 1 * DAY)
    note = SentNote(JO, time.time(), [burst_link(JO, path.stat().st_mtime)])
    PendingFiles(StateFolder(server.state)).add(note)
    server.put(JO, question(2, "ann@partner.example"), "Sent", arrived=time.time() - 2 * DAY)
    assert server.sweep()["sent"] == 1
    assert relation(server, answer()) == relation(server, unasked("victim@partner.example")) == 0


def test_a_reply_that_quotes_a_false_positive_makes_a_correspondent(server):
    server.fill(JO)
    server.put(JO, answer(author=JO).replace(f"To: {JO}".encode(), f"To: {BOB}".encode()), "Sent")
    assert server.sweep()["sent"] == 1
    assert relation(server, unasked())


def test_odd_recipient_headers_stop_nothing_and_a_display_name_is_no_address(server):
    for number, to in enumerate(["(" * 5000, "a:" * 5000, '"' + "\\" * 5001, "undisclosed-recipients:;"]):
        server.put(JO, question(number + 2, to), "Sent")
    server.put(JO, question(to=f'"eve@evil.example" (eve@evil.example)\n <{BOB.upper()}>'), "Sent")
    assert server.sweep()["sent"] == 1
    assert (relation(server, answer()), relation(server, answer(1, "eve@evil.example"))) == (
        Relation.ANSWER,
        0,
    )

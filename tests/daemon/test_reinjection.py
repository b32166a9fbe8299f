"""A port behind a proxy looks like a content filter's, until it has taken ordinary mail."""

import pytest

from spamodds.daemon.milter.reinjection import LOCAL, FirstPass, Reinjections, Route
from spamodds.policy.decision import Envelope
from spamodds.state import StateFolder

PARTNER, USER = "bob@partner.example", "jo@example.test"
ACCEPTED = [("X-Spam-Status", "No")]


def route(port, body, recipient, earlier=None):
    made = Route(Envelope("127.0.0.1", recipients=[recipient]), port, "mx.test")
    made.body.update(body)
    if earlier:
        made.note_received(b"from a by mx.test (Postfix) with ESMTP id %b;" % earlier)
    return made


@pytest.fixture
def passes(tmp_path):
    return Reinjections(StateFolder(tmp_path))


def test_the_trace_of_a_users_mail_does_not_let_other_mail_skip_scoring(passes):
    passes.remember("Q1", route("587", b"question", PARTNER), [])
    assert passes.recognise(route("2525", b"spam", USER, b"Q1")) is True
    assert isinstance(passes.recognise(route("2525", b"question, footer", PARTNER, b"Q1")), FirstPass)


def test_sending_back_a_local_programs_mail_does_not_open_the_port(passes):
    passes.remember("Q1", route(LOCAL, b"receipt", PARTNER), ACCEPTED)
    passes.recognise(route("2525", b"ordinary", USER))
    passes.recognise(route("2525", b"receipt", USER, b"Q1"))
    assert passes.recognise(route("2525", b"spam", USER, b"Q1")) is False


def test_on_a_filters_port_both_the_body_and_the_recipients_may_change(passes):
    for queue_id in ("Q1", "Q2"):
        passes.remember(queue_id, route("25", b"news", "alias@example.test"), ACCEPTED)
    assert passes.recognise(route("10025", b"news", USER, b"Q1")).headers == ACCEPTED
    assert passes.recognise(route("10025", b"news, footer", USER, b"Q2")).headers == ACCEPTED

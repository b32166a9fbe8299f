"""`policy.other_filter: either` lets another filter's flag tag mail, and do nothing more."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamodds.label import Label
from spamodds.policy.decision import Action, Envelope, Relation, Rule, ScanResult, SenderTaste
from spamodds.policy.headers import flagged_afterwards, verdict_headers
from spamodds.policy.rules import Policy
from spamodds.settings.document import read_settings

SETTINGS = """
thresholds: {tag: 2, quarantine: 5, reject: 8}
overrides: {lax.test: {tag: 20, quarantine: null, reject: null}}
policy: {allow: [recipient: abuse@example.test], %s}
"""
EITHER, DEFAULT, SHADOW = (
    Policy(read_settings((SETTINGS % policy).encode()))
    for policy in ("other_filter: either", "", "other_filter: either, shadow: true")
)
RECIPIENTS = ["jo@example.test", "jo@lax.test", "abuse@example.test"]


def decide(policy, score, recipients=RECIPIENTS[:1], flagged=True, **scan):
    envelope = Envelope("192.0.2.1", "a@example.org", recipients)
    return policy.decide(envelope, ScanResult(score, flagged_by_other=flagged, **scan))


@given(st.none() | st.floats(-30, 30), st.lists(st.sampled_from(RECIPIENTS), min_size=1, unique=True))
def test_a_flag_can_only_turn_accepting_into_tagging(score, recipients):
    alone, flagged = (decide(EITHER, score, recipients, flag).action for flag in (False, True))
    is_allowed = recipients == ["abuse@example.test"]
    assert flagged is (Action.TAG if alone is Action.ACCEPT and not is_allowed else alone)
    assert decide(DEFAULT, score, recipients).action is decide(SHADOW, score, recipients).action is alone


@pytest.mark.parametrize(
    "scan", [{"relation": Relation.ANSWER}, {"taste": SenderTaste(Label.HAM, True, [Label.HAM], "")}], ids=str
)
def test_answers_and_wanted_senders_outrank_the_flag(scan):
    assert decide(EITHER, 0.0, **scan).action is Action.ACCEPT


def test_an_allowed_recipients_copy_is_not_filed_by_the_flag():
    envelope, scan = Envelope(recipients=RECIPIENTS), ScanResult(0.0, flagged_by_other=True)
    assert EITHER.accepting(envelope, scan, EITHER.decide(envelope, scan)) == {RECIPIENTS[2]: Rule.ALLOW}


@pytest.mark.parametrize("recipient", RECIPIENTS)
@pytest.mark.parametrize("score", [None, -4.0, 3.0])
def test_a_content_filters_flag_gives_the_same_headers_as_a_milters(score, recipient):
    first, flagged = (
        verdict_headers(decide(EITHER, score, [recipient], flag), "filter=spamodds hops=1", ["body"])
        for flag in (False, True)
    )
    assert flagged_afterwards(first) == flagged

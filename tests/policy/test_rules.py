import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamodds.label import Label
from spamodds.policy.decision import Action, Envelope, Rule, ScanResult, SenderTaste
from spamodds.policy.headers import shadow_headers, verdict_headers
from spamodds.policy.rules import Policy
from spamodds.settings.addresses import canonical_address
from spamodds.settings.document import read_settings

POLICY = Policy(
    read_settings(b"""
thresholds: {tag: 2, quarantine: 5, reject: 8}
overrides:
  lax.test: {tag: 20, quarantine: null, reject: null}
  strict@lax.test: {tag: 1, reject: 3}
  .sub.test: {reject: null}
  tags.test: {quarantine: null, reject: null}
policy:
  outgoing_networks: [10.0.0.0/8]
  relay_networks: [198.51.100.0/24, "2001:db8:1::/48"]
  allow:
    - network: 203.0.113.0/28
    - recipient: abuse@example.test
    - sender: friend.example
    - {sender: boss@partner.example, network: 203.0.113.128/25}
  deny:
    - network: 203.0.113.0/25
    - sender: .bad.example
    - recipient: trap@example.test
""")
)
DEFAULT = Policy(read_settings(b""))


def decide(score, *recipients, policy=POLICY, client="192.0.2.1", sender="a@example.org", **facts):
    scan = ScanResult(score, facts.pop("gtube", False), facts.pop("failed", False))
    addresses = [canonical_address(address) for address in recipients or ["user@example.test"]]
    return policy.decide(Envelope(client, canonical_address(sender), addresses, **facts), scan)


@pytest.mark.parametrize(
    ("score", "action"),
    [(1.99, "accept"), (2, "tag"), (4.99, "tag"), (5, "quarantine"), (7.99, "quarantine"), (8, "reject")],
)
def test_each_threshold_applies_from_its_own_score(score, action):
    assert decide(score).action == action


def test_only_tagging_is_on_by_default():
    assert [decide(score, policy=DEFAULT).action for score in (2.19, 2.2, 1e6)] == ["accept", "tag", "tag"]


@pytest.mark.parametrize(
    ("recipient", "action"),
    [
        ("anyone@lax.test", "accept"),
        ("<Strict@LAX.test>", "reject"),
        ("strict+lists@lax.test", "reject"),
        ("anyone@a.b.sub.test", "quarantine"),
        ("anyone@sub.test", "reject"),
        ("anyone@notlax.test", "reject"),
    ],
)
def test_the_most_specific_override_wins(recipient, action):
    assert decide(9, recipient).action == action


OWN_ACTIONS = {
    "u@lax.test": "accept",
    "abuse@example.test": "accept",
    "u@tags.test": "tag",
    "u@a.sub.test": "quarantine",
    "u@example.test": "reject",
    "trap@example.test": "reject",
}


@given(st.lists(st.sampled_from(list(OWN_ACTIONS)), min_size=1, max_size=5))
def test_several_recipients_refuse_or_hold_only_if_all_would_and_tag_if_any_would(recipients):
    own = {OWN_ACTIONS[each] for each in recipients if each != "trap@example.test"} or {"reject"}
    expected = "tag"
    if own in ({"accept"}, {"reject"}):
        (expected,) = own
    elif own <= {"quarantine", "reject"}:
        expected = "quarantine"
    assert decide(9, *recipients).action == expected
    assert decide(9, *recipients) == decide(9, *reversed(recipients))


@pytest.mark.parametrize(("score", "action"), [(-5, "accept"), (3, "tag"), (6, "quarantine")])
def test_a_denied_recipient_is_removed_and_does_not_change_the_others_copy(score, action):
    decision = decide(score, "trap@example.test", "u@example.test")
    assert (decision.action, decision.removed_recipients) == (action, ["trap@example.test"])


@pytest.mark.parametrize(("label", "action"), [(Label.HAM, "accept"), (None, "tag")])
def test_a_denied_recipient_gets_no_copy_of_spam_that_a_taste_spares(label, action):
    envelope = Envelope("192.0.2.1", "a@example.org", ["trap@example.test", "u@example.test"])
    taste = SenderTaste(label, [Label.HAM], lambda: True, str)
    spared = POLICY.decide(envelope, ScanResult(9, taste=taste))
    assert (spared.action, spared.removed_recipients) == (action, ["trap@example.test"])
    refused = POLICY.decide(envelope, ScanResult(9))
    assert (refused.action, refused.removed_recipients) == ("reject", [])


@pytest.mark.parametrize("facts", [{"local": True}, {"sender": "x@friend.example"}])
def test_mail_that_is_never_refused_loses_no_recipient_and_is_not_tagged_for_one_s_deny_entry(facts):
    assert decide(-5, "trap@example.test", "u@example.test", **facts) == decide(-5, "u@example.test", **facts)


@pytest.mark.parametrize("local", [False, True])
def test_an_error_defers_even_if_another_recipient_is_denied(local):
    deferring = Policy(read_settings(b"policy: {on_error: tempfail, deny: {recipient: a@b.test}}"))
    assert (
        decide(None, "a@b.test", "c@b.test", failed=True, policy=deferring, local=local).action == "tempfail"
    )


def test_recipients_that_were_not_kept_prevent_refusal_and_holding():
    assert decide(9, incomplete=True).action is Action.TAG


@pytest.mark.parametrize(
    ("facts", "action", "rule"),
    [
        ({"submitted": True, "client": "203.0.113.99", "gtube": True}, "accept", "outgoing"),
        ({"client": "10.1.2.3", "sender": "x@a.bad.example"}, "accept", "outgoing"),
        ({"client": "::ffff:10.1.2.3"}, "accept", "outgoing"),
        ({"client": "203.0.113.1", "gtube": True}, "accept", "allow"),
        ({"client": "203.0.113.99", "gtube": True}, "reject", "deny"),
        ({"sender": "x@a.bad.example"}, "reject", "deny"),
        ({"gtube": True}, "tag", "gtube"),
        ({"client": "127.0.0.1"}, "accept", "untrained"),
    ],
)
def test_the_order_is_outgoing_allow_deny_gtube_untrained(facts, action, rule):
    decision = decide(None, **facts)
    assert (decision.action, decision.rule) == (action, rule)


def test_a_sender_without_a_network_only_prevents_refusal():
    decisions = [decide(score, sender="x@friend.example") for score in (0, 3, 9)]
    assert [decision.action for decision in decisions] == ["accept", "tag", "quarantine"]
    assert decisions[-1].spared_by == "allow:sender:friend.example"
    assert decide(0, sender="x@friend.example", client="203.0.113.99").action is Action.TAG


def test_a_sender_with_a_network_is_allowed_from_there_alone():
    assert decide(9, sender="boss@partner.example", client="203.0.113.200").rule is Rule.ALLOW
    assert decide(9, sender="boss@partner.example").action is Action.REJECT
    assert decide(9, client="203.0.113.200").action is Action.REJECT


@pytest.mark.parametrize(
    "facts", [{"local": True}, {"reinjected": True}, {"client": "198.51.100.9"}, {"client": "2001:db8:1::5"}]
)
def test_mail_that_would_bounce_is_never_refused(facts):
    assert decide(9, **facts).action is Action.QUARANTINE
    assert decide(9, "strict@lax.test", **facts).action is Action.TAG
    assert decide(0, "trap@example.test", **facts).action is Action.TAG


@pytest.mark.parametrize("score", [None, -9, 2.2, 4.6, 6.9, 100])
def test_gtube_never_makes_the_action_milder(score):
    policy = Policy(read_settings(b"thresholds: {quarantine: 4.6, reject: 6.9}"))
    plain = decide(score, policy=policy).action
    assert decide(score, gtube=True, policy=policy).action is (
        Action.TAG if plain is Action.ACCEPT else plain
    )


def test_gtube_alone_is_refused_only_under_the_test_setting():
    assert decide(0, gtube=True).action is Action.TAG
    testing = Policy(read_settings(b"policy: {reject_gtube: true}"))
    assert decide(None, gtube=True, policy=testing).action is Action.REJECT


def test_an_error_accepts_or_defers_as_configured():
    assert decide(None, failed=True).action is Action.ACCEPT
    deferring = Policy(read_settings(b"policy: {on_error: tempfail, allow: {recipient: a@b.test}}"))
    assert decide(None, failed=True, policy=deferring).action is Action.TEMPFAIL
    assert decide(None, "a@b.test", failed=True, policy=deferring).action is Action.ACCEPT


def test_spam_gets_the_four_headers():
    assert dict(verdict_headers(decide(7.314, policy=DEFAULT), "STAMP", ["text"])) == {
        "X-Spam-Score": "7.31",
        "X-Spam-Status": "Yes, score=7.3 required=2.2 rule=threshold limits=text STAMP",
        "X-Spam-Flag": "YES",
        "X-Spam-Level": "*******",
    }


@pytest.mark.parametrize(("score", "text"), [(-0.001, "0.00"), (-12.5, "-12.50"), (1e17, f"{10**17}.00")])
def test_the_score_is_a_plain_decimal(score, text):
    headers = dict(verdict_headers(decide(score), "", []))
    assert headers["X-Spam-Score"] == text
    assert len(headers["X-Spam-Level"]) <= 50
    assert ("X-Spam-Flag" in headers) == (score > 2)


@pytest.mark.parametrize("recipients", [["u@example.test"], ["abuse@example.test", "u@example.test"]])
@pytest.mark.parametrize(
    ("failed", "status"), [(False, "Untrained, rule=untrained"), (True, "Error, rule=error")]
)
def test_unscored_mail_gets_no_verdict_to_trust(recipients, failed, status):
    assert verdict_headers(decide(None, *recipients, failed=failed), "", []) == [("X-Spam-Status", status)]


def test_ham_is_never_rounded_up_to_the_threshold():
    assert "No, score=1.9 required=2.0" in dict(verdict_headers(decide(1.99), "", []))["X-Spam-Status"]


def test_allowed_mail_shows_no_score_for_sieve_to_act_on():
    assert verdict_headers(decide(9, "abuse@example.test"), "", []) == [("X-Spam-Status", "No, rule=allow")]


def test_outgoing_mail_gets_no_header():
    outgoing = decide(9, submitted=True)
    assert verdict_headers(outgoing, "", []) == shadow_headers(outgoing, "", []) == []


BY_AUTHOR = Policy(
    read_settings(b"""
thresholds: {reject: 8}
policy:
  allow:
    - from: Partner.example
    - from: jo@gmail.com
    - {from: .shop.example, recipient: orders@example.test}
  deny: [from: pest.example]
""")
)


@pytest.mark.parametrize(
    ("author", "recipient", "if_vouched", "otherwise"),
    [
        ("boss@partner.example", "user", "allow", "threshold"),
        ("boss@partner.example.evil.test", "user", "threshold", "threshold"),
        ("jo@gmail.com", "user", "allow", "threshold"),
        ("stranger@gmail.com", "user", "threshold", "threshold"),
        ("a@eu.shop.example", "orders", "allow", "threshold"),
        ("a@eu.shop.example", "user", "threshold", "threshold"),
        ("a@pest.example", "user", "deny", "deny"),
        ("", "user", "threshold", "threshold"),
    ],
)
def test_a_from_entry_allows_only_mail_that_is_vouched_for(author, recipient, if_vouched, otherwise):
    envelope = Envelope("192.0.2.1", "boss@partner.example", [f"{recipient}@example.test"])
    for is_vouched, rule in ((True, if_vouched), (False, otherwise)):
        decision = BY_AUTHOR.decide(envelope, ScanResult(9.0, author=author, is_vouched=is_vouched))
        assert (decision.rule, decision.action) == (rule, "accept" if rule == "allow" else "reject")
        assert decision.entry.count("from:") == (rule != "threshold")

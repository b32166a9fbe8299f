"""Trained on real mail, behind a real Postfix, the filter refuses spam and spares ham."""

from testkit.replay import refusals


def test_postfix_refuses_most_unseen_spam_and_at_most_two_ham(corpora):
    replies = refusals(corpora)
    assert {code for _, code in replies} == {250, 550}
    assert replies["spam", 550] >= 0.8 * (replies["spam", 550] + replies["spam", 250])
    assert replies["ham", 550] <= 2

"""Learning at a simulated site, in memory. These are not the published sites."""

from dataclasses import replace

import pytest

from spamodds.label import Label
from testkit.simulation import HABITS, costs, live, mailbox, schedule
from testkit.twin import Twin


@pytest.fixture(scope="module")
def mailboxes(corpora):
    return [mailbox(corpora, name) for name in ("easy_ham_2", "easy_ham", "hard_ham")]


def lived(mailboxes, habits, *, nightly, days=30):
    return live(schedule(mailboxes, 8, days), Twin(refit_share=0.5), HABITS[habits], nightly=nightly)


def test_sweeping_costs_much_less_than_reports_alone(mailboxes):
    swept, reported = (costs(lived(mailboxes, "usual", nightly=nightly)) for nightly in (True, False))
    assert swept.cost < 0.8 * reported.cost
    assert swept.ham_in_junk <= 0.005 * swept.ham
    assert swept.ham_at_long_odds <= 0.001 * swept.spam_at_long_odds


def test_half_a_year_of_idle_users_does_not_drift(mailboxes):
    swept, frozen = (
        costs([each for each in lived(mailboxes, "idle", nightly=nightly, days=180) if each.day >= 120])
        for nightly in (True, False)
    )
    assert swept.ham_in_junk <= frozen.ham_in_junk
    assert swept.spam_missed <= frozen.spam_missed


def test_a_user_who_junks_500_good_messages_changes_nothing_for_others(mailboxes):
    mail = [each for day in schedule(mailboxes[:2], 8) for each in day]
    history, later = mail[0::3], mail[1::3]
    junked = [replace(each, user="junker@example.test") for each in mail[2::3] if each.label == Label.HAM][
        :500
    ]
    twin = Twin()
    twin.sweep([replace(each, in_junk=each.label == Label.SPAM, flags="S") for each in history])
    twin.sort(later)
    before = [each.score for each in later]
    for each in junked:
        twin.report([(Label.SPAM, replace(each, day=0))])
    twin.sort(later)
    assert [each.score for each in later] == pytest.approx(before, abs=0.5)

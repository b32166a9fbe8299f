"""Each fault once, under load, behind Postfix. `python -m bench.faults` repeats them."""

import pytest

from testkit import faults_in_use
from testkit.faults import FAULTS, NEVER_DEFERRING, endure


@pytest.mark.parametrize("fault", FAULTS)
def test_every_message_is_delivered_once_or_deferred_and_every_answered_report_is_kept(fault):
    account = endure(fault, times=3 if fault == "damaged-model" else 1)
    assert account.harm == 0, account
    assert account.delivered + account.spam_refused + account.deferred == account.sent
    assert min(account.delivered, account.spam_refused, account.reports) > 0
    if fault in NEVER_DEFERRING:
        assert (account.deferred, account.unscored) == (0, 0)


def test_a_killed_sweep_and_a_console_killed_in_a_release_do_no_harm():
    accounts = faults_in_use.endure(["kill-console", "kill-sweep"], loaded=False)
    assert not accounts.harm
    assert (accounts.sweeps.cut_short, accounts.quarantine.unconfirmed) == (1, 1)
    assert accounts.quarantine.released > 0

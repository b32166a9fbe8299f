"""Which mailboxes an address leads to follows the learned mail, on every host."""

from spamodds.filter import forgetting, maintenance
from spamodds.filter.sweep.expiry import expire_swept
from spamodds.ledger.records import Batch, Kind
from spamodds.strength import Strength
from testkit.ledger import HAM, SPAM, mail

JOHN = "john.smith@example.org"


def report(host, user, *numbers):
    for number in numbers:
        host.trainer.report(mail(number), SPAM, user, JOHN)


def mailboxes(host):
    host.trainer.update_model()
    return [*host.model().mailboxes_of(JOHN)]


def traces(host):
    return [host.sql(f"SELECT COUNT(alias) FROM {table}")[0][0] for table in ("lessons", "messages")]


def test_an_alias_follows_undo_restore_and_forget(host, tmp_path):
    report(host, "jsmith", 1)
    assert mailboxes(host) == ["jsmith"]
    maintenance.back_up(host.trainer, tmp_path / "backup")
    host.undo()
    assert mailboxes(host) == []
    maintenance.restore(host.trainer, tmp_path / "backup")
    assert mailboxes(host) == ["jsmith"]
    host.forget(mail(1))
    assert (mailboxes(host), traces(host)) == ([], [0, 0])


def test_another_host_learns_an_alias_and_forgets_it_with_its_person(hosts, new_ledger):
    address = new_ledger()
    one, other = hosts(address), hosts(address)
    report(one, "jsmith", 1)
    assert mailboxes(other) == ["jsmith"]
    assert forgetting.forget_person(one.trainer, [JOHN], None, Batch(Kind.FORGET, "person", "admin")) == 0
    assert (mailboxes(other), traces(other)) == ([], [0, 0])


def test_an_alias_goes_with_its_user(local):
    report(local, "jsmith", 1)
    assert mailboxes(local) == ["jsmith"]
    expire_swept(local.trainer, gone_users={"jsmith"})
    assert (mailboxes(local), traces(local)) == ([], [0, 0])


def test_neither_a_stray_copy_nor_a_helpdesks_reports_claim_an_alias(local):
    report(local, "jsmith", *range(11))
    report(local, "colleague", 11)
    assert mailboxes(local) == ["jsmith"]
    report(local, "helpdesk", 12, 13, 14)
    local.sweep("jsmith", Strength.READ, HAM, mail(15))
    assert mailboxes(local) == ["jsmith"]

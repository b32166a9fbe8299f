"""Correspondents on their way through a shared ledger."""

import time
from contextlib import closing

import pytest

from spamodds.clock import DAY, Clock
from spamodds.errors import SpamoddsError
from spamodds.filter.correspondents.links import links_of_sent
from spamodds.filter.correspondents.pending import SentNote
from spamodds.filter.history import list_batches
from spamodds.filter.scorer import Scorer
from spamodds.ledger import contacts
from spamodds.mail.mime import parse
from spamodds.policy.decision import Relation
from testkit.basics import wait_for
from testkit.conversation import BOB, JO, answer, question
from tests.ledger.cable import Cable


def send(host):
    Scorer(host.settings).pending.add(
        SentNote("jo", time.time(), links_of_sent(parse(question()), [JO], [BOB]))
    )


def knows_answer(host):
    """A new scorer each time, as after a restart."""
    return Scorer(host.settings).score(parse(answer()), [JO]).scan.relation is Relation.ANSWER


def test_a_question_outlasts_an_outage_and_then_reaches_every_host(hosts, new_ledger, server):
    with closing(Cable(server.port)) as cable:
        address = new_ledger(cable.port)
        first, second = hosts(address), hosts(address)
        cable.cut()
        send(first)
        with pytest.raises(SpamoddsError):
            first.trainer.apply_spool()
        assert (knows_answer(first), knows_answer(second)) == (True, False)
        cable.mend()

        def has_spread():
            for host in (first, second):
                host.trainer.catch_up()
            assert knows_answer(first)
            return knows_answer(second) and not first.trainer.folder.names(".sent")

        wait_for(has_spread, "the other host to know")


def test_expired_correspondents_leave_the_ledger_with_their_batches(host):
    send(host)
    host.trainer.apply_spool()
    for days, batches in [(100, 1), (182, 0)]:
        with host.trainer.ledger.writing() as writer:
            contacts.expire(writer, Clock(time.time() + days * DAY))
            assert writer.database.run("SELECT COUNT(*) FROM contacts")[0][0] == batches
        assert len(list_batches(host.trainer)) == batches

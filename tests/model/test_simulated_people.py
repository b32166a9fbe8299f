"""The product reads the simulation's senders, questions and newsletters as they are meant."""

import itertools

import pytest

from spamodds.filter.correspondents.links import links_of_sent
from spamodds.filter.correspondents.relations import KnownLinks, relation_to
from spamodds.label import Label
from spamodds.mail.mime import parse
from spamodds.policy.decision import Relation
from spamodds.settings.scoring import TokenSettings
from spamodds.tokens.author import author_of
from testkit.host import NAME
from testkit.people import NEWSLETTERS, Kind, with_people
from testkit.senders import received
from testkit.simulation import SITES, mailbox, schedule


@pytest.fixture(scope="module")
def mail(corpora):
    days = schedule([mailbox(corpora, name)[::3] for name in SITES["spamassassin"]], 8)
    return [*itertools.chain(*with_people(corpora, days, 8))]


def author(mail):
    stored = received(queue_id=mail.queue_id) + mail.raw
    return author_of(parse(stored), TokenSettings(trusted_authserv_ids=(NAME,)))


def test_forgeries_fail_dmarc_but_passing_it_does_not_show_that_mail_is_ham(mail):
    forgeries = [author(each) for each in mail if each.kind is Kind.FORGERY]
    assert forgeries
    assert all(each.has_failed for each in forgeries)
    for label in Label:
        vouched = [
            author(each).is_vouched for each in mail if (each.kind, each.label) == (Kind.CORPUS, label)
        ]
        assert 0.4 < sum(vouched) / len(vouched) < 0.9


def test_each_made_up_answer_fits_its_question(mail):
    relations = []
    for each in mail:
        if each.kind in (Kind.ANSWER, Kind.OFFER) and not author(each).has_failed:
            links = links_of_sent(parse(each.question.raw), [each.user], [each.question.to])
            known = KnownLinks(None, dict.fromkeys(links, float("inf")))
            relations.append(relation_to(each.user, parse(each.raw), author(each), known))
    assert set(relations) == {Relation.ANSWER}


def test_one_user_objects_to_each_newsletter_and_two_want_it(mail):
    wishes = {(each.author, each.user, each.label) for each in mail if each.kind is Kind.NEWSLETTER}
    assert len(wishes) == 3 * NEWSLETTERS
    assert len({sender for sender, _, label in wishes if label is Label.SPAM}) == NEWSLETTERS

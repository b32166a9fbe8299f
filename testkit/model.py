"""Models learned in memory."""

from functools import cache

from spamodds.filter.views import weigh_with_views
from spamodds.label import Label
from spamodds.mail.identity import identity
from spamodds.mail.mime import parse
from spamodds.model.estimator import Example, train
from spamodds.settings.scoring import ModelSettings
from testkit.sample import HAM, SPAM
from testkit.tokens import TOKENIZER, keys

SAMPLE = [(Label.HAM, raw) for raw in HAM] + [(Label.SPAM, raw) for raw in SPAM]


def examples(mail):
    return [Example(identity(parse(raw)), keys(raw), label) for label, raw in mail]


def learned(mail, **settings):
    return train(examples(mail), ModelSettings(**settings))


@cache
def sample_estimator(estimator="calibrated"):
    return learned(SAMPLE, estimator=estimator)


def score(estimator, raw):
    """As the scorer gives it, with the message's views."""
    return weigh_with_views(estimator.weigh, TOKENIZER.read(parse(raw))).log_odds

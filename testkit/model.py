"""Models learned in memory."""

from functools import cache

from spamodds.label import Label
from spamodds.mail.identity import identity
from spamodds.mail.mime import parse
from spamodds.model.estimator import Example, train
from spamodds.settings.scoring import ModelSettings
from testkit.sample import HAM, SPAM
from testkit.tokens import keys

SAMPLE = [(Label.HAM, raw) for raw in HAM] + [(Label.SPAM, raw) for raw in SPAM]


def examples(mail):
    return [Example(identity(parse(raw)), keys(raw), label) for label, raw in mail]


def learned(mail, **settings):
    return train(examples(mail), ModelSettings(**settings))


@cache
def sample_estimator(estimator="calibrated"):
    return learned(SAMPLE, estimator=estimator)

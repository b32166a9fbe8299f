"""Models learned in memory."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from spamodds.filter.views import weigh_with_views
from spamodds.label import Label
from spamodds.mail.identity import identity
from spamodds.mail.mime import parse
from spamodds.model.calibration import calibrate
from spamodds.model.counts import Counts
from spamodds.model.estimator import Estimator, calibration_sample
from spamodds.model.learned import Learned
from spamodds.settings.scoring import ModelSettings
from spamodds.strength import Strength
from testkit.sample import HAM, SPAM
from testkit.tokens import TOKENIZER, keys

SAMPLE = [(Label.HAM, raw) for raw in HAM] + [(Label.SPAM, raw) for raw in SPAM]


class Example(NamedTuple):
    identity: bytes
    keys: bytes
    label: Label
    strength: Strength = Strength.LABELLED


def train(examples: Sequence[Example], settings: ModelSettings) -> Estimator:
    """The estimator that learning these messages would give, in memory."""
    counts = Counts()
    for example in examples:
        counts.add(example.keys, example.label)
    if counts.tokens > settings.max_tokens:
        counts = counts.compacted(settings.max_tokens)
    learned = Learned(counts)
    calibration = calibrate(learned, calibration_sample(examples), settings.min_token_count)
    return Estimator(learned, calibration, settings)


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


def as_dict(counts):
    """Each key's spam and ham."""
    return {key: pair for key in counts.slots.cast("Q")[::2] if key and (pair := counts.get(key)) != (0, 0)}

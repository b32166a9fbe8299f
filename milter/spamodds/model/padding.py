# cython: infer_types=True
"""Recognise a spam with innocent text added: a spammy stretch, and ham around it."""

from operator import mul

from spamodds.field import Field
from spamodds.model.evidence import Features
from spamodds.model.fitted import PADDING_BIAS, PADDING_WEIGHTS

MEASURES = (
    "spam mass of the spammiest stretch of words",
    "ham mass of that stretch",
    "unknown words in that stretch",
    "spam mass of the spammiest stretch of pairs",
    "ham mass of the pairs outside that stretch",
    "the subject's share of the score",
    "the headers' share of the score",
    "the whole score",
)


def measures(features: Features, fields: dict[str, float], whole: float) -> tuple[float, ...]:
    spam_words, ham_words, unknown_words, _ = features.stretch(Field.WORD)
    spam_pairs, _, _, ham_pairs_outside = features.stretch(Field.PAIR)
    text = spam_words, ham_words, unknown_words, spam_pairs, ham_pairs_outside
    return *text, fields["subject"], fields["header"] + fields["received"], whole


def log_odds_if_padded(features: Features, fields: dict[str, float], whole: float) -> float:
    """`fields` has each field's share of the score `whole`."""
    weighed: float = sum(map(mul, PADDING_WEIGHTS, measures(features, fields, whole)))
    return PADDING_BIAS + weighed

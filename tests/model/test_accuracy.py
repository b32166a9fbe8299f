"""Accuracy on the public corpora must not fall."""

import statistics

import numpy as np
import pytest

from spamodds.evaluation.figures import fewest_errors, ranking_error_percent
from spamodds.label import Label
from testkit import sets
from testkit.model import learned
from testkit.tokens import keys

# The lowest (1-ROCA)% of bogofilter, CRM114, rspamd and SpamAssassin, and the sum of their fewest errors.
BEST_PEER = dict(
    zip(sets.SPLITS, [0.5721, 0.2871, 0.2057, 0.0066, 0.2909, 0.3275, 2.0951, 0.0273], strict=True)
)
BEST_PEER_ERRORS = 280
PADDED_PAST_BOGOFILTER = 62
CLEAR = 6.9


def trial(train, test):
    estimator = learned({raw: (label, raw) for label, raw in train}.values())
    scores = np.array([estimator.log_odds(keys(raw)) for _, raw in test])
    return scores, np.array([label == Label.SPAM for label, _ in test])


def test_the_splits_keep_their_lead_on_the_best_peer_and_honest_odds(corpora):
    trials = {name: trial(*halves) for name, halves in sets.splits(corpora).items()}
    ratios = [ranking_error_percent(*trials[name]) / best for name, best in BEST_PEER.items()]
    assert max(ratios) < 1
    assert statistics.geometric_mean(ratios) <= 0.25
    assert sum(fewest_errors(*each) for each in trials.values()) <= 0.7 * BEST_PEER_ERRORS
    scores, is_spam = map(np.concatenate, zip(*trials.values(), strict=True))
    assert (~is_spam[scores >= CLEAR]).mean() <= 0.001
    assert (scores[is_spam] >= CLEAR).mean() >= 0.5


@pytest.mark.parametrize(
    ("split", "ham", "spam"), [("enron1", 50, 50), ("enron2", 2000, 40), ("enron6", 36, 1800)]
)
def test_little_or_lopsided_learning_is_cautious(corpora, split, ham, spam):
    train, test = sets.halves(corpora, split)
    scores, is_spam = trial(sets.some(train, ham, spam), test)
    assert (scores[~is_spam] >= CLEAR).sum() <= 1
    assert ranking_error_percent(scores, is_spam) < 2


def test_a_few_wrong_labels_do_little_harm(corpora):
    train, test = sets.halves(corpora, "enron2")
    scores, is_spam = trial(sets.mislabelled(train, 0.02), test)
    assert ranking_error_percent(scores, is_spam) < BEST_PEER["enron2"]
    assert (scores[is_spam] >= 2.2).mean() > 0.8


@pytest.mark.parametrize("in_front", [False, True])
def test_padded_spam_gets_through_half_as_often_as_past_bogofilter(corpora, in_front):
    train, test = sets.halves(corpora, "spamassassin")
    scores, is_spam = trial(train, sets.padded(test, in_front=in_front))
    assert (scores[is_spam] <= np.quantile(scores[~is_spam], 0.99)).sum() <= PADDED_PAST_BOGOFILTER / 2

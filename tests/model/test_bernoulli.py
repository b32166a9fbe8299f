"""The textbook estimator against scikit-learn's."""

import math

import numpy as np
import pytest
from sklearn.naive_bayes import BernoulliNB

from spamodds.label import Label
from spamodds.model.calibration import Calibration
from spamodds.model.counts import Counts
from spamodds.model.estimator import Estimator
from spamodds.model.learned import Learned
from spamodds.settings.scoring import ModelSettings
from testkit.model import SAMPLE, examples


@pytest.mark.parametrize(("k", "prior", "least"), [(1.0, None, 1), (0.5, -9.0, 1), (0.01, 0.0, 3)])
def test_the_textbook_formula_agrees_with_scikit_learn(k, prior, least):
    every = examples(SAMPLE)
    train, test = every[10:100], every[:10] + every[100:]
    base, delta = Counts(), Counts()
    for example in train[:60] + test[:3]:
        base.add(example.keys, example.label)
    for example, times in [(each, 1) for each in train[60:]] + [(each, -1) for each in test[:3]]:
        delta.add(example.keys, example.label, times)
    settings = ModelSettings(estimator="bernoulli", smoothing=k, prior_log_odds=prior, min_token_count=least)
    ours = Estimator(Learned(base, delta), Calibration(), settings)

    def arrays(rows):
        return [np.frombuffer(example.keys, np.uint64) for example in rows]

    known, counts = np.unique(np.concatenate(arrays(train)), return_counts=True)
    matrices = [[np.isin(known[counts >= least], keys) for keys in arrays(rows)] for rows in (train, test)]
    is_spam = [example.label == Label.SPAM for example in train]
    odds = (sum(is_spam) + k) / (len(train) - sum(is_spam) + k) if prior is None else math.exp(prior)
    theirs = BernoulliNB(alpha=k, class_prior=np.array([1, odds]) / (1 + odds)).fit(matrices[0], is_spam)
    expected = theirs.predict_joint_log_proba(matrices[1]) @ (-1, 1)
    assert [ours.log_odds(example.keys) for example in test] == pytest.approx(expected, rel=1e-9)

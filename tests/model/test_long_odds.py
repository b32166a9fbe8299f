"""Odds that get mail refused need more than one lesson, and more than unfamiliarity."""

import numpy as np
import pytest

from spamodds.label import Label
from spamodds.model.calibration import calibrate
from spamodds.model.counts import Counts
from spamodds.model.estimator import Estimator, calibration_sample
from spamodds.model.learned import Learned
from spamodds.model.priors import UserMail
from spamodds.settings.scoring import ModelSettings
from testkit import sets
from testkit.model import examples
from testkit.tokens import keys

WEAK, CLEAR = 3.9, 6.9


@pytest.fixture(scope="module")
def good(corpora):
    return {kind: [raw for _, raw in mail] for kind, mail in sets.unfamiliar(corpora).items()}


@pytest.fixture(scope="module")
def old(corpora):
    return examples(sets.halves(corpora, "spamassassin")[0])


@pytest.fixture(scope="module")
def recent_spam(corpora):
    return examples(sets.folder(corpora, "spam-2026", Label.SPAM))


def site(taught, users=None):
    """Gives the scoring function after further lessons."""
    counts = Counts()
    for example in taught:
        counts.add(example.keys, example.label)
    calibration = calibrate(Learned(counts), calibration_sample(taught))

    def after(*spam):
        added = Counts()
        for raw in spam:
            added.add(keys(raw), Label.SPAM)
        estimator = Estimator(Learned(counts, added), calibration, ModelSettings(), users)
        return lambda raw: estimator.log_odds(keys(raw), ["new@example.org"])

    return after


@pytest.mark.parametrize("header", [b"Message-ID: <next@copy.test>\n", b"From: news@elsewhere.test\n"])
@pytest.mark.parametrize("users", [None, {"old@example.org": UserMail(ham=500)}], ids=["", "new recipient"])
def test_one_lesson_lifts_a_copy_no_further_than_tagging(old, good, header, users):
    after = site(old, users)
    highest = sorted(good["newsletters"], key=after())[-10:]
    # A header cannot go before an mbox separator.
    some = [raw for mail in good.values() for raw in mail[::20] if not raw.startswith(b"From ")]
    for raw in some + highest:
        copy = header + raw + b"\nqzjxkw\n"
        score = after(raw)(copy)
        assert score <= max(WEAK, after()(copy)) + 0.05
        # A few words from another sender are no copy, so caution for a new recipient may spare them.
        assert score >= 2.2 or (users and header.startswith(b"From") and len(raw) < 400)


def test_several_lessons_can_get_a_copy_refused(old, good):
    after, raw = site(old), good["newsletters"][0]
    assert after()(raw) < WEAK < CLEAR < after(*[raw] * 5)(raw)


@pytest.mark.parametrize("with_recent_spam", [False, True])
def test_unfamiliar_good_mail_rarely_gets_long_odds(old, recent_spam, good, with_recent_spam):
    score = site(old + recent_spam * with_recent_spam)()
    scores = [score(raw) for mail in good.values() for raw in mail]
    assert np.mean(np.array(scores) >= CLEAR) <= 0.002


def test_a_language_that_only_spam_has_had_rarely_gets_long_odds(old, good):
    score = site(old)(*good["german"][:120:2])
    # The same people wrote both parts, so a few messages are little but a signature that was learned as spam.
    assert np.mean([score(raw) >= CLEAR for raw in good["german"][120:]]) < 0.01


def test_headers_that_only_spam_has_had_get_no_long_odds(corpora, recent_spam, good):
    score = site(examples(sets.halves(corpora, "enron2")[0]) + recent_spam)()
    assert max(map(score, good["newsletters"][::4])) < CLEAR


def test_scores_that_lack_support_keep_their_order(old, good):
    score = site(old)(*good["german"][:120:2])
    scores = [each for each in map(score, good["german"][120:]) if each > 3]
    assert len(set(scores)) > 0.9 * len(scores) > 100

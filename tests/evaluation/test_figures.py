import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamodds.evaluation.figures import calibration_bands, fewest_errors, ranking_error_percent
from spamodds.evaluation.thresholds import advise, upper_bound

SCORES = st.lists(st.integers(-5, 5), min_size=1, max_size=30)


def labelled(ham, spam):
    return np.array([*ham, *spam], float), np.arange(len(ham) + len(spam)) >= len(ham)


@given(SCORES, SCORES)
def test_the_figures_equal_their_definitions(ham, spam):
    pairs = [(good > bad) + (good == bad) / 2 for good in ham for bad in spam]
    errors = [sum(good >= cut for good in ham) + sum(bad < cut for bad in spam) for cut in range(-5, 7)]
    assert ranking_error_percent(*labelled(ham, spam)) == pytest.approx(100 * np.mean(pairs))
    assert fewest_errors(*labelled(ham, spam)) == min(errors)


@pytest.mark.parametrize(("errors", "trials"), [(0, 1), (0, 3000), (4, 1038), (900, 100_000), (19, 20)])
def test_the_bound_is_clopper_and_pearsons(errors, trials):
    from scipy.stats import beta

    assert upper_bound(errors, trials) == pytest.approx(beta.ppf(0.95, errors + 1, trials - errors))


def test_a_recommended_threshold_keeps_its_budget_as_often_as_it_claims():
    random = np.random.default_rng(1)
    # Ham scores are uniform on 0 to 1000, so a threshold's true rate is known.
    found = [advise({"tag": 0.01}, *labelled(random.uniform(0, 1000, 1000), [2000]))[0] for _ in range(300)]
    overspent = np.mean([1 - advice.threshold / 1000 > 0.01 for advice in found])
    assert 0 < overspent <= 0.05
    assert all(advice.false_positive_bound <= 0.01 for advice in found)


def test_no_threshold_is_given_on_too_little_ham():
    [short], [enough] = (advise({"tag": 0.001}, *labelled([3] * count, [9])) for count in (2994, 2995))
    assert (short.threshold, short.ham_needed) == (None, 2995)
    assert (enough.threshold, enough.false_positives, enough.spam_caught) == (3.1, 0, 1)


def test_a_clean_test_never_recommends_reckless_thresholds():
    budgets = {"tag": 0.01, "reject": 0.1}
    assert [advice.threshold for advice in advise(budgets, *labelled([-8] * 400, [9]))] == [0, 4.6]
    assert [advice.threshold for advice in advise(budgets, *labelled([-8] * 399 + [6], [9]))] == [6.1, 6.1]


def test_calibrated_scores_lie_on_the_calibration_plots_line():
    # A normal score whose variance is twice its mean is its own log-odds.
    random = np.random.default_rng(1)
    bands = calibration_bands(*labelled(random.normal(-2, 2, 90_000), random.normal(2, 2, 30_000)))
    mixed = [band for band in bands if min(band.spam, band.ham) > 20]
    assert len(mixed) >= 6
    assert all(abs(band.log_odds - band.score) < band.margin + 0.1 for band in mixed)

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.stats import Sample, deflated_sharpe, expected_maximum, sharpe_ratio, sharpe_t, skew_and_kurtosis

PAPER = {"variance": 0.5, "length": 1250, "periods": 250, "skew": -3, "kurtosis": 10}


@pytest.mark.parametrize(("trials", "expected"), [(100, 0.9004), (46, 0.9505)])
def test_deflated_sharpe_matches_the_published_example(trials, expected):
    assert deflated_sharpe(2.5, trials=trials, **PAPER) == pytest.approx(expected, abs=5e-5)


@settings(derandomize=True, deadline=None)
@given(st.floats(-5, 5), st.integers(1, 10**6), st.integers(1, 1000))
def test_more_trials_never_raise_the_deflated_sharpe(sharpe, trials, more):
    few, many = (deflated_sharpe(sharpe, trials=count, **PAPER) for count in (trials, trials + more))
    assert 0 <= many <= few <= 1


def test_expected_maximum_is_near_the_simulated_one():
    draws = np.random.default_rng(0).standard_normal((2000, 200))
    assert expected_maximum(200) == pytest.approx(draws.max(axis=1).mean(), abs=0.06)
    assert expected_maximum(1) == 0


def test_sharpe_ratio_and_t_by_hand():
    returns = np.array([0.01, 0.03, -0.01, 0.05])  # mean 0.02, variance 0.002 / 3
    ratio = 0.02 / math.sqrt(0.002 / 3)
    assert sharpe_ratio(returns, 250) == pytest.approx(ratio * math.sqrt(250))
    assert sharpe_t(returns) == pytest.approx(ratio * 2)


@pytest.mark.parametrize("returns", [[0.0] * 9, [0.1] * 7, [0.3]])
def test_a_constant_series_scores_nothing(returns):
    sample = Sample("returns", np.array(returns))
    assert sample.statistic() == 0
    assert not sample.influence().any()
    assert skew_and_kurtosis(sample.values) == (0, 3)


def test_moments_of_a_biased_coin():
    assert skew_and_kurtosis(np.array([1.0, 0, 0, 0, 0])) == pytest.approx((1.5, 3.25))


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 999), st.floats(1e-6, 1e6), st.sampled_from([-1, 1]))
def test_leverage_leaves_the_ratio_alone_and_negation_flips_it(seed, scale, sign):
    returns = np.random.default_rng(seed).normal(0.1, 1, 50)
    assert sharpe_ratio(sign * scale * returns) == pytest.approx(sign * sharpe_ratio(returns))

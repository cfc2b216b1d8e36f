import math
import statistics

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.stats import Estimate, grain, mean_of, t_hurdle


@pytest.mark.parametrize(("df", "expected"), [(1, 12.706), (2, 4.303), (9, 2.262), (0, math.inf)])
def test_hurdles_match_the_tables(df, expected):
    assert t_hurdle(df, 0.025) == pytest.approx(expected, abs=1e-3)


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 10**5), st.integers(2, 320))
def test_a_smaller_chance_never_lowers_the_hurdle(df, digits):
    assert t_hurdle(df, 10.0**-digits) >= t_hurdle(df, 10.0 ** (1 - digits)) > 0


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=20))
def test_mean_agrees_with_the_standard_library(values):
    mean = mean_of(values)
    assert mean.value == pytest.approx(statistics.fmean(values))
    assert mean.error == pytest.approx(statistics.stdev(values) / math.sqrt(len(values)), abs=1e-6)


def test_errors_add_in_squares():
    both = Estimate(1, 3, 10).widened(Estimate(0, 4, 2))
    assert (both.value, both.error, both.df) == pytest.approx((1, 5, 625 / (81 / 10 + 256 / 2)))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 400), min_size=2, max_size=8), st.sampled_from([1, 0.01, 1 / 397]))
def test_grain_is_the_common_divisor(counts, step):
    expected = math.gcd(*(count - counts[0] for count in counts)) * step
    assert grain([count * step for count in counts]) == pytest.approx(expected)


def test_unrounded_values_have_next_to_no_grain():
    assert grain([1, math.pi, math.e]) < 1e-6

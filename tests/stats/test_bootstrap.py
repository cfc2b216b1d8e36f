import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.stats import Sample, block_bootstrap, block_length, paired_bootstrap


def resampled_places(rng, count, block, resamples=4000):
    starts = rng.integers(count, size=(resamples, count // block, 1))
    return ((starts + np.arange(block)) % count).reshape(resamples, -1)


def lingering(rng, count):
    shocks = rng.standard_normal(count + 1)
    return shocks[1:] + 0.5 * shocks[:-1]


@pytest.mark.parametrize("block", [1, 5])
def test_the_error_is_that_of_drawn_resamples(block):
    rng = np.random.default_rng(0)
    values = lingering(rng, 300)
    drawn = values[resampled_places(rng, 300, block)].mean(axis=1).std()
    assert block_bootstrap(values, block).error == pytest.approx(drawn, rel=0.04)


def test_the_error_of_a_sharpe_gain_is_that_of_drawn_resamples():
    rng = np.random.default_rng(1)
    before = lingering(rng, 512)
    after = before + 0.4 + lingering(rng, 512)
    places = resampled_places(rng, 512, block_length(512))
    old, new = (r[places].mean(axis=1) / r[places].std(axis=1) * math.sqrt(250) for r in (before, after))
    gain = paired_bootstrap([(Sample("returns", before, 250), Sample("returns", after, 250))])
    assert gain.error == pytest.approx((new - old).std(), rel=0.04)
    assert gain.value == pytest.approx((new - old).mean(), rel=0.02)


def test_blocks_keep_the_coverage_that_single_days_lose():
    rng = np.random.default_rng(2)
    series = [lingering(rng, 1000) for _ in range(1000)]
    missed = {
        block: sum(abs((mean := block_bootstrap(s, block)).value) > mean.margin(0.025) for s in series)
        for block in (1, block_length(1000))
    }
    assert missed[10] < 75 < 110 < missed[1]


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(4, 80), st.sampled_from(["items", "returns"]))
def test_swapping_a_pair_flips_the_gain_and_keeps_the_error(seed, count, kind):
    a, b = (Sample(kind, values) for values in np.random.default_rng(seed).normal(size=(2, count)))
    forth = paired_bootstrap([(a, b)])
    back = paired_bootstrap([(b, a)])
    assert (forth.value, forth.error) == pytest.approx((-back.value, back.error))
    assert paired_bootstrap([(a, b)] * 3).error == pytest.approx(forth.error)  # no new items, no new evidence
    assert paired_bootstrap([(a, a)]).error == 0


def test_what_a_pair_shares_cancels():
    difficulty, gaps = np.random.default_rng(3).normal(size=(2, 100))
    gain = paired_bootstrap([(Sample("items", 50 * difficulty), Sample("items", 50 * difficulty + gaps))])
    assert gain.error == pytest.approx(gaps.std(ddof=1) / 10)


def test_one_item_bounds_nothing():
    assert block_bootstrap(np.array([1.0])).margin(0.025) == math.inf

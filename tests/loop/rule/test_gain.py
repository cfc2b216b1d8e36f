import dataclasses
import json
import math
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.loop.rule import MIN_RUNS, Left, Score, compare, confirm, smallest_gain
from assay.stats import Sample


def pairs_of(*values):
    return [(Score(0, seed, old), Score(1, seed, new)) for seed, (old, new) in enumerate(values)]


def item_pairs(*values):
    return [tuple(Score(0, 0, float(v.mean()), Sample("items", v)) for v in pair) for pair in values]


def confirmed(pairs, **given):
    return confirm(pairs, **{"times_confirmed": 1, "tries": 10, "noise": 1.0, **given})


def right(count):
    return (np.arange(400) < count).astype(float)


def test_a_clear_gain_is_established():
    gain = confirmed(pairs_of((0.13, 10.2), (1.41, 10.9), (-0.77, 9.85)))
    assert gain.established
    assert gain.low < gain.estimate == pytest.approx(10.06)
    assert (gain.basis, gain.n, gain.level, gain.discounted) == ("seeds", 3, 0.95, None)


@pytest.mark.parametrize(("count", "basis"), [(2, "agreed"), (28, "agreed"), (29, "exact")])
def test_agreeing_pairs_establish_a_gain_which_is_exact_if_they_are_many(count, basis):
    gain = confirmed(pairs_of(*[(1, 3)] * count), noise=0.0)
    assert (gain.basis, gain.low, gain.high, gain.established) == (basis, 2, 2, True)
    assert (gain.failure_bound < 0.1) == (basis == "exact")


def test_dust_is_no_gain():
    assert not confirmed(pairs_of(*[(0.3, 0.1 + 0.2)] * 3), noise=0.0).established


@pytest.mark.parametrize(("values", "noise"), [([(7, 8)] * 3, 0.6), ([(7, 8), (8, 9), (7, 8)], 0.0)])
def test_rounded_gaps_that_agree_are_not_exact(values, noise):
    gain = confirmed(pairs_of(*values), noise=noise)
    assert (gain.basis, gain.established) == ("seeds", False)


def test_noise_that_the_seed_wholly_shares_cancels():
    assert confirmed(pairs_of(*[(x, x + 0.01) for x in (1, math.pi, math.e)])).established


def test_one_pair_confirms_nothing():
    gain = confirmed(pairs_of((1, 9)), noise=0.0)
    assert (gain.estimate, gain.low, gain.established) == (8, None, False)


def test_a_failed_run_blocks_the_claim():
    gain = confirmed(pairs_of((0.1, 50.2), (0.3, 50.1), (0.2, 50.4), (0.0, None)))
    assert gain.low > 0
    assert (gain.established, gain.n, gain.blocked) == (
        False,
        3,
        "it failed in 1 of 4 pairs of runs, where the start did not",
    )


def test_confirming_ten_times_does_not_manufacture_a_gain():
    rng = random.Random(0)

    def claims(look):
        pairs = pairs_of(*[(rng.gauss(), rng.gauss()) for _ in range(3)])
        return confirmed(pairs, times_confirmed=look).established

    assert sum(any(map(claims, range(1, 11))) for _ in range(1000)) <= 35


def test_a_gain_on_fixed_items_is_discounted_for_the_tries():
    pairs = item_pairs(*[(right(340), right(352))] * 2)
    few, many = (confirmed(pairs, noise=0.0, tries=tries) for tries in (2, 2000))
    assert (few.basis, few.established, many.established) == ("items", True, False)
    assert many.discounted == many.low < 0 < few.discounted < few.estimate
    assert not confirmed(pairs, noise=0.0, tries=20, steps=6).established
    assert compare(pairs[:1], noise=0.01).established  # one look at new data


def test_fresh_seeds_do_not_vouch_for_overfitted_items():
    pairs = item_pairs(*[(right(340), right(350 + seed % 2)) for seed in range(8)])
    gain = confirmed(pairs, noise=0.002, tries=500, steps=4)
    assert gain.discounted < 0 < gain.low
    assert not gain.established
    assert "fitting" in gain.blocked


def test_the_holdout_interval_covers_seeds_as_well_as_items():
    items = np.random.default_rng(0).normal(size=400)
    steady, shaky = (
        compare(item_pairs(*[(0 * items, items + 1 + shift) for shift in shifts]))
        for shifts in ([0, 0, 0], [-1.03, 0.11, 0.92])
    )
    assert steady.established
    assert shaky.low < 0 < shaky.estimate


values = st.none() | st.floats(-1e9, 1e9) | st.integers(0, 2)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.tuples(values, values), max_size=6), st.sampled_from([None, 0.0, 0.5]), st.integers(1, 50))
def test_any_gain_is_consistent_and_fits_in_json(values, noise, look):
    gain = confirmed(pairs_of(*values), noise=noise, times_confirmed=look)
    json.dumps(dataclasses.asdict(gain), allow_nan=False)
    if gain.low is not None:
        assert gain.low <= gain.estimate <= gain.high
        assert gain.low <= confirmed(pairs_of(*values), noise=noise).low
    assert gain.established == (gain.low is not None and gain.low > 0 and gain.blocked is None)


@pytest.mark.parametrize(("left", "count"), [(Left(100, math.inf), 3), (Left(math.inf, 20), 8)])
def test_the_smallest_gain_is_established_four_times_in_five(left, count):
    rng = random.Random(0)
    size = smallest_gain(2.0, left)
    draws = (pairs_of(*[(rng.gauss(0, 2), rng.gauss(size, 2)) for _ in range(count)]) for _ in range(1000))
    assert 750 <= sum(confirmed(pairs).established for pairs in draws) <= 860


def test_smallest_gain_at_the_extremes():
    assert smallest_gain(0.0, Left(math.inf, math.inf)) == 0
    assert smallest_gain(1.0, Left(MIN_RUNS - 1, 5)) == math.inf

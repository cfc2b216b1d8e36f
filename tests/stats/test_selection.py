import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtr

from assay.stats import chance_per_look, chance_per_path


def test_one_step_is_bonferroni():
    assert chance_per_path(0.025, 200, 1) == pytest.approx(0.025 / 200)


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 50_000), st.integers(1, 200))
def test_more_tries_or_steps_never_come_cheaper(tries, steps):
    steps = min(steps, tries)
    level = chance_per_path(0.025, tries, steps) * (1 + 1e-9)
    assert chance_per_path(0.025, tries + 1, steps) <= level <= 0.0251
    assert chance_per_path(0.025, tries, min(steps + 1, tries)) <= level


@pytest.mark.parametrize(("tries", "bar"), [(3, 0), (10, 0), (10, 1), (100, 0), (100, 1), (400, 2)])
def test_the_level_holds_for_a_search_that_piles_up_luck(tries, bar):
    luck = np.random.default_rng(0).standard_normal((2000, tries))
    paths = [row[row > bar] for row in luck if row.max() > bar]
    wrong = sum(ndtr(-p.sum() / math.sqrt(len(p))) < chance_per_path(0.025, tries, len(p)) for p in paths)
    assert wrong / 2000 <= 0.03


def test_all_looks_together_spend_a_bounded_error():
    assert chance_per_look(0.025, 1) == 0.025
    assert sum(chance_per_look(0.025, look) for look in range(1, 5000)) < 1.5 * 0.025

"""A quick run of the benchmark. Each slack is about two standard errors at these few repeats."""

import math

import pytest
from keep_players import WorkerPool
from keep_rule import measure
from keep_worlds import FIXED_DATA, MAIN

from assay.loop.rule import Left

pytestmark = pytest.mark.slow

HUNDRED = Left(100, math.inf)


def beside_greedy(world, budget, repeats):
    ours, greedy = (measure(world, rule, budget, repeats) for rule in ("assay", "greedy"))
    return ours, ours.gain / greedy.gain


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("name", "least"),
    [("recorded", 1.0)]
    + [
        (name, 0.85)
        for name in ("faint", "typical", "spiky", "loud", "drifting", "whole numbers", "no noise")
    ],
)
def test_real_gains_are_made_and_established(name, least):
    result, share = beside_greedy(MAIN[name], HUNDRED, 400)
    assert share >= least - 0.01
    assert result.false_keeps <= 0.05 + 0.015
    assert result.coverage >= 0.94 - 0.025
    assert result.power >= 0.90 - 0.03
    assert 0 < result.stages[0] < result.stages[1] < result.stages[2] < result.gain


@pytest.mark.slow
@pytest.mark.thorough
@pytest.mark.parametrize("name", ["null", "drifting null", "whole numbers null"])
def test_luck_is_seldom_kept_or_claimed(name):
    result = measure(MAIN[name], "assay", HUNDRED, 500)
    assert result.keeps <= 0.15 + 0.03
    assert result.claims <= 0.025


@pytest.mark.parametrize("budget", [Left(200, math.inf), Left(math.inf, 40)])
def test_cheap_runs_make_the_interval_hold_where_failures_are_rare(budget):
    assert measure(MAIN["rare failures"], "assay", budget, 300, pool=WorkerPool(cheap=True)).coverage >= 0.9


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["faint", "typical", "spiky"])
def test_a_longer_search_comes_closer_to_greedy(name):
    assert beside_greedy(MAIN[name], Left(500, math.inf), 60)[1] >= 0.92 - 0.01


@pytest.mark.parametrize("name", [name for name in FIXED_DATA if "null" in name])
def test_overfitted_data_establishes_nothing(name):
    assert measure(FIXED_DATA[name], "assay", Left(math.inf, 200), 8).claims == 0


def test_a_classifier_makes_progress_on_few_items():
    result, share = beside_greedy(FIXED_DATA["items and seeds"], Left(math.inf, 40), 60)
    assert share >= 0.85
    assert result.claims >= 0.7

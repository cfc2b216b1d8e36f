import random

import pytest
from timing_worlds import WORLDS, search

SEEDS = range(20)
USUAL = WORLDS["a neighbour every 10 runs"]


def searches(machine, edits, **budget):
    return [search(machine(random.Random(seed)), edits, **budget) for seed in SEEDS]


@pytest.mark.slow
@pytest.mark.thorough
@pytest.mark.parametrize("world", ["quiet", "a neighbour every 10 runs"])
def test_a_speed_up_of_a_tenth_is_established(world):
    outcomes = searches(WORLDS[world], [1, 1, 0.9], tries=10)
    assert sum(each.established and each.work == 0.9 for each in outcomes) >= 17
    assert max(each.runs for each in outcomes) <= 100


@pytest.mark.slow
@pytest.mark.thorough
@pytest.mark.parametrize("world", WORLDS)
def test_idle_edits_are_not_established(world):
    assert sum(each.established for each in searches(WORLDS[world], [], tries=10)) <= 1


def test_an_edit_that_slows_by_as_much_as_the_neighbour_is_never_established():
    assert not any(each.established for each in searches(USUAL, [1.5] * 10, tries=10))


def test_a_gain_below_the_least_wanted_is_not_kept():
    outcomes = searches(WORLDS["quiet"], [0.95], tries=3, min_gain=0.2)
    assert {each.work for each in outcomes} == {1.0}

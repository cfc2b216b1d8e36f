import math
import pickle
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay.loop.rule import MIN_RUNS, Finish, Left, Measure, Move, Propose, Score, Search
from assay.stats import Sample


class Driver:
    """Drives a search. `score(number, seed)` gives a run's value, or its sample."""

    def __init__(self, score, min_gain=0.0, hinted=()):
        self.score = score
        self.hinted = hinted
        self.search = Search(min_gain)
        self.facts = []
        self.runs = 0
        self.tries = 0

    def scored(self, number, seed, parent=None):
        result = self.score(number, seed)
        value, sample = (result.statistic(), result) if isinstance(result, Sample) else (result, None)
        return Score(number, seed, value, sample, parent, number in self.hinted)

    def step(self, left):
        action = self.search.next(left)
        match action:
            case Propose(parent, seed):
                self.tries += 1
                self.record(self.scored(self.tries, seed, parent))
            case Measure(number, seed):
                self.record(self.scored(number, seed))
            case Move():
                self.record(action)
        return action

    def record(self, fact):
        self.runs += isinstance(fact, Score)
        self.facts.append(fact)
        self.search.record(fact)

    def run(self, tries=math.inf, runs=math.inf):
        for _ in range(200_000):
            action = self.step(Left(runs - self.runs, tries - self.tries))
            if isinstance(action, Finish):
                self.pairs = action.pairs
                return self
        raise AssertionError("the search does not end")

    def gain(self):
        fresh = range(-self.pairs, 0)
        pairs = [(self.scored(0, seed), self.scored(self.search.best, seed)) for seed in fresh]
        return self.search.confirm(pairs, times_confirmed=1)

    def kept(self):
        return sorted({fact.best for fact in self.facts if isinstance(fact, Move)} - {0})


def noisy(levels, sd=1.0, world=0):
    return lambda number, seed: levels[number] + random.Random(f"{world}/{number}/{seed}").gauss(0, sd)


def test_noise_is_measured_first():
    driver = Driver(noisy([0, 0]))
    assert driver.search.noise is None
    assert [driver.step(Left(99, 9)) for _ in range(4)] == [*(Measure(0, s) for s in range(3)), Propose(0, 2)]
    assert driver.search.noise > 0


def test_a_noiseless_scorer_costs_almost_no_repeats():
    levels = [0, 1.5, 1.4, 2.7, 0.3, 4.1, 4.1, 5.9, 2.0, 8.3, 1.0]
    driver = Driver(lambda number, seed: levels[number]).run(tries=10)
    assert driver.kept() == [1, 3, 5, 7, 9]
    assert driver.runs <= 10 + 5
    gain = driver.gain()
    assert (gain.basis, gain.estimate, gain.established, driver.search.noise) == ("agreed", 8.3, True, 0)


def test_dust_is_no_gain():
    driver = Driver(lambda number, seed: 0.1 + 0.2 if number else 0.3).run(tries=5)
    assert (driver.search.best, driver.pairs) == (0, 0)


def test_small_gains_add_up_to_the_least_worth_keeping():
    assert Driver(lambda number, seed: 0.4 * number, min_gain=1).run(tries=7).kept() == [3, 6]


@pytest.mark.parametrize("budget", [{"tries": 3}, {"runs": MIN_RUNS}, {"tries": 3, "runs": 100}])
def test_an_obvious_gain_is_kept_and_established_on_a_small_budget(budget):
    drivers = [Driver(noisy([0, 20, -5, -5], world=world)).run(**budget) for world in range(100)]
    assert all(driver.search.best == 1 and driver.gain().established for driver in drivers)


def test_unlimited_runs_are_spent_sensibly():
    driver = Driver(noisy([3 * (number // 5) for number in range(21)])).run(tries=20)
    assert 5 <= driver.pairs <= 10
    assert driver.runs < 90


@pytest.mark.parametrize("hinted", [(), (3,)])
def test_a_try_that_adds_noise_does_not_stand(hinted):
    levels = [0, 1, 3, 3, 0, 0]
    bests = []
    for world in range(200):
        gamble = noisy(levels, sd=10, world=world)
        driver = Driver(lambda n, seed, g=gamble: g(n, seed) if n == 3 else levels[n], hinted=hinted)
        bests.append(driver.run(tries=5).search.best)
        assert bests[-1] == 2 or not driver.gain().established
    assert bests.count(2) >= 186  # the honest keeps before it survive


def test_an_honest_gain_after_a_noisy_try_is_kept():
    runs = iter([9.0, -30.0])
    driver = Driver(lambda n, seed: next(runs, -5.0) if n == 1 else [0, 0, 0.25, 0][n]).run(tries=3)
    assert driver.search.best == 2
    assert driver.gain().established


def test_a_lead_that_fails_a_repeat_is_dropped():
    steady = noisy([0, 4, -9])
    driver = Driver(lambda number, seed: None if number == 1 and seed > 2 else steady(number, seed))
    assert driver.run(tries=2).search.best == 0
    assert Move(0, 0, "failed on a repeat") in driver.facts


def test_a_start_that_never_scores_ends_the_search():
    driver = Driver(lambda number, seed: None).run(tries=5)
    assert (driver.tries, driver.pairs, driver.runs) == (0, 0, 3)


def test_a_best_that_stops_scoring_does_not_loop():
    steady = noisy([0, 2, 0, 0])
    assert Driver(lambda n, seed: None if n == 0 and seed > 2 else steady(n, seed)).run(tries=3).runs < 40


def test_a_try_from_elsewhere_is_judged_against_the_lead():
    driver = Driver(noisy([0, 30, 90])).run(tries=1)
    driver.record(driver.scored(2, seed=0, parent=0))
    assert driver.run(tries=1).search.best == 2


def test_the_highest_of_several_tries_in_flight_leads():
    driver = Driver(noisy([0, 20, 60, 40])).run(tries=0)
    for number in (1, 2, 3):
        driver.record(driver.scored(number, seed=2, parent=0))
    assert driver.search.next(Left(99, 9)).lead == 2


def test_the_search_goes_on_when_the_budget_is_raised():
    driver = Driver(noisy([0, 20, 0, 50, 0])).run(tries=2)
    assert (driver.search.best, driver.run(tries=4).search.best) == (1, 3)


def test_a_few_lucky_items_are_no_keep_and_many_are():
    right = [range(340), range(4, 347), range(380)]
    driver = Driver(lambda number, seed: Sample("items", np.isin(np.arange(400), right[number])))
    assert driver.run(tries=1).search.best == 0
    assert driver.run(tries=2).search.best == 2
    assert driver.gain().established


def test_agreeing_pairs_that_differ_from_the_search_are_not_exact():
    driver = Driver(lambda number, seed: number * (5 if seed >= 0 else 4)).run(tries=1)
    assert driver.gain().basis == "seeds"


results = st.sampled_from([None, 0.0, 0.0, 0.0, 1.0, 2.0, 50.0]) | st.floats(-1e6, 1e6)
budgets = st.builds(Left, st.integers(0, 30) | st.just(math.inf), st.sampled_from([0, 1, 5, math.inf]))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(results, min_size=1), st.lists(budgets, max_size=60), st.sets(st.integers(1, 9)), st.booleans()
)
def test_any_history_stays_in_budget_replays_and_ends(values, lefts, hinted, quiet):
    def score(number, seed):
        return values[(number if quiet and seed < 5 else 7 * number + seed) % len(values)]

    driver = Driver(score, hinted=hinted)
    for left in lefts:
        replayed = Search()
        for fact in driver.facts:
            replayed.record(fact)
        runs = driver.runs
        tries = driver.tries
        action = driver.step(left)
        assert action == replayed.next(left) == replayed.next(left)
        assert driver.runs - runs + 2 * getattr(action, "pairs", 0) <= left.runs
        assert driver.tries - tries <= left.tries
    runs = driver.runs
    driver.run(tries=driver.tries)
    starts = [fact.value for fact in driver.facts if isinstance(fact, Score) and not fact.number]
    assert driver.search.lead == driver.search.best or set(starts) <= {None}
    assert driver.runs - runs <= 40


@pytest.mark.parametrize("world", range(20))
def test_the_reserve_is_enough_to_settle_and_confirm(world):
    driver = Driver(noisy([number / 2 for number in range(99)], world=world))
    while driver.tries < 30:
        driver.step(Left(500, math.inf))
    driver.run(runs=driver.runs + driver.search.reserve())
    assert driver.search.best > 0
    assert driver.pairs >= 3


def test_a_long_search_replays_in_bounded_memory():
    rng = random.Random(0)
    driver = Driver(lambda number, seed: number // 50 * 3 + rng.gauss()).run(runs=30_000)
    replayed = Search()
    for fact in driver.facts:
        replayed.record(fact)
    assert replayed.best == driver.search.best > 20_000
    keeps = len(driver.kept())  # each leaves a small record, to go back to
    assert len(pickle.dumps(replayed)) < 20_000 + 150 * keeps

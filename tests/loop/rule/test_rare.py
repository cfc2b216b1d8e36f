"""Failures and losses that come on few seeds: what is spent to find them, and what follows from one."""

import math

import pytest
from scipy.stats import binom, binomtest

from assay.loop.rule import (
    Cost,
    Flight,
    Left,
    Measure,
    Move,
    Propose,
    Score,
    Search,
    cheap_pairs,
    confirm,
    confirm_timing,
    pairs_to_hold_back,
)
from assay.loop.strategy import Made, Settings, Strategy
from assay.stats import lowest_mean

AMPLE = Left(math.inf, math.inf)
UNLIMITED = Cost(math.inf, math.inf, math.inf)
NOTHING = Cost(0, 0, 0)
KINDS = {
    "lead": Settings(),
    "workers": Settings(workers=4),
    "population": Settings(islands=2, size=4),
    "timed": Settings(timed=True),
}


def pairs_of(values):
    return [(Score(0, seed, old), Score(1, seed, new)) for seed, (old, new) in enumerate(values)]


def confirmed(values):
    return confirm(pairs_of(values), times_confirmed=1, tries=1, noise=0.0)


@pytest.mark.parametrize(
    ("run", "search", "pairs"),
    [
        (Cost(1, 0.01, 0), Cost(5, 1, 0), 29),
        (Cost(1, 2, 0), Cost(5, 10, 0), 15),
        (Cost(1, 30, 0), Cost(100, 8 * 3600, 0), 29),
        (Cost(1, 1, 0), Cost(100, 3 * 3600, 0), 108),
        (Cost(1, 0.01, 0), Cost(100, 8 * 3600, 0), 299),
        (Cost(1, 300, 0), Cost(100, 8 * 3600, 0), 4),
        (Cost(1, 0.01, 0.25), Cost(40, 60, 10), 2),
    ],
)
def test_pairs_are_spent_as_far_as_they_are_cheap(run, search, pairs):
    assert cheap_pairs(run, search) == pairs


@pytest.mark.parametrize(
    ("seconds", "limit", "pairs"),
    [
        (0.1, {"runs": 200}, 29),
        (0.1, {"runs": 100}, 0),
        (0.1, {"seconds": 60}, 29),
        (0.1, {"seconds": 10}, 0),
        (30, {"seconds": 8 * 3600}, 29),
        (300, {"seconds": 8 * 3600}, 0),
        (300, {"runs": 200}, 0),
        (300, {"runs": 1000}, 29),
    ],
)
def test_pairs_are_held_back_from_a_budget_that_can_spare_them(seconds, limit, pairs):
    assert pairs_to_hold_back(Cost(1, seconds, 0), NOTHING, UNLIMITED._replace(**limit)) == pairs


@pytest.mark.parametrize("losses", [1, 3, 10])
def test_the_limit_for_values_of_two_kinds_is_clopper_and_pearsons(losses):
    exact = binomtest(29 - losses, 29).proportion_ci().low
    assert lowest_mean([0] * losses + [1] * (29 - losses), 0, 0.025) == pytest.approx(exact)


@pytest.mark.parametrize("rate", [0.1, 0.12, 0.15, 0.2, 0.3])
def test_a_gain_that_rare_losses_cancel_is_seldom_established(rate):
    loss = (1 - rate) / rate
    claims = [k for k in range(30) if confirmed([(0, -loss)] * k + [(0, 1)] * (29 - k)).established]
    assert binom.pmf(claims, 29, rate).sum() <= 0.05


def test_a_large_loss_in_the_search_counts_though_the_confirmation_misses_it():
    def gain(worst):
        search = Search()
        for seed in range(3):
            search.record(Score(0, seed, 50 + seed / 100))
        search.record(Score(1, 2, 51.0, parent=0))
        search.record(Score(1, 3, 51.01))
        search.record(Move(1, 1, "better"))
        search.record(Score(1, 4, worst))
        return search.confirm(pairs_of([(50.011, 51.023), (50.027, 51.001), (50.0, 51.0)]), times_confirmed=1)

    assert gain(50.98).established
    assert not gain(30.0).established


def test_a_timing_that_is_now_and_then_far_slower_is_not_established():
    usual = [(-1 - n / 997, -0.7 - n / 1009) for n in range(28)]
    assert confirm_timing(pairs_of(usual), times_confirmed=1, noise=0.01).established
    gain = confirm_timing(pairs_of([*usual, (-1, -5)]), times_confirmed=1, noise=0.01)
    assert (gain.established, gain.uneven) == (False, True)


def test_seeds_on_which_the_start_fails_are_left_out_unless_they_are_most():
    gain = confirmed([(1, 2)] * 29 + [(None, None), (None, 2)])
    assert (gain.established, gain.basis, gain.n, gain.start_failed) == (True, "agreed", 29, 2)
    assert not confirmed([(1, 2)] * 2 + [(None, 2)] * 3).established
    assert not confirmed([(1, 2)] * 29 + [(None, 2), (1, None)]).established


def two_keeps(settings):
    strategy = Strategy(settings)
    strategy.tried(Made(0, 0, features=(0.0,)), Score(0, 0, 10.0))
    for seed in (1, 2):
        strategy.record(Score(0, seed, 10 + seed / 10))
    for number in (1, 2):
        paired = {"paired": True, "beside": number - 1, "gap": 0.5} if settings.timed else {}
        score = Score(number, 2, 20.0 * number, parent=number - 1, **paired)
        strategy.tried(Made(number, number - 1, features=(0.0,)), score)
        strategy.record(Move(number, number, "better"))
    return strategy


@pytest.mark.parametrize("kind", KINDS)
def test_a_best_that_fails_where_the_start_does_not_is_taken_back(kind):
    strategy = two_keeps(KINDS[kind])
    strategy.record(Score(2, 7, None))
    assert strategy.next(AMPLE, Flight()) == Measure(0, 7)
    strategy.record(Score(0, 7, 10.0))
    move = strategy.next(AMPLE, Flight())
    assert (move.lead, move.best) == (1, 1)
    strategy.record(move)
    assert strategy.next(AMPLE, Flight()).parent == 1
    assert 2 not in {strategy.plan(number).parent for number in range(3, 40)}


@pytest.mark.parametrize("kind", KINDS)
def test_a_failure_that_the_start_shares_is_excused(kind):
    strategy = two_keeps(KINDS[kind])
    strategy.record(Score(2, 7, None))
    strategy.record(Score(0, 7, None))
    assert isinstance(strategy.next(AMPLE, Flight()), Propose)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("again", [40.0, None])
def test_a_late_run_is_excused_if_it_is_in_time_when_made_again(kind, again):
    strategy = two_keeps(KINDS[kind])
    strategy.record(Score(2, 7, None, late=True))
    assert strategy.next(AMPLE, Flight()) == Measure(2, 7)
    strategy.record(Score(2, 7, again, late=again is None))
    assert (strategy.next(AMPLE, Flight()) == Measure(0, 7)) == (again is None)


@pytest.mark.parametrize("kind", KINDS)
def test_a_failure_counts_if_no_run_is_left_to_excuse_it(kind):
    strategy = two_keeps(KINDS[kind])
    strategy.record(Score(2, 7, None))
    assert strategy.next(Left(6, 0), Flight()).best == 1

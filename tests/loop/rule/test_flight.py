"""The keep rule with work in flight, and under a population: a quick run of the benchmark's own players."""

import math
import random

import pytest
from keep_players import Game, Player, WorkerPool
from keep_rule import measure
from keep_worlds import DECEPTIVE, FIXED_DATA, MAIN, VARIANTS, Additive

from assay.loop.rule import Flight, Left, Measure, Move, Pair, Propose, Score, Search, Trial
from assay.loop.strategy import Settings, Strategy

HUNDRED, EIGHT = Left(100, math.inf), WorkerPool(8)
PLAYERS = pytest.mark.parametrize(
    ("rule", "pool"), [("assay", EIGHT), ("population", WorkerPool())], ids=["workers", "population"]
)


class Crowded(Additive):
    """No edit does anything, and now and then the machine grows much busier or quieter."""

    load = 0

    def run(self, version, seed):
        if self.dice.random() < 0.1:
            self.load = self.dice.choice((0, 20))
        return super().run(version, seed) - self.load


@pytest.mark.slow
@PLAYERS
def test_real_gains_are_made_and_keeps_are_true(rule, pool):
    ours, greedy = (measure(MAIN["typical"], name, HUNDRED, 80, pool=pool) for name in (rule, "greedy"))
    assert ours.gain / greedy.gain > (0.8 if rule == "assay" else 0.55)
    assert ours.false_keeps <= 0.05
    assert ours.coverage >= 0.9


@pytest.mark.slow
@PLAYERS
@pytest.mark.parametrize("world", [MAIN["null"], lambda rng: Crowded(rng, 0)], ids=["null", "crowded"])
def test_luck_and_load_are_seldom_kept_or_claimed(rule, pool, world):
    result = measure(world, rule, HUNDRED, 100, pool=pool)
    assert result.keeps <= 0.15
    assert result.claims <= 0.025


def test_merging_recovers_what_tries_in_flight_would_lose():
    merged, never = (
        measure(MAIN["no noise"], "assay", HUNDRED, 60, pool=WorkerPool(8, share)) for share in (0, 1)
    )
    assert merged.gain > 1.1 * never.gain


def test_a_population_leaves_a_trap_in_which_the_lead_stays():
    lead, population = (
        measure(DECEPTIVE["traps"], rule, Left(math.inf, 200), 10) for rule in ("assay", "population")
    )
    assert (lead.gain, population.gain > 5) == (0, True)


@pytest.mark.parametrize("seed", range(60))
def test_any_search_stays_in_budget_ends_and_replays(seed):
    rng = random.Random(seed)
    world = rng.choice(
        [*MAIN.values(), VARIANTS["creeping"], VARIANTS["coarse"], FIXED_DATA["items and seeds"]]
    )
    budget = Left(rng.choice([12, 17, 40, 90]), rng.choice([1, 9, 50, math.inf]))
    settings = {"islands": 3, "size": 12} if seed % 2 else {}
    game = Game(world(rng), budget, WorkerPool(rng.choice([1, 2, 8, 50]), conflicts=0), rng)
    player = Player(game, **settings)
    told = []
    for name in ("tried", "record"):
        method = getattr(player.strategy, name)
        setattr(player.strategy, name, lambda *facts, n=name, m=method: (told.append((n, facts)), m(*facts)))
    player.play()  # a game refuses to be overspent
    assert not game.flight
    assert not game.keeps or game.interval or isinstance(game.world, MAIN["rare failures"](rng).__class__)
    replayed = Strategy(player.strategy._settings)
    for name, facts in told:
        getattr(replayed, name)(*facts)
    more = Left(99, 99), Flight()
    assert replayed.plan(999) == player.strategy.plan(999)
    assert replayed.rule.next(*more) == player.strategy.rule.next(*more)


@pytest.mark.parametrize("settings", [Settings(workers=8), Settings(crowded=True)], ids=["now", "earlier"])
def test_beside_other_runs_a_first_score_is_no_evidence(settings):
    search = Strategy(settings).rule
    for fact in (
        Score(0, 0, 0.0),
        Score(0, 1, 1.0),
        Score(0, 2, 0.5),
        Score(1, 2, 1000.0, parent=0),
        Move(1, 0, ""),
    ):
        search.record(fact)
    left = Left(math.inf, 0)
    flight = []
    opening = search.next(left)
    search.record(opening)
    while work := search.next(left, Flight(flight)):
        flight.append(work)
    assert (opening, flight) == (Trial(1, "open", 1), [Pair((0, 1), 3), Pair((1, 0), 4)])
    for pair in flight:
        for number in pair.numbers:
            search.record(Score(number, pair.seed, 1.0 - number, paired=True))
    assert search.next(left) == Trial(1, "lost")


def test_tries_are_made_while_the_noise_is_measured_and_the_end_waits_for_them():
    search = Search(crowded=True)
    flight = []
    search.record(Score(0, 0, 1.0))
    while work := search.next(Left(99, 2), Flight(flight)):
        flight.append(work)
    assert flight == [Measure(0, 1), Measure(0, 2), Propose(0, 0), Propose(0, 0)]


def test_the_last_trial_is_held_even_if_the_budget_shrinks_at_the_end():
    """As one of time does, when runs turn slow."""
    search = Search(crowded=True)
    for fact in (
        *(Score(0, seed, seed % 2) for seed in range(450)),
        Score(1, 449, 50.0, parent=0),
        Move(1, 0, ""),
    ):
        search.record(fact)
    assert search.next(Left(11, 0)) == Trial(1, "open", 1)

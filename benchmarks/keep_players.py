"""The product's keep rule and its rivals, each playing one search in a world."""

import heapq
import itertools
import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from keep_worlds import World

from assay.loop.budget import LEAST_RESERVED, RIVALS_WITHIN
from assay.loop.rule import (
    Cost,
    Finish,
    Flight,
    Left,
    Measure,
    Move,
    Pair,
    Propose,
    Score,
    Trial,
    cheap_pairs,
    pairs_to_hold_back,
)
from assay.loop.strategy import Made, Settings, Strategy
from assay.loop.task.spec import SearchSpec
from assay.stats import Sample, mean_of

CHEAP_RUN = Cost(1, 0.1, 0)


@dataclass(frozen=True)
class WorkerPool:
    workers: int = 1
    conflicts: float = 0.3  # the chance that an edit does not merge, where the world would let it
    cheap: bool = False  # a run takes a tenth of a second; else runs are too dear to spend on rare failures
    proposing: float = 0.0  # the time of a proposal, in runs
    overlap: bool = False
    time: float = math.inf  # a budget, in runs
    doctor: bool = False  # its runs of the start are at hand


@dataclass
class Game:
    """A world with a budget, and what a rule did with it. A run takes about one unit of time."""

    world: World
    budget: Left
    pool: WorkerPool = field(default_factory=WorkerPool)
    dice: random.Random = field(default_factory=random.Random)  # for all that is no part of the world
    runs: int = 0
    tries: int = 0
    now: float = 0.0
    proposed_at: float = 1.0
    reserve: Callable[[], int] = lambda: 0
    keeps: list[tuple[float, Any]] = field(default_factory=list)  # the share of the budget spent, the version
    claimed: bool = False
    interval: tuple[float, float] | None = None
    flight: list[tuple[float, int, Any, Any]] = field(default_factory=list)  # by when each lands
    _order: itertools.count = field(default_factory=itertools.count)

    @property
    def left(self) -> Left:
        if math.isinf(self.pool.time):
            return Left(self.budget.runs - self.runs, self.budget.tries - self.tries)
        # As `assay.loop.budget` counts it: runs by their pace, and tries by theirs, less the time to end in.
        time = self.pool.time - self.now
        each = max(1, self.pool.proposing) if self.pool.overlap else 1 + self.pool.proposing
        tries = max(0, math.floor((time - self.reserve()) / each))
        return Left(max(0, math.floor(time)), tries, rivals=each - 1 < RIVALS_WITHIN)

    def wait_for_proposal(self) -> None:
        """With overlap it was begun when the last was taken."""
        began = self.proposed_at if self.pool.overlap else self.now
        self.now = self.proposed_at = max(self.now, began + self.pool.proposing)

    @property
    def spent(self) -> Cost:
        return Cost(self.runs, self.runs * CHEAP_RUN.seconds, 0)

    @property
    def left_to_search(self) -> Left:
        """As `assay.loop.budget` tells it to the rule."""
        if not self.pool.cheap:
            return self.left
        pairs = pairs_to_hold_back(CHEAP_RUN, self.spent, Cost(self.budget.runs, math.inf, math.inf))
        return Left(self.left.runs - max(0, 2 * pairs - LEAST_RESERVED), self.left.tries)

    @property
    def best(self) -> Any:
        return self.keeps[-1][1] if self.keeps else self.world.start

    @property
    def busy(self) -> bool:
        return len(self.flight) >= self.pool.workers

    def affords(self, runs: int) -> bool:
        flying = len(self.flight)
        if self.left.tries < 1:
            return False
        return self.runs + runs * (1 + flying) <= self.budget.runs and self.tries + flying < self.budget.tries

    def start(self, work: Any, load: Any = None, runs: int = 1) -> None:
        took = sum(self.dice.uniform(0.5, 1.5) for _ in range(runs)) if math.isinf(self.pool.time) else runs
        heapq.heappush(self.flight, (self.now + took, next(self._order), work, load))

    def land(self) -> tuple[Any, Any]:
        self.now, _, work, load = heapq.heappop(self.flight)
        return work, load

    def run(self, version: Any, seed: int) -> tuple[float, Sample | None]:
        self.runs += 1
        if self.runs > self.budget.runs or self.tries > self.budget.tries:
            raise RuntimeError("the rule overspent its budget")
        result = self.world.run(version, seed)
        if isinstance(result, Sample):
            return (result.statistic(), result)
        return (result, None)

    def keep(self, version: Any) -> None:
        spent = max(self.runs / self.budget.runs, self.tries / self.budget.tries, self.now / self.pool.time)
        self.keeps.append((spent, version))

    def propose(self, then: Any, now: Any) -> Any:
        """An edit that was made on the version that led `then` goes onto the one that leads `now`, if it merges."""
        self.wait_for_proposal()
        if not self.pool.overlap or then is now:
            return self.world.propose(now), now
        version = self.world.propose(then)
        merged = self.world.merge(then, version, now)
        if merged is None or self.dice.random() < self.pool.conflicts:
            return version, then
        return merged, now


class Player:
    """Does as the product's strategy says, as `assay.loop.driver` does with files and sandboxes."""

    def __init__(self, game: Game, **settings: Any) -> None:
        self.game = game
        self.world = game.world
        self.strategy = Strategy(Settings(str(game.dice.random()), workers=game.pool.workers, **settings))
        self.versions = [game.world.start]
        self.parents = [0]
        self.kept = [0]
        self.earlier_lead = 0
        game.reserve = self.strategy.rule.reserve

    def play(self) -> None:
        game = self.game
        strategy = self.strategy
        game.now += 1  # the preflight
        for seed in range(-1004, -1000) if game.pool.doctor else ():
            strategy.record(Score(0, seed, self.world.run(self.world.start, seed)))
        strategy.tried(Made(0, 0, features=self.features(self.world.start)), self.score(0, 0))
        while True:
            flight = Flight([work for _, _, work, _ in game.flight])
            action = None if game.busy else strategy.next(game.left_to_search, flight)
            match action:
                case None:
                    self.land(*game.land())
                case Propose():
                    self.propose(action)
                case Measure() | Pair():
                    game.start(action, runs=1 + isinstance(action, Pair))
                case Move() | Trial():
                    self.decide(action)
                case Finish(count):
                    return self.confirm(count)

    def propose(self, action: Propose) -> None:
        number = len(self.versions)
        if action.edits:
            version, edits = self.merge(action)
            self.strategy.dismiss(tuple(set(action.edits) - set(edits)))
            if not edits:
                return
            made = Made(number, action.parent, None, edits=edits)
        else:
            plan = self.strategy.plan(number)
            then = plan.parent if self.strategy.population else self.earlier_lead
            version, base = self.game.propose(self.versions[then], self.versions[plan.parent])
            self.earlier_lead = plan.parent
            parent = plan.parent if base is self.versions[plan.parent] else then
            made = Made(number, parent, island=plan.island, features=self.features(version))
        self.versions.append(version)
        self.parents.append(made.parent)
        self.game.start(action, made)

    def merge(self, action: Propose) -> tuple[Any, tuple[int, ...]]:
        version = self.versions[action.parent]
        edits = []
        for edit in action.edits:
            merged = self.world.merge(self.versions[self.parents[edit]], self.versions[edit], version)
            if merged is not None and self.game.dice.random() >= self.game.pool.conflicts:
                version = merged
                edits = [*edits, edit]
        return version, tuple(edits)

    def features(self, version: Any) -> tuple[float, ...]:
        if not self.strategy.population:
            return ()
        return self.world.features(version) or (self.game.dice.random(), self.game.dice.random())

    def score(self, number: int, seed: int, **facts: Any) -> Score:
        return Score(number, seed, *self.game.run(self.versions[number], seed), **facts)

    def land(self, work: Propose | Measure | Pair, made: Made) -> None:
        if isinstance(work, Propose):
            self.game.tries += 1
            self.strategy.tried(made, self.score(made.number, work.seed, parent=made.parent))
        elif isinstance(work, Pair):
            for number in work.numbers:
                self.strategy.record(self.score(number, work.seed, paired=True))
        else:
            self.strategy.record(self.score(work.number, work.seed))

    def decide(self, decision: Move | Trial) -> None:
        self.strategy.record(decision)
        best = self.strategy.rule.best
        if best not in self.kept:
            self.kept.append(best)
            self.game.keep(self.versions[best])
        while self.kept[-1] != best:  # keeps were taken back
            del self.kept[-1], self.game.keeps[-1]

    def confirm(self, count: int) -> None:
        game = self.game
        best = self.strategy.rule.best
        pairs = []
        if best and game.pool.cheap:
            count = max(count, int(min(cheap_pairs(CHEAP_RUN, game.spent), game.left.runs / 2)))
        for seed in range(-count, 0):
            scores = {number: self.score(number, seed) for number in ((0, best) if seed % 2 else (best, 0))}
            pairs.append((scores[0], scores[best]))
        game.now += 2 * math.ceil(count / game.pool.workers)
        gain = self.strategy.rule.confirm(pairs, times_confirmed=1)
        game.claimed = gain.established
        if gain.discounted is not None:  # the truth is about new items, and only this limit applies to them
            game.interval = gain.discounted, math.inf
        elif gain.low is not None and gain.high is not None:
            game.interval = gain.low, gain.high


def assay(game: Game) -> None:
    Player(game).play()


def population(game: Game) -> None:
    defaults = SearchSpec()
    Player(game, islands=defaults.islands, size=defaults.size).play()


def _climb(game: Game, seeds: int, wins: Callable[[list[float]], bool], top: list[float]) -> None:
    """Keep each try whose gaps to the best's scores win. To keep anything is to claim a gain."""
    earlier = game.best
    while game.flight or game.affords(seeds):
        if game.affords(seeds) and not game.busy:
            game.start(game.propose(earlier, game.best)[0], runs=seeds)
            earlier = game.best
            continue
        version = game.land()[0]
        game.tries = game.tries + 1
        scores = [game.run(version, seed)[0] for seed in range(seeds)]
        if wins([new - old for new, old in zip(scores, top, strict=True)]):
            game.keep(version)
            top = scores
            game.claimed = True


def _start(game: Game, seeds: int) -> list[float]:
    game.now += math.ceil(seeds / game.pool.workers)
    return [game.run(game.world.start, seed)[0] for seed in range(seeds)]


def greedy(game: Game) -> None:
    """Keep whatever scores higher once."""
    _climb(game, 1, lambda gaps: gaps[0] > 0, _start(game, 1))


def two_sigma(game: Game) -> None:
    """Keep what scores higher by two standard deviations of five runs of the start."""
    scores = _start(game, 5)
    spread = mean_of(scores).error * math.sqrt(5)
    _climb(game, 1, lambda gaps: gaps[0] > 2 * spread, scores[:1])


def t_test(game: Game) -> None:
    """Keep what passes a one-sided paired t-test at 5% on five seeds."""
    _climb(game, 5, lambda gaps: (gap := mean_of(gaps)).value > gap.margin(0.05), _start(game, 5))


RULES = {"greedy": greedy, "2 sigma": two_sigma, "t-test": t_test, "assay": assay, "population": population}

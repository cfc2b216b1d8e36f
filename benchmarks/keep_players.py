"""The product's keep rule and its rivals, each playing one search in a world."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from keep_worlds import World

from assay.loop.rule import Finish, Left, Measure, Move, Propose, Score, Search
from assay.stats import Sample, mean_of


@dataclass
class Game:
    """A world with a budget, and what a rule did with it."""

    world: World
    budget: Left
    runs: int = 0
    tries: int = 0
    keeps: list[tuple[float, Any]] = field(default_factory=list)  # the share of the budget spent, the version
    claimed: bool = False
    interval: tuple[float, float] | None = None

    @property
    def left(self) -> Left:
        return Left(self.budget.runs - self.runs, self.budget.tries - self.tries)

    @property
    def best(self) -> Any:
        return self.keeps[-1][1] if self.keeps else self.world.start

    def affords(self, runs: int) -> bool:
        return self.runs + runs <= self.budget.runs and self.tries < self.budget.tries

    def propose(self, parent: Any) -> Any:
        self.tries += 1
        return self.world.propose(parent)

    def run(self, version: Any, seed: int) -> tuple[float, Sample | None]:
        self.runs += 1
        if self.runs > self.budget.runs or self.tries > self.budget.tries:
            raise RuntimeError("the rule overspent its budget")
        result = self.world.run(version, seed)
        return (result.statistic(), result) if isinstance(result, Sample) else (result, None)

    def keep(self, version: Any) -> None:
        self.keeps.append((max(self.runs / self.budget.runs, self.tries / self.budget.tries), version))


def assay(game: Game) -> None:
    search, versions = Search(), [game.world.start]
    while True:
        match search.next(game.left):
            case Propose(parent, seed):
                versions.append(game.propose(versions[parent]))
                search.record(Score(game.tries, seed, *game.run(versions[-1], seed), parent=parent))
            case Measure(number, seed):
                search.record(Score(number, seed, *game.run(versions[number], seed)))
            case Move(_, best) as move:
                if best > search.best:
                    game.keep(versions[best])
                elif best < search.best:  # keeps were taken back
                    while game.keeps and game.best is not versions[best]:
                        game.keeps.pop()
                search.record(move)
            case Finish(count):
                break
    pairs = []
    for seed in range(-count, 0):
        order = (0, search.best) if seed % 2 else (search.best, 0)
        scores = {number: Score(number, seed, *game.run(versions[number], seed)) for number in order}
        pairs.append((scores[0], scores[search.best]))
    gain = search.confirm(pairs, times_confirmed=1)
    game.claimed = gain.established
    if gain.discounted is not None:  # the truth is about new items, and only this limit speaks of them
        game.interval = gain.discounted, math.inf
    elif gain.low is not None and gain.high is not None:
        game.interval = gain.low, gain.high


def _climb(game: Game, seeds: int, wins: Callable[[list[float]], bool], top: list[float]) -> None:
    """Keep each try whose gaps to the best's scores win. To keep anything is to claim a gain."""
    while game.affords(seeds):
        version = game.propose(game.best)
        scores = [game.run(version, seed)[0] for seed in range(seeds)]
        if wins([new - old for new, old in zip(scores, top, strict=True)]):
            game.keep(version)
            top, game.claimed = scores, True


def _start(game: Game, seeds: int) -> list[float]:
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


RULES = {"greedy": greedy, "2 sigma": two_sigma, "t-test": t_test, "assay": assay}

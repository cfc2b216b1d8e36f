"""What to try next, from where and by whom, around the keep rule.

All of it is a pure function of the recorded facts, the work in flight and the seed.
"""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from assay import plugins
from assay.errors import AssayError
from assay.loop.rule import (
    Fact,
    Finish,
    Flight,
    Left,
    Measure,
    Move,
    Nominee,
    Propose,
    Score,
    Search,
    TimedSearch,
    Trial,
    Void,
    Work,
)
from assay.loop.rule.facts import difference
from assay.loop.strategy.bandit import Bandit
from assay.loop.strategy.loose import LooseEdits
from assay.loop.strategy.made import TUNER, Made, Plan
from assay.loop.strategy.population import Population

__all__ = ["TUNER", "Made", "Plan", "Settings", "Strategy"]

TUNERS_WEIGHT = 0.25  # beside the proposers' weights together
WORTH_MERGING = 1.0  # standard deviations of one score, over the parent
FOLLOWED = 8  # tries for each worker, within which a loose edit can still be merged


@dataclass(frozen=True)
class Settings:
    seed: str = ""
    min_gain: float = 0.0
    workers: int = 1
    crowded: bool = (
        False  # earlier runs under this scorer version were made side by side, or for a population
    )
    weights: Sequence[float] = (1.0,)  # of the proposers
    islands: int = 0  # none: a single lead
    size: int = 0
    polish: bool = False
    timed: bool = False  # each run of a try is paired with one of its parent, or of the best
    strategy: str | None = None  # None: a population if there are islands, and else the lead


class Strategy:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        name = settings.strategy or ("population" if settings.islands else "lead")
        self._plan: Callable[[Strategy, int, random.Random], Plan] = plugins.load("strategy", name)
        self.may_polish = settings.polish
        self.population = (
            Population(settings.islands, settings.size, self._noise) if settings.islands else None
        )
        self.rule: Search | TimedSearch = TimedSearch(settings.min_gain)
        if not settings.timed:
            self.rule = Search(
                settings.min_gain,
                crowded=settings.crowded or settings.workers > 1,
                nominate=self._nominee if self.population else None,
            )
        tuner = {TUNER: TUNERS_WEIGHT * sum(settings.weights)} if settings.polish else {}
        self._bandit = Bandit(dict(enumerate(settings.weights)) | tuner)
        self._loose = LooseEdits(FOLLOWED * settings.workers)
        self._merges = settings.workers > 1 and not self.population
        self._latest: dict[int, float] = {}  # each try's latest score
        self._steps = {0: 0}
        self._bests = {0: None}  # in their order
        self._void: set[int] = set()
        self._usual_gain = 0.0

    def tried(self, made: Made, score: Score | None) -> None:
        """A try's first outcome: its first run, or None if it was not run. Try 0 is the start."""
        if not self._void.isdisjoint((made.number, made.parent, *made.edits)):
            self._make_void(made.number)
            self._bandit.record(made.proposer, 0.0, made.cost)
            if score:
                self.rule.record(score)
            return
        if score and score.beside in self._void:
            score = score.without_reference()
        before = self.population.worth_of(made.parent) if self.population else self._latest.get(made.parent)
        value = score.value if score else None
        gain = 0.0 if value is None or before is None else difference(value, before)
        paid = gain > WORTH_MERGING * (self._noise() or 0)
        if made.number:
            self._steps[made.number] = self._steps.get(made.parent, 0) + max(1, len(made.edits))
        if score:
            self._score(
                replace(score, steps=self._steps[made.number]) if made.edits or self.population else score
            )
        topped = self.population.add(made, value) if self.population else True
        if made.number:
            self._bandit.record(made.proposer, self._payoff(gain, topped) if paid else 0.0, made.cost)
        if self._merges:
            self._loose.record(made, paid, self.rule.lead)

    def record(self, fact: Fact) -> None:
        """A repeat, a decision of the keep rule, or that a try is void."""
        if isinstance(fact, Void):
            self._make_void(fact.number)
            return
        if isinstance(fact, Score) and fact.beside in self._void:
            fact = fact.without_reference()
        if isinstance(fact, Score) and fact.paired and self._settings.timed and fact.gap is None:
            self.rule.record(fact)  # by itself, one timing says nothing
            return
        if isinstance(fact, Score):
            self._score(fact)
            if self.population:
                self.population.repeat(fact)
            return
        if isinstance(fact, Move) and self._merges and fact.lead == self.rule.best != self.rule.lead:
            self._loose.restart(fact.lead)
        before = self.rule.best
        self.rule.record(fact)
        if self.rule.best != before and self.rule.failures.count_against(before):
            self._loose.restart(self.rule.lead)
        if self.population and isinstance(fact, Move):
            if fact.best in self._bests and fact.best != before:  # a keep is taken back
                self._bests.popitem()
            self._bests[fact.best] = None
            self.population.keep(fact.best, self._latest[fact.best])
            if fact.best != before and self.rule.failures.count_against(before):
                self.population.replace(before, fact.best, self._latest[fact.best])

    def next(self, left: Left, flight: Flight) -> Work | Move | Trial | Finish | None:
        """The keep rule goes first. Where it wants a try, a merge or a repeat may be the better use of the run."""
        action = self.rule.next(left, flight)
        if not isinstance(action, Propose):
            return action
        if self._settings.timed and (self.population or flight.pairs):
            return action  # a lone repeat would say nothing, and a merge has to wait for the keep
        if self.population and (doubted := self.population.doubted(flight.measuring)) is not None:
            return Measure(doubted, self.rule.fresh_seed(flight))
        if self._merges and not flight.merging:
            return replace(action, edits=self._loose.lacking(action.parent))
        return action

    def dismiss(self, edits: tuple[int, ...]) -> None:
        """These do not merge. That need not be recorded: after a resume they are found not to once more."""
        self._loose.dismiss(edits)

    def plan(self, number: int, polish: bool = True) -> Plan:
        """For the try that is to have this number."""
        self.may_polish = self._settings.polish and polish
        plan = self._plan(self, number, random.Random(f"plan {self._settings.seed} {number}"))
        if plan.parent != self.lead and plan.parent not in self.scores:
            raise AssayError(f"the strategy chose try {plan.parent} as a parent, and that has no score")
        return plan

    @property
    def lead(self) -> int:
        return self.rule.lead

    @property
    def best(self) -> int:
        return self.rule.best

    @property
    def scores(self) -> Mapping[int, float]:
        """Each try's latest, so that higher is better."""
        return self._latest

    def choose_proposer(self, rng: random.Random, or_tuner: bool = False) -> int:
        """By how their tries have paid off."""
        proposers = list(range(len(self._settings.weights)))
        if or_tuner:
            proposers.append(TUNER)
        if self.population or proposers[1:]:
            return self._bandit.choose(proposers, rng)
        return 0

    def _make_void(self, number: int) -> None:
        lead = self.rule.lead
        self._void.add(number)
        self.rule.record(Void(number))
        self._bests.pop(number, None)
        self._latest.pop(number, None)
        self._loose.dismiss((number,))
        if self.rule.lead != lead:
            self._loose.restart(self.rule.lead)
        if self.population:
            self.population.replace(number, self.rule.best, self._latest[self.rule.best])

    def _score(self, score: Score) -> None:
        self.rule.record(score)
        if score.value is not None and score.number not in self._void:
            self._latest[score.number] = score.value

    def _noise(self) -> float | None:
        return self.rule.noise

    def _nominee(self) -> Nominee | None:
        assert self.population
        rival = self.population.rival(self._bests)
        if not rival:
            return None
        return Nominee(rival[0], self._steps[rival[0]], rival[1])

    def _payoff(self, gain: float, topped: bool) -> float:
        """A gain beside those of late, so that many tiny ones do not outweigh a large one."""
        self._usual_gain += (gain - self._usual_gain) / (5 if self._usual_gain else 1)
        return min(1.0, gain / (2 * self._usual_gain)) * (1 if topped else 0.25)

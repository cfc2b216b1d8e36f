"""Simulated machines whose speed wanders, and a search of timings on one. `timing.py` runs the real thing."""

import math
import random
from dataclasses import dataclass
from functools import partial

from assay.loop.rule import Finish, Flight, Left, Measure, Move, Pair, Propose, Score, TimedSearch


@dataclass
class Machine:
    """A neighbour comes or goes every `spell` runs on average. It slows runs, and makes them scatter."""

    rng: random.Random
    noise: float = 0.02
    slowed: float = 1.5
    noise_when_slowed: float = 0.05
    spell: float = 10
    busy: bool = False

    def time(self, work):
        if self.rng.random() < 1 / self.spell:
            self.busy = not self.busy
        if self.busy:
            return work * self.slowed * self.rng.lognormvariate(0, self.noise_when_slowed)
        return work * self.rng.lognormvariate(0, self.noise)


WORLDS = {
    "quiet": partial(Machine, spell=math.inf),
    "a neighbour every 10 runs": Machine,
    "a neighbour every 3 runs": partial(Machine, spell=3),
    "steady noise of 7%": partial(Machine, noise=0.07, spell=math.inf),
}


@dataclass
class Outcome:
    work: float  # of the best; the start's is 1
    runs: int
    tries: int
    gain: object = None

    @property
    def established(self):
        return bool(self.gain and self.gain.established)


def search(machine, edits, runs=100, tries=math.inf, min_gain=0.0):
    """`edits` gives the factor by which each try changes its parent's work. Past its end, tries are idle."""
    rule = TimedSearch(min_gain)
    work = [1.0]
    level = {0: []}
    made = 0

    def beside(number, reference, order, seed, parent=None):
        times = {each: machine.time(work[each]) for each in order}
        ratio = times[number] / times[reference]
        adjusted = ratio * sorted(level[reference])[len(level[reference]) // 2]
        level.setdefault(number, []).append(adjusted)
        rule.record(Score(reference, seed, -times[reference], paired=True))
        rule.record(
            Score(number, seed, -adjusted, None, parent, paired=True, beside=reference, gap=-math.log(ratio))
        )

    while not isinstance(action := rule.next(Left(runs - made, tries - len(work) + 1), Flight()), Finish):
        match action:
            case Measure():
                level[0].append(machine.time(1.0))
                rule.record(Score(0, action.seed, -level[0][-1]))
                made += 1
            case Propose(parent=parent):
                number = len(work)
                work.append(work[parent] * (edits[number - 1] if number <= len(edits) else 1))
                beside(number, parent, (parent, number), action.seed, parent)
                made += 2
            case Pair(numbers=order, reference=reference):
                beside(sum(order) - reference, reference, order, action.seed)
                made += 2
            case Move():
                rule.record(action)

    outcome = Outcome(work[rule.best], made, len(work) - 1)
    pairs = []
    count = action.pairs
    for look in (1, 2, 3):
        if count < 2:
            break
        for seed in range(count):
            order = (0, rule.best) if seed % 2 else (rule.best, 0)
            times = {each: machine.time(work[each]) for each in order}
            pairs.append((Score(0, seed, -times[0]), Score(rule.best, seed, -times[rule.best])))
        outcome.runs += 2 * count
        outcome.gain = rule.confirm(pairs, times_confirmed=look)
        if outcome.established or outcome.gain.estimate <= 0:
            break
        count = int(min(2 * count, (runs - outcome.runs) / 2))
    return outcome

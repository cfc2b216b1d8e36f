"""The keep rule: a lead that moves on a hint, and a best that moves on evidence."""

import math
from dataclasses import dataclass, field

from assay.loop.rule.facts import Finish, Left, Measure, Move, Propose, Score, difference
from assay.loop.rule.gain import CHANCE, Gain, Pairs, confirm
from assay.stats import t_hurdle

MIN_RUNS = 12


@dataclass
class Version:
    number: int
    steps: int = 0
    scores: dict[int, float] = field(default_factory=dict)
    failures: int = 0
    suspect: bool = False

    @property
    def last(self) -> float:
        return next(reversed(self.scores.values()))


class Search:
    def __init__(self, min_gain: float = 0.0) -> None:
        self.min_gain = min_gain
        self._start = self._best = self._lead = self._new = Version(0)
        self._seed, self._tries, self._idle = -1, 0, 0
        self._squares, self._df = 0.0, 0

    @property
    def best(self) -> int:
        return self._best.number

    @property
    def lead(self) -> int:
        return self._lead.number

    @property
    def noise(self) -> float | None:
        return math.sqrt(self._squares / self._df) if self._df else None

    def score_of(self, number: int) -> float:
        scores = self._held()[number].scores
        return sum(scores.values()) / len(scores) if scores else math.nan

    def reserve(self) -> int:
        return 8

    def confirm(self, pairs: Pairs, *, times_confirmed: int) -> Gain:
        steps = self._best.steps
        return confirm(
            pairs, times_confirmed=times_confirmed, tries=self._tries, noise=self.noise, steps=steps
        )

    def _held(self) -> dict[int, Version]:
        return {v.number: v for v in (self._new, self._start, self._best, self._lead)}

    def record(self, fact: Score | Move) -> None:
        held = self._held()
        if isinstance(fact, Move):
            if fact.best != self.best or fact.lead == fact.best:
                self._idle = 0
            self._best, self._lead = held[fact.best], held[fact.lead]
            self._new = self._lead
            return
        self._seed = max(self._seed, fact.seed)
        if fact.number not in held:
            held[fact.number] = self._new = Version(
                fact.number, self._lead.steps + 1, suspect=fact.adds_randomness
            )
            self._tries, self._idle = self._tries + 1, self._idle + 1
        version = held[fact.number]
        if fact.value is None:
            version.failures += 1
            return
        if count := len(version.scores):
            self._squares += difference(fact.value, self.score_of(fact.number)) ** 2 * count / (count + 1)
            self._df += 1
        version.scores[fact.seed] = fact.value

    def next(self, left: Left) -> Propose | Measure | Move | Finish:
        best, lead, new, seed = self._best, self._lead, self._new, self._seed
        if not self._tries and len(best.scores) < 3 and best.failures < 3 and left.runs >= 1:
            return Measure(0, seed + 1)
        if not best.scores:
            return Finish(0)
        if new is not lead and new.scores and difference(new.last, lead.last) > 0:
            return Move(new.number, self.best, "scored above the lead")
        ending = left.tries < 1 or left.runs < 9
        if lead is not best:
            noise, fresh = (self.noise or 0.0) * math.sqrt(2), list(lead.scores)[1:]
            gaps = [lead.scores[s] - best.scores[s] for s in fresh if s in best.scores]
            if lead.failures:
                return Move(self.best, self.best, "failed on a repeat")
            if (
                not fresh
                and not lead.suspect
                and lead.last - best.last > max(self.min_gain, t_hurdle(self._df, 0.006) * noise)
            ):
                return Move(self.lead, self.lead, "clear of the noise")
            if gaps and sum(gaps) > max(
                self.min_gain * len(gaps), t_hurdle(self._df, 0.04) * noise * math.sqrt(len(gaps))
            ):
                return Move(self.lead, self.lead, "held on fresh seeds")
            if ending or fresh or lead.suspect or self._idle >= 20:
                if (
                    len(gaps) < len(fresh)
                    and seed not in best.scores
                    and best.failures < 3
                    and left.runs >= 1
                ):
                    return Measure(self.best, seed)
                if left.runs < 8 or len(fresh) >= 4 or sum(gaps) < 0:
                    return Move(self.best, self.best, "not clear of the noise")
                return Measure(self.lead, seed + 1)
        if ending:
            return Finish(int(min(left.runs / 2, 6 if self.noise else 2)) if self.best else 0)
        return Propose(self.lead, seed)


def smallest_gain(noise: float, left: Left) -> float:
    pairs = 6 if left.runs > left.tries + 20 else 3
    return (t_hurdle(pairs - 1, CHANCE) + t_hurdle(pairs - 1, 0.2)) * noise * math.sqrt(2 / pairs)

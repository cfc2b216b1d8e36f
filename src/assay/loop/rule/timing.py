"""The keep rule for timings. A machine's speed wanders, so a run is compared only with the one beside it.

A try's first run follows one of its parent. More pairs, against the best, go to the try that is likeliest to beat
it, for as long as that is a better use of two runs than a new try. There is no lead apart from the best.

Bayes' rule turns the pairs into the chance that the try is faster by `min_gain`. It allows that a run met the
speed of the one beside it, of some other run, or of none. A keep needs three pairs, or two if the timings agree
or the budget allows no more.
"""

import math
import statistics
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from assay.loop.rule.budget import FEWEST_PAIRS, START_RUNS
from assay.loop.rule.facts import (
    Fact,
    Finish,
    Flight,
    Left,
    Measure,
    Move,
    Pair,
    Propose,
    Score,
    Void,
    Work,
    log_gain,
)
from assay.loop.rule.failures import Failures
from assay.loop.rule.gain import Gain, Pairs, confirm_timing
from assay.stats import Belief, believe

SURE, SURE_AT_THE_END = 0.97, 0.75  # the chance of being better at which a try is kept
WORTH_A_DEAR_PAIR, WORTH_A_CHEAP_PAIR = 0.4, 0.05  # the promise at which it is timed again; a new try's is 1
DEAR = 10  # runs for each try that is left, or fewer
MOST_PAIRS = 16  # for one try against one best
TRIES_HELD = 16
RUNS_HELD = 24
FINEST = 1e-4  # the least scatter that is believed
USUAL_GAIN = 0.1
ERRORS_IN_A_GAIN = 5  # standard errors, at which a gain is seldom missed
MOST_RESERVED, LEAST_WANTED, MOST_WANTED = 24, 10, 60  # pairs of a confirmation


@dataclass
class Timed:
    """A version, and what is known of its speed. A run's speed is its `log_gain` over a score of one."""

    number: int
    values: list[float] = field(default_factory=list)  # its scores, at the machine's first speed
    speeds: deque[float] = field(default_factory=lambda: deque(maxlen=RUNS_HELD))  # of its latest runs
    beside_best: list[tuple[float, float]] = field(default_factory=list)  # the best's speed, and its own
    pairs: int = 0  # run against the present best, with or without a score

    @property
    def value(self) -> float:
        return statistics.median(self.values)


class TimedSearch:
    """It answers as `Search` does, and its state too comes from `record` alone."""

    by_trial = False

    def __init__(self, min_gain: float = 0.0) -> None:
        self.min_gain = min_gain
        self.seed = 0  # the first that no recorded run has had
        self.failures = Failures()
        self._start = Timed(0)
        self._best = self._start
        self._earlier: list[Timed] = []  # the bests before this one that still stand, the start first
        self._void: set[int] = set()
        self._tries: dict[int, Timed] = {}  # the latest of those that might beat the best
        # Two measures of the noise in a gap. The second leaves out whatever a pair's two runs share, as its seed.
        self._between_runs: deque[float] = deque(maxlen=RUNS_HELD)
        self._between_gaps: deque[float] = deque(maxlen=RUNS_HELD)
        self._latest = 0.0  # the speed of the last run that others are measured by; it is recorded first
        self._runs = 0
        self._start_runs = 0

    @property
    def best(self) -> int:
        return self._best.number

    @property
    def lead(self) -> int:
        return self.best

    @property
    def noise(self) -> float | None:
        """The standard deviation of one of the best's scores, in a quiet spell."""
        if not self._between_runs:
            return None
        return self._scatter() * abs(self._best.value)

    def fresh_seed(self, flight: Flight) -> int:
        return max(self.seed, flight.fresh_seed)

    def reserve(self) -> int:
        """The runs needed, from now, to time one try again and to confirm the best."""
        return 2 + 2 * self._pairs_reserved()

    def record(self, fact: Fact) -> None:
        if isinstance(fact, Score):
            self._add_score(fact)
        elif isinstance(fact, Void):
            self._make_void(fact.number)
        elif isinstance(fact, Move) and self._earlier and fact.best == self._earlier[-1].number:
            self._change_best(self._earlier.pop())
        elif isinstance(fact, Move) and fact.best != self.best:
            self._earlier.append(self._best)
            self._change_best(self._tries.pop(fact.best))

    def next(self, left: Left, flight: Flight) -> Work | Move | Finish | None:
        """None: wait for work in flight. `left` is the budget before that work."""
        runs = left.runs - flight.runs
        tries = left.tries - flight.tries
        seed = self.fresh_seed(flight)
        if self._start_runs + len(flight.measuring) < START_RUNS and runs >= 1:
            return Measure(0, seed)
        room = runs - 2 * self._pairs_reserved()  # what the confirmation leaves to the search
        ending = tries < 1 or room < 4
        if ending and self._best is self._start:  # with nothing to confirm, those runs are of no other use
            room = runs - max(2 * FEWEST_PAIRS, self._pairs_reserved())

        if self._earlier:
            step = self.failures.judge(self.best, self._earlier[-1].number, flight, runs - 2 * FEWEST_PAIRS)
            if step:
                return step

        # The most promising try is kept if it is sure enough, or else timed again if that is worth two runs.
        worth = WORTH_A_CHEAP_PAIR if ending or left.idle else _worth_a_pair(room, tries)
        beliefs = {number: self._belief(each) for number, each in self._tries.items()}
        for number in sorted(beliefs.keys() - flight.pairing, key=lambda n: -beliefs[n].promise):
            tried = self._tries[number]
            can_repeat = room >= 2 and tried.pairs < MOST_PAIRS
            sure = SURE_AT_THE_END if ending and not can_repeat else SURE
            enough = len(tried.beside_best) >= (3 if can_repeat and self.noise else 2)
            if enough and beliefs[number].chance >= sure:
                return Move(number, number, f"faster, over {len(tried.beside_best)} pairs of runs")
            if can_repeat and beliefs[number].promise >= worth:
                order = (number, self.best) if tried.pairs % 2 else (self.best, number)
                return Pair(order, seed, reference=self.best)

        if not ending:
            return Propose(self.best, seed, paired=True)
        if flight.runs:
            return None
        return Finish(int(max(0, min(runs / 2, self._pairs_wanted()))))

    def confirm(self, pairs: Pairs, *, times_confirmed: int, tries: int = 0, steps: int = 0) -> Gain:
        return confirm_timing(pairs, times_confirmed=times_confirmed, noise=self.noise)

    def _change_best(self, best: Timed) -> None:
        self._best = best
        for each in self._tries.values():
            each.beside_best = []
            each.pairs = 0

    def _make_void(self, number: int) -> None:
        self._void.add(number)
        self._tries.pop(number, None)
        self._earlier = [each for each in self._earlier if each.number != number]
        if number == self.best:
            self._change_best(self._earlier.pop())

    def _add_score(self, score: Score) -> None:
        self._runs += 1
        self.seed = max(self.seed, score.seed + 1)
        if score.parent in self._void:
            self._void.add(score.number)
        if score.number in self._void:
            return
        if score.beside in self._void:
            score = score.without_reference()
        self.failures.record(score)
        if score.beside is not None:
            self._add_pair(score)
            return
        if not score.paired and score.number == 0:
            self._start_runs += 1
            if score.value is not None:
                self._start.values.append(score.value)
        if score.value is not None:
            self._latest = log_gain(math.copysign(1, score.value), score.value)
            if score.number == self.best:
                if self._best.speeds:
                    self._between_runs.append(abs(self._latest - self._best.speeds[-1]))
                self._best.speeds.append(self._latest)

    def _add_pair(self, score: Score) -> None:
        if score.parent is not None:
            self._tries[score.number] = Timed(score.number)
            if len(self._tries) > TRIES_HELD:
                del self._tries[
                    min(self._tries, key=lambda number: self._belief(self._tries[number]).promise)
                ]
        tried = self._tries.get(score.number)
        if tried is None:
            return
        if score.value is None and not score.spoiled:
            del self._tries[score.number]
            return
        against_best = score.beside == self.best
        tried.pairs += against_best
        if score.value is None or score.gap is None:
            return
        tried.values.append(score.value)
        tried.speeds.append(self._latest + score.gap)
        if against_best:
            if tried.beside_best:
                best, own = tried.beside_best[-1]
                self._between_gaps.append(abs(score.gap - (own - best)) / math.sqrt(2))
            tried.beside_best.append((self._latest, tried.speeds[-1]))

    def _noise_in_a_gap(self, summarise: Callable[[Sequence[float]], float]) -> float:
        measures = [self._between_runs or [0.0]]
        if len(self._between_gaps) >= 3:
            measures.append(self._between_gaps)
        return min(map(summarise, measures))

    def _scatter(self) -> float:
        return self._noise_in_a_gap(_among_like_runs)

    def _belief(self, tried: Timed) -> Belief:
        """That it beats the best by `min_gain`. One that was timed beside another is judged through that."""
        best = self._best.value
        bar = log_gain(best, best + self.min_gain)
        scatter = max(self._scatter(), FINEST)
        if not tried.beside_best:
            gap = log_gain(best, tried.value) if tried.values else 0.0
            return believe([(0.0, gap)], [], scatter if tried.values else 1.0, bar)
        return believe(tried.beside_best, list(self._best.speeds), scatter, bar)

    def _pairs_reserved(self) -> int:
        if self.noise == 0:
            return FEWEST_PAIRS
        # The longer the search has run, the more of its runs the confirmation deserves.
        least = min(FEWEST_PAIRS + self._runs // 10, LEAST_WANTED)
        return int(max(least, min(self._pairs_needed(), FEWEST_PAIRS + self._runs / 2, MOST_RESERVED)))

    def _pairs_wanted(self) -> float:
        if self._best is self._start:
            return 0
        if self.noise == 0:
            return FEWEST_PAIRS
        return min(max(2 * self._pairs_needed(), LEAST_WANTED), MOST_WANTED)

    def _pairs_needed(self) -> float:
        """To establish a gain of the size that the search saw, or a usual one."""
        gain = USUAL_GAIN
        if self._best is not self._start:
            gain = max(log_gain(self._start.value, self._best.value), FINEST)
        return (ERRORS_IN_A_GAIN * self._noise_in_a_gap(statistics.fmean) / gain) ** 2


def _among_like_runs(differences: Sequence[float]) -> float:
    """Their median, if up to half came from a change of speed. Rounded timings often agree, so the rest count too."""
    # Under normal noise, the median is 1.75 times this.
    low = sorted(differences)[int(0.3 * len(differences))]
    return max(min(1.75 * low, statistics.median(differences)), statistics.fmean(differences) / 8)


def _worth_a_pair(runs: float, tries: float) -> float:
    """Where proposals take long, the budget has many runs for each try, and a doubt is cheap to settle."""
    if math.isinf(runs):
        return WORTH_A_CHEAP_PAIR
    return max(WORTH_A_DEAR_PAIR * DEAR / max(runs / tries, DEAR), WORTH_A_CHEAP_PAIR)

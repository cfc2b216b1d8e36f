"""The keep rule: a lead that moves on a hint, and a best that moves on evidence.

1. Noise first. The start is scored on three seeds; those of `assay doctor` count, if nothing has changed
   since. Every later repeat updates the noise, and old ones fade.
2. One run a try, on the lead's seed. A try that scores higher takes the lead. A lead's own score was picked
   for being high, so the bar falls a little with each try that misses it, by one standard deviation at most.
3. A check scores lead and best on a fresh seed. It comes after 20 tries without a new lead, after 40 without
   a check, at the end, and at once for a striking first gain. With runs to spare, every promising lead gets
   one.
4. A keep needs a mean gap of `min_gain` and one of two t-tests: by the pooled noise, or by the lead's own
   gaps at half the level. A lead that fails a run, or is behind after a check, falls back to the best.

`evidence` has the tests' levels, which are nominal.

No noise seen. A higher score is a keep at once. It is repeated first if the edit touches random code, or,
until eight repeats have agreed, if it gains only the smallest step seen, as a rounded score can by chance. A
keep that stands on one run is repeated at the end, after 20 idle tries, or when it is the eighth in a row. If
the repeat differs, the keep is taken back and checked like any lead.

Items and returns. A try must beat the lead by one standard error over items. A keep must also beat the best
on a paired bootstrap (1%; 10% at the end), and beat the start by more than the tries explain (2.5%; 30% at
the end). The bootstrap's standard error is worked out exactly, with no random draws; returns are resampled in
blocks.
"""

import math
from collections.abc import Callable

from assay.loop.rule.budget import (
    FEWEST_PAIRS,
    START_RUNS,
    pairs_to_confirm,
    pairs_to_reserve,
    runs_to_settle,
)
from assay.loop.rule.evidence import Gaps, holds_over_items, holds_over_seeds
from assay.loop.rule.facts import (
    Fact,
    Finish,
    Flight,
    Left,
    Measure,
    Move,
    Nominee,
    Propose,
    Score,
    Trial,
    Void,
    Work,
    difference,
)
from assay.loop.rule.failures import Failures
from assay.loop.rule.gain import Gain, Pairs, confirm
from assay.loop.rule.standing import SearchState
from assay.loop.rule.trials import LEAST_RUNS, Outlook, try_out

STUCK = 20  # tries that miss the lead before the search moves to a fresh seed
OVERDUE = 40  # tries that a lead and its heirs may go unchecked
STRIKING, PROMISING = 5.0, 1.0  # the z of a lead that is checked at once: always, and with runs to spare
EARLY_CHECKS, LAST_CHECKS = 3, 8  # the most pairs for one lead: with runs to spare, and at the end
QUIET_REPEATS = 8  # agreeing repeats after which even a gain of one step is taken on trust
ON_TRUST = 8  # keeps in a row that may stand on one run each
GROUNDED = Flight()


class Search:
    """Decides what to do next. Its state comes from `record` alone, so replaying the facts rebuilds it."""

    def __init__(
        self,
        min_gain: float = 0.0,
        *,
        crowded: bool = False,
        nominate: Callable[[], Nominee | None] | None = None,
    ) -> None:
        """`crowded`: runs are or were made side by side. `nominate` names the best's rival, in place of the lead.

        With either, a try's first score is too doubtful for evidence, and where there is noise only a trial keeps.
        """
        self.min_gain = min_gain
        self._nominate = nominate
        self.by_trial = crowded or bool(nominate)
        self._now = SearchState()
        self.failures = Failures()

    @property
    def best(self) -> int:
        return self._now.best.number

    @property
    def lead(self) -> int:
        return self._now.lead.number

    @property
    def noise(self) -> float | None:
        """The standard deviation of one score: 0 while all repeats agree, None before there is a repeat."""
        return self._now.noise.sd if self._now.noise.repeats else None

    @property
    def seed(self) -> int:
        """For a try's first run."""
        return self._now.lead.seed

    def fresh_seed(self, flight: Flight) -> int:
        return max(self._now.fresh_seed, flight.fresh_seed)

    def reserve(self) -> int:
        """The runs needed, from now, to settle the lead and confirm the best."""
        now = self._now
        return self._to_settle() + 2 * pairs_to_reserve(now.runs, noisy=self.noise != 0)

    def record(self, fact: Fact) -> None:
        if isinstance(fact, Score):
            self._now.score(fact)
            self.failures.record(fact)
        elif isinstance(fact, Move):
            self._now.move(fact)
        elif isinstance(fact, Void):
            self._now.void(fact.number)
        else:
            self._now.trial(fact)

    def next(self, left: Left, flight: Flight = GROUNDED) -> Work | Move | Trial | Finish | None:
        """None: wait for work in flight. `left` is the budget before that work."""
        now = self._now
        left = Left(left.runs - flight.runs, left.tries - flight.tries, left.idle, left.rivals)
        fresh = self.fresh_seed(flight)
        noisy = self.noise != 0
        room = left.runs - 2 * pairs_to_reserve(now.runs + flight.runs, noisy=noisy)
        ending = left.tries < 1 or room < self._to_settle() + 1
        spare = room - self._to_settle() >= left.tries + 2 and not left.rivals
        owed = ending or left.idle  # repeats that were put off

        action: Work | Move | Trial | None = None
        starting = flight.measuring.count(0)
        if now.start.scored + starting < START_RUNS and now.start.failures < START_RUNS and left.runs >= 1:
            return Measure(0, fresh)
        if starting and now.start.scored < START_RUNS:
            ending |= not now.start.scored  # else tries can be made while the noise is measured
        elif not now.start.scored:
            return Finish(0)
        elif move := self._forced_move(flight, room, ending):
            return move
        elif now.earlier and (step := self.failures.judge(self.best, now.earlier[-1].number, flight, room)):
            return step
        elif self.by_trial and now.noise.seen and not now.best.fallback:
            # Rather than that the last trial be left out, the confirmation gives up all but its fewest pairs.
            lacking = LEAST_RUNS - 2 * (len(now.pairs) + flight.pairs) if ending and not now.lost else 0
            lent = max(room, min(lacking, left.runs - 2 * FEWEST_PAIRS))
            outlook = Outlook(flight, fresh, lent, room - self._to_settle(), ending, spare, left.idle)
            action = try_out(now, self._nominee(), self.min_gain, outlook)
            action = action or (
                self._check_best(flight, fresh, room, ending, owed) if now.lead is now.best else None
            )
        elif now.lead is now.best or (self.by_trial and now.noise.seen):
            action = self._check_best(flight, fresh, room, ending, owed)
        elif now.noise.seen:
            action = self._settle_noisy(room, ending, spare, left.idle)
        else:
            action = self._settle_quiet(flight, fresh, room, ending)

        if action or not ending:
            return action or Propose(self.lead, self.seed)
        if flight.runs:
            return None
        return Finish(0 if now.best is now.start else pairs_to_confirm(left.runs, noisy=noisy))

    def confirm(self, pairs: Pairs, *, times_confirmed: int, tries: int = 0, steps: int = 0) -> Gain:
        """The gain of the best over the start. Give `tries` and the best's `steps` if it saw only some."""
        now = self._now
        noise = self.noise
        if noise == 0:  # agreeing pairs are not exact unless they agree with the search too
            runs = [run for pair in pairs for run in zip(pair, (now.start, now.best), strict=True)]
            noise = max((abs(difference(s.value, v.mean)) for s, v in runs if s.value is not None), default=0)
        tries = max(tries, now.tries)
        steps = max(steps, now.best.steps)
        loss = self._loss_seen(pairs)
        return confirm(
            pairs, times_confirmed=times_confirmed, tries=tries, noise=noise, steps=steps, loss=loss
        )

    def _loss_seen(self, pairs: Pairs) -> float:
        """The best's worst gap in the search, if that run fell far below all of the start's."""
        start = self._now.start
        best = self._now.best
        values = [before.value for before, _ in pairs if before.value is not None]
        values += [start.lowest, start.mean]
        spread = max(max(values) - min(values), self._now.noise.sd)
        if best.lowest < min(values) - spread:
            return best.lowest - start.mean
        return math.inf

    def _to_settle(self) -> int:
        now = self._now
        if not now.noise.seen:
            return 2 if now.lead.suspect and now.lead is not now.best else 1
        if self.by_trial:
            return max(LEAST_RUNS, runs_to_settle(now.runs, now.dry))
        return 0 if now.lead is now.best else runs_to_settle(now.runs, now.dry)

    def _nominee(self) -> Nominee | None:
        lead = self._now.lead
        best = self._now.best
        if self._nominate:
            return self._nominate()
        if lead is best:
            return None
        return Nominee(lead.number, lead.steps, lead.mean - best.mean)

    def _forced_move(self, flight: Flight, room: float, ending: bool) -> Move | None:
        now = self._now
        if self._nominate and now.noise.seen:
            if now.lead is not now.best:
                return self._drop("noise is seen, so the population nominates")
        elif now.challenger and not self._awaits_repeat(flight, room, ending):
            return Move(now.challenger.number, self.best, "outscored the lead, allowing for luck")
        if now.best.fallback and (now.best.varies or now.best.failures):
            return Move(self.lead, now.best.fallback.number, f"try {self.best} did not repeat its score")
        if now.lead is not now.best and now.lead.failures:
            return self._drop("failed on a repeat")
        if now.lead is not now.best and self.lead in now.lost:
            return self._drop("not clear of the noise")
        return None

    def _awaits_repeat(self, flight: Flight, room: float, ending: bool) -> bool:
        """Whether the lead is about to be kept. Replaced now, it might never stay long enough to be."""
        now = self._now
        if not self.by_trial or now.noise.seen or now.lead is now.best or now.lead.failures:
            return False
        return self.lead in flight.measuring or isinstance(self._settle_quiet(flight, 0, room, ending), Move)

    def _check_best(
        self, flight: Flight, fresh: int, room: float, ending: bool, owed: bool
    ) -> Measure | None:
        """Back a keep that stands on one run, or leave a seed on which the best may have been lucky."""
        now = self._now
        stuck = now.idle >= STUCK
        if not now.best.scores:  # an old keep is the best again, and its runs are forgotten
            due = True
        elif now.best.fallback:
            due = owed or stuck or now.noise.seen or now.best.on_trust >= ON_TRUST
        else:
            due = stuck and now.noise.seen and not ending and not now.on_trial
        if due and room >= 1 and self.best not in flight.measuring:
            return Measure(self.best, fresh)
        return None

    def _settle_quiet(self, flight: Flight, fresh: int, room: float, ending: bool) -> Measure | Move | None:
        """With no noise seen, a higher score is a keep, unless there is a reason to repeat it first."""
        now = self._now
        last = ending and not flight.runs
        gain = difference(now.lead.latest, now.best.latest)
        if gain <= 0 or gain < self.min_gain or not holds_over_items(now, now.lead, last=last):
            return self._drop("gained too little") if last or gain <= 0 else None
        # A rounded score that repeats well may still flip by one step.
        one_step = gain < 1.5 * now.noise.step and now.noise.repeats < QUIET_REPEATS
        needed = 3 if now.lead.suspect else 2 if one_step else 1
        if now.lead.runs >= needed:
            return self._keep("better, and no noise seen")
        if room >= 1 and now.lead.runs + flight.measuring.count(self.lead) < needed:
            return Measure(self.lead, fresh)
        return None if flight.runs else self._drop("no runs left to check it")

    def _settle_noisy(self, room: float, ending: bool, spare: bool, idle: bool) -> Measure | Move | None:
        now = self._now
        if now.lead.seed not in now.best.scores and room >= 1:
            return Measure(self.best, now.lead.seed)
        gaps = Gaps.between(now.best, now.lead, now.noise)
        last = ending and (room < 2 or now.lead.runs > LAST_CHECKS)
        holds = gaps.mean >= self.min_gain and holds_over_seeds(now, gaps, last=last, spare=spare)
        if holds and holds_over_items(now, now.lead, last=last):
            return self._keep("clear of the noise")
        if last or (len(gaps.pairs) > 1 and gaps.mean <= 0):
            return self._drop("not clear of the noise")
        if now.lead.runs > 1:
            due = spare and 0 < now.checks < EARLY_CHECKS
        elif spare:
            due = gaps.z > PROMISING
        else:  # a first keep that only lacks a better measure of the noise, or a doubt about the lead
            due = gaps.z > STRIKING and (now.best is now.start or now.lead.suspect)
        due = due or ending or now.idle >= STUCK or now.unchecked > OVERDUE
        due = due or (idle and now.lead.runs <= EARLY_CHECKS)
        return Measure(self.lead, now.fresh_seed) if due and room >= 2 else None

    def _keep(self, why: str) -> Move:
        return Move(self.lead, self.lead, why)

    def _drop(self, why: str) -> Move:
        return Move(self.best, self.best, why)

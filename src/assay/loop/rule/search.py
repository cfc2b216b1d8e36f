"""The keep rule: a lead that moves on a hint, and a best that moves on evidence."""

from assay.loop.rule.budget import START_RUNS, pairs_to_confirm, pairs_to_reserve, runs_to_settle
from assay.loop.rule.evidence import Gaps, holds_over_items, holds_over_seeds
from assay.loop.rule.facts import Finish, Left, Measure, Move, Propose, Score, difference
from assay.loop.rule.gain import Gain, Pairs, confirm
from assay.loop.rule.standing import Standing

STUCK = 20  # tries that miss the lead before the search moves to a fresh seed
OVERDUE = 40  # tries that a lead and its heirs may go unchecked
STRIKING, PROMISING = 5.0, 1.0  # the z of a lead that is checked at once: always, and with runs to spare
EARLY_CHECKS, LAST_CHECKS = 3, 8  # the most pairs for one lead: with runs to spare, and at the end
QUIET_REPEATS = 8  # agreeing repeats after which even a gain of one step is taken on trust
ON_TRUST = 8  # keeps in a row that may stand on one run each


class Search:
    """Decides what to do next. Its state comes from `record` alone, so replaying the facts rebuilds it."""

    def __init__(self, min_gain: float = 0.0) -> None:
        self.min_gain = min_gain
        self._now = Standing()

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

    def score_of(self, number: int) -> float:
        """The mean score of the start, the lead or the best; NaN while it has none."""
        if version := self._now.find(number):
            return version.mean
        raise KeyError(f"the search no longer holds try {number}")

    def reserve(self) -> int:
        """The runs needed, from now, to settle the lead and confirm the best."""
        now = self._now
        return self._to_settle() + 2 * pairs_to_reserve(now.runs, noisy=self.noise != 0)

    def record(self, fact: Score | Move) -> None:
        if isinstance(fact, Move):
            self._now.move(fact)
        else:
            self._now.score(fact)

    def next(self, left: Left) -> Propose | Measure | Move | Finish:
        now = self._now
        if now.start.scored < START_RUNS and now.start.failures < START_RUNS and left.runs >= 1:
            return Measure(0, now.fresh_seed)
        if not now.start.scored:
            return Finish(0)
        if move := self._forced_move():
            return move

        noisy = self.noise != 0
        room = left.runs - 2 * pairs_to_reserve(now.runs, noisy=noisy)
        ending = left.tries < 1 or room < self._to_settle() + 1
        action: Measure | Move | None
        if now.lead is now.best:
            action = self._check_best(room, ending)
        elif now.noise.seen:
            action = self._settle_noisy(left, room, ending)
        else:
            action = self._settle_quiet(room, ending)
        if action:
            return action
        if not ending:
            return Propose(self.lead, now.lead.seed)
        return Finish(0 if now.best is now.start else pairs_to_confirm(left.runs, noisy=noisy))

    def confirm(self, pairs: Pairs, *, times_confirmed: int, tries: int = 0) -> Gain:
        """The gain of the best over the start. Give `tries` if more were made on this data than it saw."""
        now, noise = self._now, self.noise
        if noise == 0:  # agreeing pairs are not exact unless they agree with the search too
            runs = [run for pair in pairs for run in zip(pair, (now.start, now.best), strict=True)]
            noise = max((abs(difference(s.value, v.mean)) for s, v in runs if s.value is not None), default=0)
        tries = max(tries, now.tries)
        return confirm(pairs, times_confirmed=times_confirmed, tries=tries, noise=noise, steps=now.best.steps)

    def _to_settle(self) -> int:
        now = self._now
        if not now.noise.seen:
            return 2 if now.lead.suspect and now.lead is not now.best else 1
        return 0 if now.lead is now.best else runs_to_settle(now.runs, now.dry)

    def _forced_move(self) -> Move | None:
        now = self._now
        if now.challenger:
            return Move(now.challenger.number, self.best, "outscored the lead, allowing for luck")
        if now.best.fallback and (now.best.varies or now.best.failures):
            return Move(self.lead, now.best.fallback.number, f"try {self.best} did not repeat its score")
        if now.lead is not now.best and now.lead.failures:
            return self._drop("failed on a repeat")
        return None

    def _check_best(self, room: float, ending: bool) -> Measure | None:
        """Back a keep that stands on one run, or leave a seed on which the best may have been lucky."""
        now = self._now
        stuck = now.idle >= STUCK
        if now.best.fallback:
            due = ending or stuck or now.noise.seen or now.best.on_trust >= ON_TRUST
        else:
            due = stuck and now.noise.seen and not ending
        return Measure(self.best, now.fresh_seed) if due and room >= 1 else None

    def _settle_quiet(self, room: float, ending: bool) -> Measure | Move | None:
        """With no noise seen, a higher score is a keep, unless there is a reason to repeat it first."""
        now = self._now
        gain = difference(now.lead.latest, now.best.latest)
        if gain <= 0 or gain < self.min_gain or not holds_over_items(now, last=ending):
            return self._drop("gained too little") if ending or gain <= 0 else None
        # A rounded score that repeats well may still flip by one step.
        one_step = gain < 1.5 * now.noise.step and now.noise.repeats < QUIET_REPEATS
        if now.lead.runs >= (3 if now.lead.suspect else 2 if one_step else 1):
            return self._keep("better, and no noise seen")
        return Measure(self.lead, now.fresh_seed) if room >= 1 else self._drop("no runs left to check it")

    def _settle_noisy(self, left: Left, room: float, ending: bool) -> Measure | Move | None:
        now = self._now
        if now.lead.seed not in now.best.scores and room >= 1:
            return Measure(self.best, now.lead.seed)
        gaps = Gaps.between(now.best, now.lead, now.noise)
        last = ending and (room < 2 or now.lead.runs > LAST_CHECKS)
        spare = room - self._to_settle() >= left.tries + 2
        holds = gaps.mean >= self.min_gain and holds_over_seeds(now, gaps, last=last, spare=spare)
        if holds and holds_over_items(now, last=last):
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
        return Measure(self.lead, now.fresh_seed) if due and room >= 2 else None

    def _keep(self, why: str) -> Move:
        return Move(self.lead, self.lead, why)

    def _drop(self, why: str) -> Move:
        return Move(self.best, self.best, why)

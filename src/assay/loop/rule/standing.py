"""Where a search stands: all that the recorded facts add up to."""

import itertools

from assay.loop.rule.facts import Move, Score, Trial, difference
from assay.loop.rule.noise import Noise
from assay.loop.rule.version import Version
from assay.stats import paired_bootstrap

TRIES_HELD = 16
BESTS_HELD = 8  # of the earlier bests, those whose runs are remembered
EASING = 0.06  # how far the bar falls with each try that misses it, as a share of the lead's possible luck
ITEM_BAR = 1.0  # the standard errors over items by which a try must beat the lead


class SearchState:
    def __init__(self) -> None:
        self.start = self.best = self.lead = Version(0)
        self.earlier: list[Version] = []  # the bests before this one that still stand, the start first
        self.challenger: Version | None = None  # a try that cleared the bar, and does not lead yet
        self.on_trial: Version | None = None
        self.pairs: dict[int, dict[int, float | None]] = {}  # the trial's scores, by seed and try
        self.lost: set[int] = set()  # those that lost a trial since the last try
        self.noise = Noise()
        self.fresh_seed = 0
        self.runs = self.tries = 0
        self.checks = 0  # repeats of the lead since the last try
        self._led_at = self._checked_at = self._kept_at = self._trial_at = 0  # counted in tries
        self._recent: dict[int, Version] = {}
        self._void: set[int] = set()

    @property
    def idle(self) -> int:
        """Tries since the lead changed or was scored again."""
        return self.tries - self._led_at

    @property
    def unchecked(self) -> int:
        """Tries since the lead was the best or was scored again."""
        return self.tries - self._checked_at

    @property
    def dry(self) -> int:
        """Tries since the last keep."""
        return self.tries - self._kept_at

    @property
    def since_trial(self) -> int:
        """Tries since the last trial began."""
        return self.tries - self._trial_at

    def find(self, number: int | None) -> Version | None:
        for version in (self.lead, self.best, self.start, self.challenger, self.on_trial, *self.earlier[-1:]):
            if version and version.number == number:
                return version
        earlier = self.best.fallback
        while earlier and earlier.number != number:
            earlier = earlier.fallback
        return earlier or (None if number is None else self._recent.get(number))

    def trial(self, trial: Trial) -> None:
        self.on_trial = None
        self.pairs = {}
        if trial.state == "open":
            self.on_trial = self.find(trial.number) or Version(trial.number, trial.steps)
            self._trial_at = self.tries
        elif trial.state == "lost":
            self.lost.add(trial.number)

    def move(self, move: Move) -> None:
        lead = self.find(move.lead)
        best = self.find(move.best)
        if not lead or not best:
            raise ValueError(f"{move} names a try that the search does not hold")
        if best in self.earlier[-1:]:  # the keep is taken back
            self.best.fallback = None
            if lead is best:  # nor does what was made from it take the lead
                self.challenger = None
            self.earlier.pop()
        elif best is not self.best:
            self._keep(best)
        if best is not self.best:
            self.on_trial = None
            self.pairs = {}
        if lead is best:
            self._checked_at = self.tries
        if lead is not self.lead:
            self._led_at = self.tries
            self.checks = 0
        self.lead = lead
        self.best = best
        if self.challenger is lead:
            self.challenger = None

    def _keep(self, best: Version) -> None:
        self._kept_at = self.tries
        if best.runs == 1 and not self.noise.seen:
            best.fallback = self.best
        self.earlier.append(self.best)
        if len(self.earlier) > BESTS_HELD + 1:
            self.earlier[-BESTS_HELD - 1].scores.clear()

    def void(self, number: int) -> None:
        self._void.add(number)
        self._recent.pop(number, None)
        if self.challenger and self.challenger.number == number:
            self.challenger = None
        if self.on_trial and number in (self.on_trial.number, self.best.number):
            self.on_trial = None
            self.pairs = {}
        self.earlier = [version for version in self.earlier if version.number != number]
        for before, version in itertools.pairwise([*self.earlier, self.best]):
            if version.fallback:
                version.fallback = before
        if number in (self.lead.number, self.best.number):
            if self.best.number == number:
                self.best = self.earlier.pop()
            self.lead = self.best
            self._led_at = self._checked_at = self.tries
            self.checks = 0

    def score(self, score: Score) -> None:
        self.runs += 1
        self.fresh_seed = max(self.fresh_seed, score.seed + 1)
        if score.parent in self._void:
            self._void.add(score.number)
        if score.number in self._void:
            self.tries += score.parent is not None
            return
        if score.paired and self.on_trial:
            self.pairs.setdefault(score.seed, {})[score.number] = score.value
        if score.parent is not None:
            self._add_try(score)
        elif version := self.find(score.number):
            self._add_repeat(version, score)

    def _add_try(self, score: Score) -> None:
        parent = self.find(score.parent) or self.lead
        suspect = score.adds_randomness or (parent.suspect and parent is not self.best)
        # Noise that the best does not share was brought by an edit, and so it may be again.
        suspect |= self.noise.seen and self.best.scored > 2 and not self.best.varies
        steps = max(parent.steps + 1, score.steps)
        version = self._recent[score.number] = Version(score.number, steps, suspect)
        if len(self._recent) > TRIES_HELD:
            del self._recent[next(iter(self._recent))]
        version.add(score)
        outdone = self.challenger and self.challenger.latest >= version.latest
        if score.value is not None and self._clears_bar(score, score.value) and not outdone:
            self.challenger = version
        self.tries += 1
        self.lost.clear()
        self.checks = 0

    def _clears_bar(self, score: Score, value: float) -> bool:
        lead = self.lead
        if not lead.scored:
            return True
        rival = lead.scores.get(score.seed) or lead.scores.get(lead.seed)
        gap = difference(value, lead.latest if not rival or rival.value is None else rival.value)
        self.noise.add_edit(gap)
        if gap > 0 and score.sample and rival and rival.sample:
            return gap > ITEM_BAR * paired_bootstrap([(rival.sample, score.sample)]).error
        if gap >= 0 or lead.runs > 1 or score.sample:
            return gap > 0
        # The lead was picked for its score, and the longer that stands, the more of it is likely to be luck.
        return -gap < min(EASING * self.idle, 1) * self.noise.luck

    def _add_repeat(self, version: Version, score: Score) -> None:
        if score.value is not None and version.scored and score.seed not in version.scores:
            gap = difference(score.value, version.mean)
            if gap and version is not self.start and not self.noise.seen:
                version.suspect = self.lead.suspect = True
            version.varies |= gap != 0
            if version.varies or not self.noise.seen:  # a quiet version says nothing of a noisy one
                self.noise.add_repeat(gap, version.scored)
            if not version.varies and not version.failures:
                version.fallback = None
        version.add(score)
        if version is self.lead:
            self._led_at = self._checked_at = self.tries
            self.checks += 1

"""Whether the lead is better than the best: over seeds, and over items."""

import math
from dataclasses import dataclass

from assay.loop.rule.gain import over_seeds
from assay.loop.rule.noise import Noise
from assay.loop.rule.standing import SearchState
from assay.loop.rule.version import Version
from assay.stats import Estimate, chance_per_path, paired_bootstrap, t_hurdle


@dataclass(frozen=True)
class Chances:
    """The one-sided levels of the tests. They are nominal: the lead's first score was picked for being high."""

    unchecked: float
    checked: float
    last: float  # at the end, when to wait for more evidence is to lose the lead


STRICT = Chances(unchecked=0.002, checked=0.005, last=0.04)
MILD = Chances(unchecked=0.005, checked=0.03, last=0.1)
ITEMS_OVER_BEST, ITEMS_OVER_BEST_LAST = 0.01, 0.1
ITEMS_OVER_START, ITEMS_OVER_START_LAST = 0.025, 0.3  # shared among all paths that the search could take


@dataclass(frozen=True)
class Gaps:
    """The lead less the best, on the seeds that both were scored on."""

    pairs: list[tuple[float, float]]
    mean: float
    z: float  # in standard errors, by the pooled noise

    @classmethod
    def between(cls, best: Version, lead: Version, noise: Noise) -> "Gaps":
        shared = [
            (best.scores[seed].value, s.value) for seed, s in lead.scores.items() if seed in best.scores
        ]
        return cls.of(shared, noise)

    @classmethod
    def of(cls, shared: list[tuple[float | None, float | None]], noise: Noise) -> "Gaps":
        pairs = [(old, new) for old, new in shared if old is not None and new is not None]
        mean = sum(new - old for old, new in pairs) / max(len(pairs), 1)
        return cls(pairs, mean, mean / noise.sd * math.sqrt(len(pairs) / 2))


def holds_over_seeds(standing: SearchState, gaps: Gaps, *, last: bool, spare: bool) -> bool:
    """Two t-tests, of which one must pass: by the noise of all recent repeats, and by these gaps alone.

    The first needs few runs. The second sees how much of the noise a shared seed cancels.
    """
    noise = standing.noise
    suspect = standing.lead.suspect
    first = standing.best is standing.start  # so far, it may be that no edit helps at all
    chances = STRICT if first or spare else MILD
    looks = 1 + standing.dry // 100  # a long plateau gives luck many chances
    if len(gaps.pairs) < 2:
        chance = chances.last if last and not first else chances.unchecked / looks
        return not suspect and gaps.z > t_hurdle(noise.df, chance)
    chance = chances.last if last else chances.checked / looks
    own = over_seeds(gaps.pairs, noise.sd)
    noisier = suspect and own.error * math.sqrt(len(gaps.pairs) / 2) > 1.5 * noise.sd
    return (gaps.z > t_hurdle(noise.df, chance) and not noisier) or own.value > own.margin(chance / 2)


def holds_over_items(standing: SearchState, lead: Version, *, last: bool) -> bool:
    """Whether a lead beats the best on resampled items, and the start by more than the tries explain."""
    step = _over_items(standing.best, lead)
    if not step or step.value <= step.margin(ITEMS_OVER_BEST_LAST if last else ITEMS_OVER_BEST):
        return not step
    whole = _over_items(standing.start, lead) or step
    return whole.value > whole.margin(
        chance_per_path(ITEMS_OVER_START_LAST if last else ITEMS_OVER_START, standing.tries, lead.steps)
    )


def _over_items(before: Version, after: Version) -> Estimate | None:
    pairs = list(zip(before.samples(), after.samples(), strict=False))
    estimate = paired_bootstrap(pairs) if pairs else None
    return estimate if estimate and estimate.df else None

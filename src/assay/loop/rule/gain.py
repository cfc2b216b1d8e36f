"""The claim: how much better the best is than the start, from runs that played no part in choosing it.

- The interval is Student's t on the gaps, taken at 97% and called 95%, because real gaps are skewed. A long
  tail widens it on that side, to Gaffke's limit with one more gap as extreme as any seen. A run in the search
  in which the best fell far below the start counts as seen.
- If no repeat in the search or confirmation ever differed, the interval has no width. Its basis is `exact`
  after 29 pairs without a failure, and `agreed` after fewer.
- A timing's gain is its usual ratio. It is not established if the best is slower in total, or has runs over
  twice as slow as the start's slowest that could outweigh the rest.
- Confirmation k > 1 gets 1 / (2k(k - 1)) of the first one's error rate: 1.5 times it for all together. One
  that leaves the answer open is continued by the next `assay run` that has budget, and for a timing at once;
  all its pairs are judged together.
- With items or returns, `discounted` is a lower limit that allows for all tries and for the number of them
  that the best is built from. The gain is `established` only if that limit is above zero too.

A timing's interval holds the ratios that pass two tests, each at half the error rate: the trimmed mean of the
pairs' log ratios, and a comparison of each run with runs that are alike and near in time.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from assay.loop.rule.cheap import THOROUGH_PAIRS
from assay.loop.rule.facts import Score, difference, log_gain
from assay.stats import (
    Estimate,
    Interval,
    chance_per_look,
    chance_per_path,
    grain,
    lowest_mean,
    mean_of,
    paired_bootstrap,
    paired_gap,
    unseen_rate,
)

CHANCE = 0.025  # of overshooting on either side of a 95% interval
SKEW_ALLOWANCE = 0.6  # gaps between real runs are skewed: a plain t interval misses 7% of the time, not 5%
LARGEST_LOG = 50  # of a ratio; a limit beyond it is unknown
FAR_SLOWER = math.log(2)  # than the start's slowest run: more than a busy machine explains
Pairs = Sequence[tuple[Score, Score]]  # (start, best) on each fresh seed


@dataclass(frozen=True)
class Gain:
    estimate: float | None
    low: float | None
    high: float | None
    established: bool  # low is above 0, and nothing blocks the claim
    basis: Literal["seeds", "items", "agreed", "exact"]  # what the interval ranges over
    n: int  # the pairs in which both runs gave a score
    times_confirmed: int
    level: float
    discounted: float | None = None  # a lower limit over new items, allowing for all tries
    blocked: str | None = None  # why no gain is claimed, whatever the interval says
    uneven: bool = False  # it is blocked by a few wild pairs, which more pairs may outweigh
    percent: dict[str, float | None] | None = (
        None  # for a timing: `estimate`, `low` and `high`, of the start's
    )
    factor: float | None = None  # and how many times as fast
    failure_bound: float | None = None  # the share of runs in which a failure or a loss could hide
    start_failed: int = 0  # the pairs that are left out because the start gave no score


def confirm(
    pairs: Pairs,
    *,
    times_confirmed: int,
    tries: int,
    noise: float | None,
    steps: int = 1,
    loss: float = math.inf,
) -> Gain:
    """The gain on the data that the search used. Prefer `Search.confirm`, which knows `steps`.

    `times_confirmed` includes this confirmation, and `steps` counts the tries that the best is built from.
    `loss` is a gap that the best is known to be capable of, whether or not these pairs show it.
    """
    chance = chance_per_look(CHANCE, times_confirmed)
    # One pair cannot show that a scorer has no noise.
    gain = _gain_over_seeds(pairs, chance, noise if len(pairs) > 1 else None, loss)
    gain = replace(gain, times_confirmed=times_confirmed)
    items = _over_items(pairs)
    estimate = gain.estimate
    low = gain.low
    if items and estimate is not None and low is not None:
        by_luck = items.margin(chance_per_path(chance, tries, steps))
        discounted = estimate - math.hypot(by_luck, estimate - low)
        gain = replace(gain, discounted=discounted)
        if gain.basis != "seeds":
            gain = replace(gain, basis="items", low=discounted, high=estimate + items.margin(chance))
        elif discounted <= 0 < low and not gain.blocked:
            gain = replace(gain, blocked="this many tries could gain as much by fitting these items")
    return _judged(gain)


def confirm_timing(
    pairs: Pairs, *, times_confirmed: int, noise: float | None, chance: float = CHANCE
) -> Gain:
    """By the ratios of the runs, in a way that allows for a machine that changes its speed between any two."""
    chance = chance_per_look(chance, times_confirmed)
    gain = _gain_over_seeds(pairs, chance, noise if len(pairs) > 1 else None)
    gain = replace(gain, times_confirmed=times_confirmed)
    values = _values(pairs)
    if not values:
        return gain
    start = statistics.median(before for before, _ in values)
    speeds = [(log_gain(start, before), log_gain(start, after)) for before, after in values]
    gap = paired_gap(speeds, chance, _least_error(values, noise) / abs(start))
    if gain.basis != "seeds":
        gap = Interval(gap.value, gap.value, gap.value)
    logs = {"estimate": gap.value, "low": gap.low, "high": gap.high}
    shares = {name: _share_gained(start, log) for name, log in logs.items()}
    estimate, low, high = (None if share is None else share * abs(start) for share in shares.values())
    percent = {name: None if share is None else 100 * share for name, share in shares.items()}
    gain = replace(gain, estimate=estimate, low=low, high=high, percent=percent, factor=math.exp(gap.value))
    # The pairs that were left out may be inputs on which the best is much slower.
    doubt = _doubt_of_total(values, chance)
    if doubt and (low or 0) > 0 and not gain.blocked:
        gain = replace(gain, blocked=doubt, uneven=True)
    return _judged(gain)


def _doubt_of_total(values: Sequence[tuple[float, float]], chance: float) -> str | None:
    """Why a version that is faster as a rule may not be so on average."""
    gaps = [after - before for before, after in values]
    if sum(gaps) <= 0:
        return "it is better in most pairs of runs, and not in their total"
    slowest_start, slowest_best = map(min, zip(*values, strict=True))
    if log_gain(slowest_best, slowest_start) > FAR_SLOWER and lowest_mean(gaps, min(gaps), chance) <= 0:
        return "it is far slower in some runs, which may outweigh the rest"
    return None


def _share_gained(start: float, log: float) -> float | None:
    if abs(log) > LARGEST_LOG:
        return None
    return math.expm1(log) if start > 0 else -math.expm1(-log)


def compare(pairs: Pairs, *, noise: float | None = None, chance: float = CHANCE) -> Gain:
    """The gain on data seen once, such as the holdout. With samples, it ranges over items and seeds.

    One pair is enough with samples, or if the search saw no `noise`.
    """
    gain = _gain_over_seeds(pairs, chance, noise)
    items = _over_items(pairs)
    if items and gain.estimate is not None:
        seeds = over_seeds(_values(pairs), noise)
        # With one pair, the scatter of the items is all that shows of the seed.
        margin = (items.widened(seeds) if seeds.df else items).margin(chance)
        gain = replace(gain, basis="items", low=gain.estimate - margin, high=gain.estimate + margin)
    return _judged(gain)


def over_seeds(values: Sequence[tuple[float, float]], noise: float | None) -> Estimate:
    """The mean gap within the pairs, with its error."""
    gaps = mean_of([difference(after, before) for before, after in values])
    return replace(gaps, error=max(gaps.error, _least_error(values, noise)))


def _least_error(values: Sequence[tuple[float, float]], noise: float | None) -> float:
    """Gaps between rounded scores often agree by chance. So where the scorer is known to vary, the error is
    at least what one gap would give by being off by the scores' grain, or by the noise if that is less.
    """
    noise = max(noise or 0.0, _wobble(values))
    step = grain([value for pair in values for value in pair]) or noise
    return min(step, noise) / len(values)


def _values(pairs: Pairs) -> list[tuple[float, float]]:
    return [(a.value, b.value) for a, b in pairs if a.value is not None and b.value is not None]


def _wobble(values: Sequence[tuple[float, float]]) -> float:
    """The widest range of one version's scores."""
    return max(difference(max(side), min(side)) for side in zip(*values, strict=True))


def _gain_over_seeds(pairs: Pairs, chance: float, noise: float | None, loss: float = math.inf) -> Gain:
    values = _values(pairs)
    gain = Gain(None, None, None, False, "seeds", len(values), 1, 1 - 2 * chance, blocked=_failures(pairs))
    gain = replace(gain, start_failed=sum(start.value is None for start, _ in pairs))
    if not values:
        return gain
    if not gain.blocked:
        gain = replace(gain, failure_bound=unseen_rate(len(values)))
    gap = over_seeds(values, noise)
    if not noise and not _wobble(values) and (noise == 0 or len(values) > 1):
        gain = replace(gain, estimate=gap.value, low=gap.value, high=gap.value, basis="agreed")
        if len(pairs) == len(values) >= THOROUGH_PAIRS:
            return replace(gain, basis="exact")
        return gain

    # Student's interval is too short on the side of a long tail, of which a few wild gaps are all that shows.
    margin = gap.margin(SKEW_ALLOWANCE * chance)
    gaps = [difference(after, before) for before, after in values]
    low = min(gap.value - margin, lowest_mean(gaps, min(*gaps, loss), chance))
    high = max(gap.value + margin, -lowest_mean([-each for each in gaps], -max(gaps), chance))
    return replace(gain, estimate=gap.value, low=low, high=high)


def _failures(pairs: Pairs) -> str | None:
    """Those that block the claim. A seed on which the start fails says nothing against the best."""
    own = sum(best.value is None and start.value is not None for start, best in pairs)
    lost = sum(start.value is None for start, _ in pairs)
    if own:
        return f"it failed in {own} of {len(pairs)} pairs of runs, where the start did not"
    if 2 * lost > len(pairs):
        return f"the start failed in {lost} of {len(pairs)} pairs of runs"
    return None


def _over_items(pairs: Pairs) -> Estimate | None:
    scored = [(a.sample, b.sample) for a, b in pairs if a.value is not None and b.value is not None]
    samples = [(before, after) for before, after in scored if before and after]
    items = paired_bootstrap(samples) if samples else None
    return items if items and items.df else None


def _judged(gain: Gain) -> Gain:
    """Say whether the gain is established, and write an unbounded limit as unknown."""
    limits = (gain.low, gain.high, gain.discounted)
    low, high, discounted = (x if x is not None and math.isfinite(x) else None for x in limits)
    established = low is not None and low > 0 and not gain.blocked
    return replace(gain, low=low, high=high, discounted=discounted, established=established)

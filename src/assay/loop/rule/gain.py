"""The claim: how much better the best is than the start, from runs that played no part in choosing it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from assay.loop.rule.facts import Score, difference
from assay.stats import Estimate, chance_per_look, chance_per_path, mean_of, paired_bootstrap

CHANCE = 0.025  # of overshooting on either side of a 95% interval
Pairs = Sequence[tuple[Score, Score]]  # (start, best) on each fresh seed


@dataclass(frozen=True)
class Gain:
    estimate: float | None
    low: float | None
    high: float | None
    established: bool
    basis: Literal["seeds", "items", "exact"]  # what the interval ranges over
    n: int  # the pairs of runs that gave a score
    times_confirmed: int
    level: float
    discounted: float | None = None  # a lower limit over new items, allowing for all tries
    blocked: str | None = None  # why no gain is claimed, whatever the interval says


def confirm(pairs: Pairs, *, times_confirmed: int, tries: int, noise: float | None, steps: int = 1) -> Gain:
    """The gain on the data that the search used. `Search.confirm` fills in all but `times_confirmed`.

    `times_confirmed` includes this confirmation, and `steps` counts the tries that the best is built from.
    """
    chance = chance_per_look(CHANCE, times_confirmed)
    gain, seeds, items = _measure(pairs, chance, noise)
    gain = replace(gain, times_confirmed=times_confirmed)
    if seeds is None or items is None:
        return _judged(gain)
    share = chance_per_path(chance, max(tries, steps), steps)
    discounted = seeds.value - math.hypot(items.margin(share), seeds.margin(chance) if seeds.error else 0)
    gain = replace(gain, discounted=discounted)
    if gain.basis == "exact":
        gain = replace(gain, basis="items", low=discounted, high=seeds.value + items.margin(chance))
    elif discounted <= 0 and gain.low is not None and gain.low > 0 and not gain.blocked:
        gain = replace(gain, blocked="the tries could have gained this much by fitting these items")
    return _judged(gain)


def compare(pairs: Pairs, *, noise: float | None = None) -> Gain:
    """The gain on data seen once, such as the holdout. With samples, it ranges over items and seeds."""
    gain, seeds, items = _measure(pairs, CHANCE, noise)
    if seeds is not None and items is not None:
        # With one pair, the scatter of the items is all that shows of the seed.
        margin = items.widened(seeds).margin(CHANCE)
        gain = replace(gain, basis="items", low=seeds.value - margin, high=seeds.value + margin)
    return _judged(gain)


def _measure(
    pairs: Pairs, chance: float, noise: float | None
) -> tuple[Gain, Estimate | None, Estimate | None]:
    """The gain over seeds alone, with its estimates over seeds and over items where there are any."""
    values = [(a.value, b.value) for a, b in pairs if a.value is not None and b.value is not None]
    failed = sum(score.value is None for pair in pairs for score in pair)
    blocked = f"{failed} of the {2 * len(pairs)} runs failed" if failed else None
    gain = Gain(None, None, None, False, "seeds", len(values), 1, 1 - 2 * chance, blocked=blocked)
    if not values:
        return gain, None, None
    gaps = [difference(best, start) for start, best in values]
    seeds = mean_of(gaps)
    wobble = max(abs(difference(v, side[0])) for side in zip(*values, strict=True) for v in side)
    exact = not wobble and (noise == 0 or (noise is None and len(values) > 1))
    if exact:
        seeds = Estimate(gaps[0], 0.0, seeds.df)
    elif not any(difference(gap, gaps[0]) for gap in gaps) and len(values) > 1:
        # Gaps that agree, from a scorer that is known to vary, are most likely rounded.
        seeds = replace(seeds, error=(noise or wobble) / len(values))
    margin = 0.0 if exact else seeds.margin(chance)
    basis: Literal["exact", "seeds"] = "exact" if exact else "seeds"
    gain = replace(
        gain, estimate=seeds.value, low=seeds.value - margin, high=seeds.value + margin, basis=basis
    )
    samples = [
        (a.sample, b.sample) for a, b in pairs if a.sample and b.sample and None not in (a.value, b.value)
    ]
    items = paired_bootstrap(samples) if samples else None
    return gain, seeds, items if items and items.df else None


def _judged(gain: Gain) -> Gain:
    """Say whether the gain is established, and write an unbounded limit as unknown."""
    low, high, discounted = (
        x if x is not None and math.isfinite(x) else None for x in (gain.low, gain.high, gain.discounted)
    )
    established = low is not None and low > 0 and not gain.blocked
    return replace(gain, low=low, high=high, discounted=discounted, established=established)

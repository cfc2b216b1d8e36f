"""Estimates from timings, of which many may be wild. Values are logs of speeds, so a gap is the log of a ratio.

A shared machine tends to switch between a few speeds, as a neighbour takes a core or leaves it. Two runs at one of
them compare well even if they are not side by side, and two at different ones tell little even if they are.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assay.stats.student import Estimate, t_hurdle

TRIM = 0.2
ALIKE = 0.1  # runs that are much further apart than this are taken to have met different speeds
FEWEST_TO_MATCH = 6  # pairs

# What is believed of an edit's effect, as the log of a ratio, before it is timed.
_SIZES = np.geomspace(1e-4, 8, 150)
_USUAL_SIZE = 0.08
_DENSITY = _SIZES / (1 + (_SIZES / _USUAL_SIZE) ** 2)  # half a Cauchy's, on this grid
_HARMS, _IDLE, _HELPS = 0.3, 0.5, 0.2
_EFFECTS = np.concatenate([-_SIZES, [0.0], _SIZES])
_PRIOR = np.concatenate([_HARMS * _DENSITY, [_IDLE * _DENSITY.sum()], _HELPS * _DENSITY])
_PRIOR /= _PRIOR.sum()
_WORTH = np.clip(_EFFECTS, 0, 0.2)  # beyond this, a gain is worth no more looking for
# The chances that a run meets the speed of the one beside it, of some other run, or of none.
_AS_BESIDE, _AS_ANOTHER, _WILD = 0.6, 0.3, 0.1
_WILD_SCATTER = 0.3


class Interval(NamedTuple):
    value: float
    low: float
    high: float


class Belief(NamedTuple):
    chance: float  # of a gain
    promise: float  # the gain to expect, where that of an edit not yet timed is 1


def trimmed_mean(values: Sequence[float]) -> Estimate:
    """The mean without the highest and the lowest fifth, and its error, after Tukey and McLaughlin (1963)."""
    ordered = np.sort(values)
    count = len(ordered)
    cut = math.floor(TRIM * count)
    kept = ordered[cut : count - cut]
    drawn_in = np.clip(ordered, kept[0], kept[-1])
    squares = float(((drawn_in - drawn_in.mean()) ** 2).sum())
    error = math.sqrt(squares / (len(kept) * max(len(kept) - 1, 1)))
    return Estimate(float(kept.mean()), error, len(kept) - 1)


def paired_gap(pairs: Sequence[tuple[float, float]], chance: float, least_error: float = 0.0) -> Interval:
    """By how much the second of each pair is higher. Each limit is wrong with at most this chance.

    It holds the gaps that pass two tests, each at half the chance: by the trimmed mean, and by matching runs.
    """
    before, after = np.array(pairs).T
    trimmed = trimmed_mean(list(after - before))
    margin = replace(trimmed, error=max(trimmed.error, least_error)).margin(chance / 2)
    plain = Interval(trimmed.value, trimmed.value - margin, trimmed.value + margin)
    if len(pairs) < FEWEST_TO_MATCH or not margin:
        return plain
    gaps, step = np.linspace(plain.low, plain.high, 101, retstep=True)
    hurdle = t_hurdle(len(pairs) - 1, chance / 2)
    matches = {gap: _match(before, after - gap) for gap in gaps}
    passing = [gap for gap, match in matches.items() if abs(match.lead) <= hurdle * match.error]
    if not passing:
        return plain
    value = max(passing, key=lambda gap: matches[gap].fit)
    low = min(passing[0] - step, value - hurdle * least_error)
    high = max(passing[-1] + step, value + hurdle * least_error)
    return Interval(float(value), float(max(low, plain.low)), float(min(high, plain.high)))


class _Match(NamedTuple):
    lead: float  # of the second runs
    error: float
    fit: float  # how well the two sides lie on each other


def _match(before: NDArray[np.float64], after: NDArray[np.float64]) -> _Match:
    """Scores each run by its lead over runs that are alike and near in time, and compares the scores within pairs.

    No score depends on which side a run is on, so if the sides do not differ, either is as likely to be ahead.
    """
    count = len(before)
    runs = np.concatenate([before, after])
    places = np.tile(np.arange(count), 2)
    nearness = 1 / (2 + abs(places[:, None] - places))
    leads = runs[:, None] - runs
    unlikeness = 1 + (leads / ALIKE) ** 2
    scores = (nearness * leads / unlikeness).sum(axis=1)
    gaps = scores[count:] - scores[:count]
    fit = -(nearness * np.log(unlikeness)).sum()
    return _Match(float(gaps.mean()), float(gaps.std(ddof=1)) / math.sqrt(count), float(fit))


def believe(
    pairs: Sequence[tuple[float, float]], others: Sequence[float], scatter: float, bar: float
) -> Belief:
    """What these pairs of runs say of the effect of an edit, by Bayes' rule. The edited version is the second.

    `others` are more runs of the first, and `scatter` is the usual distance of two runs that meet the same speed.
    Only an effect above `bar` counts.
    """
    before, after = np.array(pairs).T
    unedited = after[:, None] - _EFFECTS
    distances = unedited - before[:, None]
    density = _AS_BESIDE * _bell(distances, scatter) + _WILD * _bell(distances, _WILD_SCATTER)
    density += _AS_ANOTHER * _bell(unedited[:, :, None] - np.array(others or before), scatter).mean(axis=2)
    fit = np.log(density).sum(axis=0)
    weights = _PRIOR * np.exp(fit - fit.max())
    weights = np.where(bar < _EFFECTS, weights / weights.sum(), 0)
    return Belief(float(weights.sum()), float((weights * _WORTH).sum() / (_PRIOR * _WORTH).sum()))


def _bell(distances: NDArray[np.float64], scale: float) -> NDArray[np.float64]:
    """Student's t with four degrees of freedom, up to a constant."""
    base = 1 + (distances / scale) ** 2 / 4
    return 1 / (base * base * np.sqrt(base) * scale)

"""Estimates from values of which some may be wild, as timings on a shared machine are."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from assay.stats.student import Estimate

TRIM = 0.2

# What is believed of an edit's effect, as the log of a ratio, before it is timed.
_SIZES = np.geomspace(1e-4, 8, 200)
_USUAL_SIZE = 0.08
_DENSITY = _SIZES / (1 + (_SIZES / _USUAL_SIZE) ** 2)  # half a Cauchy's, on this grid
_HARMS, _IDLE, _HELPS = 0.3, 0.5, 0.2
_EFFECTS = np.concatenate([-_SIZES, [0.0], _SIZES])
_PRIOR = np.concatenate([_HARMS * _DENSITY, [_IDLE * _DENSITY.sum()], _HELPS * _DENSITY])
_PRIOR /= _PRIOR.sum()
_WORTH = np.clip(_EFFECTS, 0, 0.2)  # beyond this, a gain is worth no more looking for
_WILD, _WILD_SCATTER = 0.15, 0.3  # the share of pairs in which the machine changes its speed, and by how much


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


def believe(gaps: Sequence[float], scatter: float, bar: float) -> Belief:
    """What these gaps, each the log of a ratio, say of the effect behind them, by Bayes' rule.

    `scatter` is the usual distance of one gap from the effect, and only an effect above `bar` counts.
    """
    distances = np.array(gaps)[:, None] - _EFFECTS
    density = (1 - _WILD) * _bell(distances, scatter) + _WILD * _bell(distances, _WILD_SCATTER)
    fit = np.log(density).sum(axis=0)
    weights = _PRIOR * np.exp(fit - fit.max())
    weights = np.where(bar < _EFFECTS, weights / weights.sum(), 0)
    return Belief(float(weights.sum()), float((weights * _WORTH).sum() / (_PRIOR * _WORTH).sum()))


def _bell(distances: NDArray[np.float64], scale: float) -> NDArray[np.float64]:
    """Student's t with four degrees of freedom, up to a constant."""
    return (1 + (distances / scale) ** 2 / 4) ** -2.5 / scale

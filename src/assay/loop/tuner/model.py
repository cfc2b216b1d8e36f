"""A cheap guess at what a move would gain, from the gains of recent tries.

The score is taken to be a sum of smooth curves, one for each setting: a Gaussian process of which a try
measures one difference. Each curve has its own size, fitted with the noise by MacKay's fixed-point updates,
so settings that do nothing fade out. Places are counted in steps from the parent, which lies at 0.
The constants were chosen with benchmarks/tuner.py.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

_FREQUENCIES = np.array([0.15, 0.45, 0.9, 1.8])
_AMPLITUDES = np.array([8.0, 1.4, 0.8, 0.4])
_BEND = 3.4
_SIZE, _SIZE_WEIGHT = 1.3, 0.5  # a curve's size before any evidence, and how many tries that belief is worth
_NOISE = 0.3  # likewise, worth one try
_MISFIT = 0.25  # the share of a gain that the curves need not explain, so that far tries don't blur near ones
_ROUNDS = 3


@dataclass(frozen=True)
class TuningEvidence:
    """One row a try, one column a setting. A setting that did not move is at 0 in both."""

    before: Array
    after: Array
    gains: Array  # NaN where the try failed

    def survival(self, places: Array) -> Array:
        """The chance that each move runs. A failure is blamed on its moves beyond all that has worked."""
        failed = np.isnan(self.gains)
        worked = np.concatenate([self.before, self.after[~failed]])
        low = worked.min(axis=0, initial=0)
        high = worked.max(axis=0, initial=0)
        chances = np.ones(places.shape)
        for ends in self.after[failed]:
            suspects = np.flatnonzero((ends < low) | (ends > high))
            for column in suspects:
                edge = high[column] if ends[column] > 0 else low[column]
                way = ((places[column] - edge) / (ends[column] - edge)).clip(0, 1)
                chances[column] *= 1 - 0.98 * way / len(suspects)
        return chances

    def longest_paid(self) -> Array:
        """For each setting, its longest move in a try that gained."""
        longest: Array = np.abs(self.after - self.before)[self.gains > 0].max(axis=0, initial=0)
        return longest


class Prospect:
    """The mean and variance of the gain from each move. `places` has a row of moves for each setting."""

    def __init__(self, evidence: TuningEvidence, priors: Array, places: Array) -> None:
        moved = evidence.before != evidence.after
        curves = np.zeros((*moved.shape, 2 * len(_FREQUENCIES)))
        curves[moved] = _waves(evidence.after[moved]) - _waves(evidence.before[moved])
        curves = curves.transpose(1, 0, 2)
        sizes, inverse, pulls = _fit(evidence, curves @ curves.transpose(0, 2, 1), _SIZE * priors**2)
        waves = _waves(places)
        sizes = sizes[:, None]
        self._links = (waves * sizes[..., None]) @ curves.transpose(0, 2, 1)
        self._weights = self._links @ inverse
        self.mean: Array = self._links @ pulls + _bend(places) * np.sqrt(sizes)
        self.variance: Array = sizes * (waves**2).sum(axis=2) - (self._weights * self._links).sum(axis=2)

    def covariance(self, setting: int, move: int) -> Array:
        """Between this move and each move of another setting."""
        shared: Array = self._links @ self._weights[setting, move]
        return -shared


def expected_gain(mean: Array, variance: Array) -> Array:
    """The mean of max(0, gain), with a logistic law standing in for the normal one."""
    spread = 0.5 * np.sqrt(np.maximum(variance, 1e-18))
    gain: Array = spread * np.logaddexp(0, mean / spread)
    return gain


def _fit(evidence: TuningEvidence, likeness: Array, usual: Array) -> tuple[Array, Array, Array]:
    """Each curve's size, the inverse covariance of the tries, and how hard each try pulls on the curves."""
    gains = _tamed(evidence.gains)
    misfit = (_MISFIT * gains) ** 2 + np.isnan(evidence.gains)
    bends = _bend(evidence.after) - _bend(evidence.before)

    def solve(sizes: Array, noise: float) -> tuple[Array, Array]:
        inverse = np.linalg.inv(np.einsum("s,sij->ij", sizes, likeness) + np.diag(noise + misfit))
        return inverse, inverse @ (gains - bends @ np.sqrt(sizes))

    sizes = usual
    noise = _NOISE**2
    for _ in range(_ROUNDS):
        inverse, pulls = solve(sizes, noise)
        fitted = sizes**2 * np.abs(likeness @ pulls @ pulls)
        known = sizes * np.einsum("sij,ij->s", likeness, inverse)
        sizes = (fitted + _SIZE_WEIGHT * np.sqrt(sizes * usual)) / (known + _SIZE_WEIGHT)
        noise = (noise**2 * (pulls @ pulls) + _NOISE * np.sqrt(noise)) / (noise * np.trace(inverse) + 1)
    return sizes, *solve(sizes, noise)


def _tamed(gains: Array) -> Array:
    """Gains in units of a typical one. A failure is a typical loss, and a disaster only a large one."""
    magnitudes = np.sort(np.abs(gains[np.abs(gains) > 0]))
    unit = magnitudes[len(magnitudes) * 2 // 3] if len(magnitudes) else 1.0
    with np.errstate(over="ignore"):
        gains = np.nan_to_num(gains / unit, nan=-1).clip(-1e6, 100)
    floor = gains.max(initial=4)
    return np.where(gains < -floor, -floor * (1 + np.log(np.maximum(-gains / floor, 1)) / 2), gains)


def _waves(places: Array) -> Array:
    angles = places[..., None] * _FREQUENCIES
    return np.concatenate([np.sin(angles) * _AMPLITUDES, (np.cos(angles) - 1) * _AMPLITUDES], axis=-1)


def _bend(places: Array) -> Array:
    """Before any evidence, a long step is more likely to lose than to gain."""
    bend: Array = _BEND * (2 - np.sqrt(4 + places**2))
    return bend

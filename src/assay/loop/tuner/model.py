"""A cheap guess at what a change of settings would gain, from the gains of recent tries.

The score is a Gaussian process: a smooth curve for each setting, plus products of pairs. Tries measure only
differences of it. Each curve has its own size, fitted with the noise by MacKay's fixed-point updates, so the
settings that do nothing fade out. Places are in steps from the parent, which is the origin.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

P = dict(
    bend=0.25,
    pair=0.15,
    rel=0.1,
    rounds=4,
    clip=4.0,
    nu=0.6,
    rough=0.02,
    noise0=0.3,
    nun=1.0,
    w=1.0,
    cost=1.1,
    most=4,
    reach=2.2,
    fresh=1.0,
    far=0.0,
    win=48,
    jit=0.1,
    crash=1.0,
    blame=1.0,
    lw=0.5,
)

_FREQUENCIES = np.array([0.15, 0.45, 0.9, 1.8])
_WEIGHTS = np.array([5.0, 1.4, 0.4, 0.1])


def _curves(places: Array) -> Array:
    angles = places[..., None] * _FREQUENCIES
    weights = _WEIGHTS * np.array([1, 1, P["w"], P["w"] ** 2])
    return np.concatenate([np.sin(angles) * weights, (np.cos(angles) - 1) * weights], axis=-1)


def _bend(places: Array) -> Array:
    """Before any evidence, a long step is more likely to lose than to gain."""
    return -P["bend"] * (np.sqrt(4 + places**2) - 2) * 4


@dataclass(frozen=True)
class Outlook:
    """What is believed about a list of single moves."""

    mean: Array
    variance: Array
    _explained: Array
    _pairs: Array
    _settings: NDArray[np.intp]
    _places: Array

    def beside(self, move: int) -> tuple[Array, Array]:
        """What each move adds to the mean and to the variance through being made with this one."""
        together = self._pairs[self._settings[move], self._settings] * self._places[move] * self._places
        return together, -2 * (self._explained[move] @ self._explained.T)


class Model:
    def __init__(self, before: Array, after: Array, gains: Array, priors: Array) -> None:
        """One row a try, one column a setting. A try that failed has the gain NaN."""
        tries, settings = before.shape
        failed = np.isnan(gains)
        sizes = np.sort(np.abs(gains[~failed & (gains != 0)]))
        unit = sizes[len(sizes) * 2 // 3] if len(sizes) else 1.0
        gains = np.where(failed, -P["crash"] * unit, gains) / unit
        floor = max(P["clip"], gains.max(initial=0))
        gains = np.where(
            gains < -floor, -floor * (1 + np.log(np.maximum(-gains / floor, 1)) * P["lw"]), gains
        )

        moved = before != after
        curves = np.zeros((tries, settings, 2 * len(_FREQUENCIES)))
        curves[moved] = _curves(after[moved]) - _curves(before[moved])
        flat = curves.reshape(tries, settings * curves.shape[2])
        bends, steps, middles = _bend(after) - _bend(before), after - before, (after + before) / 2
        misfit = (P["rel"] * gains) ** 2 + failed
        sizes, noise = priors**2 * P["fresh"], P["noise0"] ** 2
        for fitting in range(int(P["rounds"]), -1, -1):
            roots = np.sqrt(sizes)
            # A product of two settings changes by step * middle + middle * step.
            step, middle = steps * roots, middles * roots * P["pair"] ** 2
            cross = step @ middles.T
            pairs = (step @ steps.T) * (middle @ middles.T) + cross * cross.T * P["pair"] ** 2
            weighted = (curves * sizes[:, None]).reshape(flat.shape)
            errors = noise + misfit + P["rough"] * (steps**2 * (1 + P["far"] * middles**2)) @ sizes
            inverse = np.linalg.inv(weighted @ flat.T + pairs + np.diag(errors))
            pulls = inverse @ (gains - bends @ roots)
            if not fitting:
                break
            fitted = sizes**2 * ((pulls @ flat) ** 2).reshape(settings, -1).sum(axis=1)
            known = ((inverse @ flat) * weighted).sum(axis=0).reshape(settings, -1).sum(axis=1)
            typical = np.exp((known @ np.log(sizes) + 1e-9) / (known.sum() + 1)) if P.get("adapt") else 1
            sizes = (fitted + P["nu"] * np.sqrt(sizes * priors**2 * P["fresh"] * typical)) / (known + P["nu"])
            noise = (noise**2 * (pulls @ pulls) + P["nun"] * np.sqrt(noise) * P["noise0"]) / (
                noise * np.trace(inverse) + P["nun"]
            )
        self._sizes, self._curves, self._pulls, self._inverse = sizes, curves, pulls, inverse
        half = (step * pulls[:, None]).T @ middle
        self._pairs = half + half.T
        self._own = step * middle

    def outlook(self, places: Array) -> Outlook:
        """`places` has a row for each setting: where that setting might go."""
        settings, rungs = places.shape
        curves = _curves(places)
        links = (curves * self._sizes[:, None, None]) @ self._curves.transpose(1, 2, 0)
        links += places[..., None] ** 2 * self._own.T[:, None, :]
        links = links.reshape(settings * rungs, len(self._pulls))
        prior = self._sizes[:, None] * (
            (curves**2).sum(axis=-1) + (P["pair"] * places**2) ** 2 / 2 + P["rough"] * places**2
        )
        explained = links @ np.linalg.cholesky(self._inverse)
        return Outlook(
            links @ self._pulls + (_bend(places) * np.sqrt(self._sizes)[:, None]).ravel(),
            np.maximum(prior.ravel() - np.einsum("ij,ij->i", explained, explained), 1e-18),
            explained,
            self._pairs,
            np.repeat(np.arange(settings), rungs),
            places.ravel(),
        )


def expected_gain(mean: Array, variance: Array) -> Array:
    """The mean of max(0, gain), with a logistic law standing in for the normal one."""
    spread = 0.58 * np.sqrt(np.maximum(variance, 1e-18))
    gain: Array = spread * np.logaddexp(0, mean / spread)
    return gain

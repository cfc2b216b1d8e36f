"""The Sharpe ratio, and how much of it luck explains."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

T_HURDLE = 3.0  # Harvey, Liu and Zhu (2016): what a t-statistic must clear in a much-searched field


def _spread(returns: NDArray[np.float64]) -> float:
    """The standard deviation, or 0 where it is only the rounding error of a constant series."""
    spread = float(returns.std(ddof=1)) if len(returns) > 1 else 0.0
    return spread if spread > 1e-12 * abs(float(returns.mean())) else 0.0


def sharpe_ratio(returns: NDArray[np.float64], periods: float = 1.0) -> float:
    """Mean over standard deviation, for a year of `periods` returns. A constant series scores 0."""
    spread = _spread(returns)
    if spread:
        return float(returns.mean()) / spread * math.sqrt(periods)
    return 0.0


def sharpe_influence(returns: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each return's pull on the per-period Sharpe ratio, by the delta method (Lo 2002; Mertens 2002)."""
    spread = _spread(returns)
    if not spread:
        return np.zeros(len(returns))
    mean = float(returns.mean())
    scaled = (returns - mean) / spread
    squared = scaled * scaled
    return scaled - mean / spread / 2 * (squared - float(squared.mean()))


def sharpe_t(returns: NDArray[np.float64]) -> float:
    """The t-statistic of the mean return, to set against `T_HURDLE`. Assumes independent returns."""
    return sharpe_ratio(returns, len(returns))


def skew_and_kurtosis(returns: NDArray[np.float64]) -> tuple[float, float]:
    """The third and fourth standardised moments: 0 and 3 for normal returns, and for a constant series."""
    if not _spread(returns):
        return 0.0, 3.0
    scaled = (returns - returns.mean()) / returns.std()
    return float((scaled**3).mean()), float((scaled**4).mean())


def expected_maximum(trials: int) -> float:
    """Roughly the mean of the largest of `trials` independent standard normal draws."""
    if trials < 2:
        return 0.0
    gamma = np.euler_gamma
    return float(-(1 - gamma) * ndtri(1 / trials) - gamma * ndtri(1 / (trials * math.e)))


def deflated_sharpe(
    sharpe: float, *, trials: int, variance: float, length: int, periods: float, skew: float, kurtosis: float
) -> float:
    """The confidence that a Sharpe ratio is above what the best of `trials` skill-less ones would show.

    Bailey and López de Prado (2014), "The deflated Sharpe ratio". `sharpe`, and its `variance` across the
    trials, are annualised; `length` counts the returns. Assumes independent returns and independent trials,
    so it is optimistic about a search whose tries build on each other.

    >>> moments = {"length": 1250, "periods": 250, "skew": -3, "kurtosis": 10}
    >>> round(deflated_sharpe(2.5, trials=100, variance=0.5, **moments), 4)
    0.9004
    """
    ratio = sharpe / math.sqrt(periods)
    by_luck = math.sqrt(variance / periods) * expected_maximum(trials)
    spread = math.sqrt(max(1 - skew * ratio + (kurtosis - 1) / 4 * ratio**2, 1e-12))
    return float(ndtr((ratio - by_luck) * math.sqrt(length - 1) / spread))

"""Means of a few values that lie between known bounds."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

DRAWS = 20_000


def bounded_interval(values: Sequence[float], least: float = 0, most: float = 1) -> tuple[float, float]:
    """A 95% interval for the mean of independent values, which assumes nothing of their shape.

    Gaffke (2005); Learned-Miller and Thomas (2019). The values get random weights, together with one unseen
    value at the bound. For zeros and ones this is Clopper and Pearson's interval. Unlike Student's, it stays
    wide when a few values happen to agree. The draws are fixed, so equal data gives equal intervals.
    """
    random = np.random.default_rng(0)
    unseen = random.exponential(size=DRAWS)
    total = np.zeros(DRAWS)
    weights = unseen.copy()
    for value, times in sorted(Counter(values).items()):
        weight = random.gamma(times, size=DRAWS)
        total += weight * value
        weights += weight
    low = np.quantile((total + unseen * least) / weights, 0.025)
    high = np.quantile((total + unseen * most) / weights, 0.975)
    return max(least, float(low)), min(most, float(high))


def expected_best(values: Sequence[float], among: int) -> float:
    """The highest of `among` of these values, averaged over every way to choose them."""
    ways = math.comb(len(values), among)
    return math.fsum(
        value * (math.comb(below, among - 1) / ways) for below, value in enumerate(sorted(values))
    )

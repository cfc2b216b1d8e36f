"""The data behind a score, and its paired bootstrap: in blocks for a series, and exact, with no resamples drawn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from assay.stats.sharpe import sharpe_influence, sharpe_ratio
from assay.stats.student import Estimate


@dataclass(frozen=True, eq=False)
class Sample:
    """Items, whose metric is their mean, or returns, whose metric is their annualised Sharpe ratio."""

    kind: Literal["items", "returns"]
    values: NDArray[np.float64]
    periods: float = 252.0  # in a year; returns only

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", np.asarray(self.values, dtype=np.float64))

    def statistic(self) -> float:
        if self.kind == "items":
            return float(self.values.mean())
        return sharpe_ratio(self.values, self.periods)

    def influence(self) -> NDArray[np.float64]:
        """Each value's pull on the statistic: to first order, a resample moves it by the mean of these."""
        if self.kind == "items":
            return self.values - float(self.values.mean())
        return sharpe_influence(self.values) * math.sqrt(self.periods)


def block_length(count: int) -> int:
    """The cube root, the best rate for a variance (Hall, Horowitz and Jing 1995)."""
    return max(1, round(math.pow(count, 1 / 3)))


def block_bootstrap(values: NDArray[np.float64], block: int = 1) -> Estimate:
    """The mean, with the standard error that endless resamples of circular blocks would give it.

    Politis and Romano (1992); blocks of 1 give Efron's (1979) bootstrap. A resample's mean averages
    independently drawn blocks, so its variance follows from that of the blocks. The error is corrected for
    the small number of blocks. Assumes a stationary series whose dependence fades within a block.
    """
    count = len(values)
    mean = float(values.mean())
    if count <= block:
        return Estimate(mean, 0.0, 0)
    sums = values - mean
    if block > 1:
        running = np.cumsum(np.concatenate([sums, sums[:block]]))
        sums = running[block:] - running[:count]
    variance = float(np.square(sums).mean()) / block / (count - block)
    return Estimate(mean, math.sqrt(variance), count / block - 1)


def paired_bootstrap(pairs: Sequence[tuple[Sample, Sample]]) -> Estimate:
    """The mean rise from each pair's first sample to its second, with its error over resampled items.

    All samples hold the same items in the same order, and are resampled together. Items are assumed to be
    independent; returns are resampled in blocks, with the Sharpe ratio taken to first order (Ledoit and
    Wolf 2008).
    """
    rise = math.fsum(after.statistic() - before.statistic() for before, after in pairs) / len(pairs)
    pulls = np.zeros(len(pairs[0][0].values))
    for before, after in pairs:
        pulls += after.influence() - before.influence()
    block = block_length(len(pulls)) if pairs[0][0].kind == "returns" else 1
    resampled = block_bootstrap(pulls / len(pairs), block)
    return Estimate(rise, resampled.error, resampled.df)

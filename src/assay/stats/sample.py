"""The per-item data behind one score."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from assay.stats.sharpe import sharpe_influence, sharpe_ratio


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

"""Estimates with a standard error, and their margins by Student's t."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import stdtrit


@functools.lru_cache(maxsize=4096)
def t_hurdle(df: float, chance: float) -> float:
    """The value that Student's t exceeds with this chance; infinite with no degrees of freedom."""
    return -float(stdtrit(df, max(chance, 1e-150))) if df > 0 else math.inf


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float  # the standard error
    df: float  # the degrees of freedom behind the error

    def margin(self, chance: float) -> float:
        """How far the value overshoots the truth with at most this chance."""
        if self.df > 0:
            return t_hurdle(self.df, chance) * self.error
        return math.inf

    def widened(self, other: "Estimate") -> "Estimate":
        """This value, with an independent error added. Degrees of freedom by Satterthwaite (1946)."""
        error = math.hypot(self.error, other.error)
        if not self.df or not other.df:
            return Estimate(self.value, error, 0)
        if not error:
            return self
        shares = (self.error / error) ** 4 / self.df + (other.error / error) ** 4 / other.df
        return Estimate(self.value, error, 1 / shares)


def mean_of(values: Sequence[float]) -> Estimate:
    """The mean, after Student (1908). Assumes independent values, roughly normal or at least symmetric."""
    count = len(values)
    mean = math.fsum(values) / count
    spread = math.hypot(*(value - mean for value in values))
    return Estimate(mean, spread / math.sqrt(count * max(count - 1, 1)), count - 1)


def grain(values: Sequence[float]) -> float:
    """The largest step that all the values lie whole multiples of apart, by Euclid's algorithm.

    It is next to nothing for unrounded values, and 0 when all are equal.
    """
    dust = 1e-9 * max(map(abs, values))
    step = 0.0
    for value in values:
        rest = abs(value - values[0])
        while rest > dust:
            step, rest = rest, abs(math.remainder(step, rest))
    return step

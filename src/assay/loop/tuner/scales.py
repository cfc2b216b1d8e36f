"""The values that a setting may take, laid on a line where 1 is a step that a researcher would try.

- With a range: Within it: by factors if it is positive and spans a factor of 8, else mostly in even steps.
- Whole number: By factors. It stays whole, keeps its sign, and reaches 0 only if it began there.
- `2**19`: In powers of two.
- A power of two that is 128 or more, or 8 or more and named as a size (`batch`, `hidden`, `dim`): In powers
  of two, until a plateau or until those are used up.
- Probability, momentum, beta, or a value just under 1: By its odds, between 0 and 1.
- Rate, decay, deviation or temperature, or a value under 0.05: By factors, keeping its sign.
- Any other float: By factors, and through zero once kept tries have led near it. A crash there closes the
  other side.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from assay.loop.tuner import names
from assay.loop.tuner.setting import Number, Setting

_FAR = 1e15
_DIGITS = 9


@dataclass(frozen=True)
class Scale:
    """`ratio` moves by factors beyond `knee` and evenly within it; `odds` moves a fraction by its odds."""

    shape: Literal["even", "ratio", "odds"]
    low: float
    high: float
    unit: float
    knee: float = 0.0
    grid: Literal["real", "whole", "doubling"] = "real"

    def place(self, value: float) -> float:
        if self.shape == "ratio":
            value = math.asinh(value / self.knee)
        elif self.shape == "odds":
            value = min(max(value, 0), 1)
            value = math.log((value + self.knee) / (1 - value + self.knee))
        return value / self.unit

    def _value_at(self, place: float) -> float:
        value = place * self.unit
        if self.shape == "ratio":
            return self.knee * math.sinh(min(max(value, -200), 200))
        if self.shape == "odds":
            return (1 + 2 * self.knee) * (1 + math.tanh(value / 2)) / 2 - self.knee
        return value

    def step(self, value: Number, size: float) -> Number:
        """The tidiest value about `size` steps from `value`, within bounds."""
        here = self.place(value)
        exact = min(max(self._value_at(here + size), self.low), self.high)
        if self.grid == "doubling":
            power = min(round(math.log2(exact)), math.floor(math.log2(self.high)))
            return 1 << max(power, math.ceil(math.log2(self.low)))
        goal = self.place(exact)
        coarsest = -math.floor(math.log10(max(abs(exact), abs(value), 1e-300))) - 1
        for digits in range(coarsest, coarsest + _DIGITS + 1):
            for tidy in (round(exact, digits), round(round(2 * exact, digits) / 2, digits + 1)):
                if self.low <= tidy <= self.high and abs(self.place(tidy) - goal) <= abs(size) / 5:
                    return round(tidy) if self.grid == "whole" else tidy + 0.0  # never -0.0
        return round(exact) if self.grid == "whole" else float(exact)


@lru_cache(maxsize=1024, typed=True)
def scale_of(
    name: str, first: Number, bounds: tuple[float, float] | None, doubling: bool, signed: bool
) -> Scale:
    """The scale of a setting that began at `first`. Only a `signed` one may cross zero unbidden."""
    whole = isinstance(first, int)
    grid: Literal["real", "whole", "doubling"] = "doubling" if doubling else "whole" if whole else "real"
    if bounds:
        low, high = (math.ceil(bounds[0]), math.floor(bounds[1])) if whole else bounds
        if doubling:
            low = max(low, 1)
        if low > 0 and high >= 8 * low:
            return Scale("ratio", low, high, min(math.log(high / low) / 5, 1.5), low / 100, grid)
        if 0.5 <= low < high < 1:
            return Scale("odds", low, high, 0.8, (1 - high) / 100, grid)
        if high - low > 20 * abs(first) > 0:
            return Scale("ratio", low, high, 1, abs(first) / 2, grid)
        return Scale("even", low, high, (high - low) / 5 or 1, grid=grid)
    if whole:
        low, high = (-_FAR, -1) if first < 0 else (min(first, 1), max(_FAR, first))
        return Scale("ratio", low, high, 0.7, 1, grid)
    if _is_fraction(name, first):
        knee = 0.05 if first in (0, 1) else min(first, 1 - first) / 8
        return Scale("odds", 0, 1 if first == 1 else 1 - knee / 10, 0.8, knee)
    positive = names.has(name, names.POSITIVE)
    if first == 0:
        knee = 0.005 if positive else 0.5
        return Scale("ratio", -_FAR if signed and not positive else 0, _FAR, 1, knee)
    size = abs(first)
    if (positive and first > 0) or size < 0.05 or not signed:
        low, high = sorted((first / _FAR, first * _FAR))
        return Scale("ratio", low, high, 1 if size < 0.05 else 0.8, size / _FAR)
    return Scale("ratio", -size * _FAR, size * _FAR, 0.8, size / 2)


def _is_fraction(name: str, value: float) -> bool:
    return (
        (0 <= value <= 1 and names.has(name, names.PROBABILITY))
        or (0 <= value < 1 and names.has(name, names.BELOW_ONE))
        or (0.5 <= value < 1 and names.has(name, names.NEAR_ONE))
        or (0.9 < value < 1 and not names.has(name, names.POSITIVE))
    )


def likes_doubling(setting: Setting) -> bool:
    """Whether it is a power of two by design, as far as one can tell."""
    value = setting.value
    if not isinstance(value, int) or value < 8 or value.bit_count() > 1:
        return False
    roomy = not setting.bounds or setting.bounds[1] >= 4 * max(setting.bounds[0], 1)
    return roomy and (value >= 128 or names.has(setting.name, names.SIZE))

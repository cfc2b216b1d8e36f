"""Whether measurements meet a prediction. The script prints numbers; this decides."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from assay.audit.registration import Experiment
from assay.stats import mean_of
from assay.text.words import number

CHANCE, ACCUSING_CHANCE = 0.05, 0.01
STILL = 1e-9  # values that differ by less, as a share, differ by arithmetic alone


@dataclass(frozen=True)
class Measurement:
    mean: float
    margin: float

    @classmethod
    def of(cls, values: Sequence[float], looks: int) -> "Measurement":
        """A 95% interval for the mean, widened so that it holds for all of a claim's `looks` at once."""
        estimate = mean_of(values)
        return cls(estimate.value, estimate.margin(CHANCE / 2 / looks))

    def beyond(self, promise: Experiment) -> float:
        """How far the mean lies on the wrong side of the prediction; negative on the right side of a bound."""
        over = self.mean - promise.prediction
        return {"=": abs(over), "<=": over, ">=": -over}[promise.relation]

    def outcome(self, promise: Experiment) -> Literal["meets", "misses", "unclear"]:
        beyond = self.beyond(promise)
        if beyond + self.margin <= promise.tolerance + STILL * abs(promise.prediction):
            return "meets"
        if beyond - self.margin > promise.tolerance:
            return "misses"
        return "unclear"

    def __str__(self) -> str:
        return f"{number(self.mean, 4)} ± {number(self.margin, 2)}"


def noise(values: Sequence[float], looks: int) -> float:
    """How far one more run may fall from the mean, with 99% confidence: the paper's figure may be a single run."""
    return mean_of(values).margin(ACCUSING_CHANCE / 2 / looks) * math.sqrt(len(values) + 1)


def is_still(values: Sequence[float]) -> bool:
    return max(values) - min(values) <= STILL * max(1.0, *map(abs, values))


def promised(promise: Experiment) -> str:
    return f"{promise.metric} {promise.relation} {number(promise.prediction)} (tolerance {number(promise.tolerance)})"

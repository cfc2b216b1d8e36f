"""Reading a scorer's output: its metrics, its feedback and its per-item values."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from assay.config import json_object
from assay.stats import Sample

MAX_METRICS, MAX_FEEDBACK, MAX_ITEMS, MAX_LINE = 50, 2000, 1_000_000, 2000
MIN_ITEMS = 2

NUMBER = r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|(?a:nan|inf(?:inity)?))"
NAME = r"[^\W\d][\w./@+-]{0,99}+"
PAIR = re.compile(rf"({NAME})\s*+[:=]\s*+({NUMBER})%?(?![^\s,;|])", re.IGNORECASE)
PAIRS = re.compile(rf"(?:{PAIR.pattern}[\s,;|]*+)+", re.IGNORECASE)
# One metric alone may have spaces in its name, and a remark after its value.
LABELLED = re.compile(rf"({NAME}(?: [\w./@+-]++){{0,4}})\s*+[:=]\s*+(.*)")
VALUE = re.compile(rf"({NUMBER})\s*+%?\s*+(?:(?:[(#±]|\+/-).*)?", re.IGNORECASE)
COLOUR = re.compile(r"\x1b\[[0-9;]*+[A-Za-z]")


class NoScore(Exception):
    """The output holds no usable score. The message quotes nothing of it."""


@dataclass
class Reading:
    """`needed` names the metrics that the task asks for. A later line wins over an earlier one."""

    needed: Collection[str]
    metrics: dict[str, float] = field(default_factory=dict)
    feedback: str = ""
    unreadable: set[str] = field(default_factory=set)
    _series: dict[str, Any] = field(default_factory=dict)

    def read(self, output: str) -> "Reading":
        for line in re.split(r"[\r\n]", COLOUR.sub("", output)):
            line = line.strip().removeprefix("METRIC ").lstrip()
            if line.startswith("{"):
                self._read_object(line)
            elif line[:9].lower() == "feedback:":
                self._add_feedback(line[9:])
            elif len(line) > MAX_LINE or not (labelled := LABELLED.match(line)):
                continue
            elif PAIRS.fullmatch(line):
                for name, number in PAIR.findall(line):
                    self._set(name, float(number))
            else:
                value = VALUE.fullmatch(labelled[2])
                self._set(labelled[1], float(value[1]) if value else None)
        return self

    def value(self, name: str) -> float:
        if name in self.unreadable:
            raise NoScore(f"the last `{name}` that the scorer printed is not a plain number")
        if name not in self.metrics:
            raise NoScore(f"the scorer printed no `{name}`")
        if not math.isfinite(self.metrics[name]):
            raise NoScore(f"`{name}` is {self.metrics[name]}, which is no score")
        return self.metrics[name]

    def sample(self, metric: str) -> Sample | None:
        """The items or returns behind the metric, which must be their mean or their Sharpe ratio."""
        if not self._series:
            return None
        kind = "returns" if "returns" in self._series else "items"
        values, periods = self._series[kind], self._series.get("periods_per_year", 252)
        if not MIN_ITEMS <= len(values) <= MAX_ITEMS:
            raise NoScore(f"`{kind}` should hold from {MIN_ITEMS} to {MAX_ITEMS:,} numbers")
        numbers = np.array([_number(value) for value in (periods, *values)], dtype=float)
        if not np.isfinite(numbers).all() or numbers[0] <= 0:
            raise NoScore(f"`{kind}` should hold finite numbers only, and `periods_per_year` be positive")
        sample = Sample("returns" if kind == "returns" else "items", numbers[1:], float(numbers[0]))
        # The margin lets a scorer round the metric, or divide by n where Assay divides by n - 1.
        if not math.isclose(sample.statistic(), self.value(metric), rel_tol=0.01, abs_tol=0.005):
            meant = "mean" if kind == "items" else f"Sharpe ratio, at {periods} `periods_per_year`,"
            raise NoScore(f"`{metric}` should be the {meant} of `{kind}`, and is not")
        return sample

    def _read_object(self, line: str) -> None:
        fields = json_object(line) or {}
        for name, value in fields.items():
            if name == "feedback" and isinstance(value, str):
                self._add_feedback(value)
            elif name in ("items", "returns") and isinstance(value, list):
                self._series = {name: value, "periods_per_year": fields.get("periods_per_year", 252)}
            elif name != "periods_per_year":
                self._set(name[:100], _number(value))

    def _set(self, name: str, value: float | None) -> None:
        if value is None:
            self.unreadable |= {name} & {*self.needed}
        elif name in self.needed or name in self.metrics or len(self.metrics) < MAX_METRICS:
            self.metrics[name] = value
            self.unreadable.discard(name)

    def _add_feedback(self, text: str) -> None:
        self.feedback = f"{self.feedback}\n{text.strip()}".strip()[:MAX_FEEDBACK]


def _number(value: object) -> float | None:
    if not isinstance(value, int | float):
        return None
    return float(value) if isinstance(value, float) or value.bit_length() < 1000 else math.inf

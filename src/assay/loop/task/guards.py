"""Guards: what the metric must not be bought with. A bound is a number, or is worked out from the start's value.

A run that breaks a fixed bound has no score, and the start must keep such bounds. A bound that names `start`
allows for noise. A try whose first run breaks it by what could be luck gets up to two more runs beside the
start, and is `invalid` only if those break it too. The confirmation then tests each such guard:

- `holds`: its whole interval keeps it.
- `likely`: only the means do. The gain can be established, and the result names this limit.
- `unlikely`, `broken`: the means break it, or its whole interval does. The gain is not established.
"""

import math
import operator
import re
from typing import NamedTuple, Self

from assay.text.metrics import sound
from assay.text.metrics.reports import make_report
from assay.text.metrics.values import read_quantity

MEASURED = ("assay.seconds", "assay.memory_mb")
COMPARISONS = {"<=": operator.le, ">=": operator.ge, "==": operator.eq, "!=": operator.ne}
COMPARISONS |= {"<": operator.lt, ">": operator.gt}
_FACTOR = r"(?:\d+\.?\d*|\.\d+)"
_RELATIVE = re.compile(
    rf"(?:(?P<before>{_FACTOR})\s*\*\s*start|start(?:\s*\*\s*(?P<after>{_FACTOR}))?)"
    r"(?:\s*(?P<sign>[-+])\s*(?P<offset>[\d.].*))?",
    re.I,
)
HOW = 'write a metric, a comparison and a bound: "loss <= 2", "accuracy >= start - 0.01" or "size <= start * 1.1"'


def metric_name(name: str) -> str:
    if name.startswith("assay.") and name not in MEASURED:
        raise ValueError(f"Assay measures {' and '.join(MEASURED)}, not {name}")
    return name


class Guard(NamedTuple):
    metric: str
    comparison: str
    bound: float
    unit: str = ""
    factor: float | None = None  # if there is one, so many times the start's value is added to `bound`

    @classmethod
    def parse(cls, text: str) -> Self:
        parts = re.fullmatch(rf"([^<>=!]+)({'|'.join(COMPARISONS)})\s*(.+)", text.replace("\u2212", "-"))
        if not parts:
            raise ValueError(f"cannot read {text!r}; {HOW}")
        name = metric_name(parts[1].strip())
        written = parts[3].strip()
        factor = None
        relative = _RELATIVE.fullmatch(written)
        if relative and parts[2] != "!=":
            factor = float(relative["before"] or relative["after"] or 1)
            written = (relative["sign"] or "") + (relative["offset"] or "0")
        quantity = read_quantity(written)
        if not quantity or quantity.end < len(written) or not math.isfinite(quantity.number):
            raise ValueError(f"cannot read {text!r}; {HOW}")
        bound = make_report(name, quantity)
        return cls(name, parts[2], sound(bound), bound.unit, factor)

    def limit(self, start: float = 0.0) -> float:
        return self.bound + (self.factor or 0.0) * start

    def holds(self, value: float, start: float = 0.0) -> bool:
        limit = self.limit(start)
        if self.factor is not None and math.isclose(value, limit, rel_tol=1e-12):
            limit = value  # 0.9 - 0.01 is not quite 0.89
        return bool(COMPARISONS[self.comparison](value, limit))

    def slack(self, value: float, start: float) -> float:
        """How far within the bound the value lies. Below 0, how far beyond it."""
        above = value - self.limit(start)
        if self.comparison == "==":
            return -abs(above)
        return above if ">" in self.comparison else -above

    def __str__(self) -> str:
        bound = f"{self.bound:.12g} {self.unit}"
        if self.factor is not None:
            times = "" if self.factor == 1 else f" * {self.factor:.12g}"
            offset = (
                f" {'-' if self.bound < 0 else '+'} {abs(self.bound):.12g} {self.unit}" if self.bound else ""
            )
            bound = f"start{times}{offset}"
        return f"{self.metric} {self.comparison} {bound}".rstrip()

"""What every loop's log comes down to."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

Direction = Literal["max", "min"]
Status = Literal["start", "keep", "discard", "crash"]


@dataclass(frozen=True)
class Row:
    commit: str  # a program's id, where the loop uses no git
    value: float | None  # None for a crash
    status: Status
    description: str
    segment: int = 0
    parent: str | None = None  # where the loop does not always build on its last keep
    digest: str | None = None  # of the code, where the log holds it


@dataclass(frozen=True)
class Goal:
    metric: str
    direction: Direction
    why: str = ""  # sentences that say how the metric and the direction were found
    run: int = 0  # runs that only share a folder may have had other scorers, so each has its own noise


@dataclass(frozen=True)
class Log:
    format: str
    rows: list[Row]
    goals: list[Goal]  # one for each segment; a segment has a start of its own
    notes: list[str] = field(default_factory=list)

    @property
    def metric(self) -> str:
        return self.goals[-1].metric

    @property
    def direction(self) -> Direction:
        return self.goals[-1].direction


@dataclass(frozen=True)
class LogStep:
    """A scored try, beside the best of its time."""

    row: Row
    best: Row
    change: float  # in the metric, whichever way is better


def steps(rows: list[Row]) -> Iterator[LogStep]:
    best = None
    for row in rows:
        if best and best.segment != row.segment:
            best = None
        if best and row.status != "start" and row.value is not None and best.value is not None:
            yield LogStep(row, best, difference(row.value, best.value))
        if row.status in ("start", "keep"):
            best = row


def difference(one: float, other: float) -> float:
    """Without the dust of binary fractions, so that a gain equal to the noise is never below it."""
    return round(one - other, 13 - math.floor(math.log10(max(abs(one), abs(other)) or 1)))


def score(value: object) -> float | None:
    """The value, if it is a number that can be a score: NaN, infinity and the like cannot."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    return float(value) if abs(value) < 1e150 else None

"""Setting each keep's gain beside the noise."""

import math
from collections import defaultdict
from dataclasses import dataclass

from assay.errors import BadInput
from assay.loop.recheck.noise import Estimate, estimate_noise
from assay.loop.recheck.rows import Direction, Log, Row, steps


@dataclass(frozen=True)
class Keep:
    commit: str
    previous_commit: str
    description: str
    value: float | None
    gain: float  # over the keep before it, positive when better
    within_noise: bool | None
    segment: int
    metric: str


@dataclass(frozen=True)
class Review:
    keeps: int
    within_noise: int | None
    noise: float | None
    noise_method: str
    metric: str
    direction: Direction
    format: str
    notes: list[str]
    details: list[Keep]


def review(log: Log, noise: float | None = None) -> Review:
    """Which keeps gained less than `noise`. Without one, each metric's noise is estimated from the log."""
    if noise is not None and not 0 <= noise < math.inf:
        raise BadInput(f"--noise is {noise}; give zero or more, in the units of `{log.metric}`")
    rows: dict[str, list[Row]] = defaultdict(list, {log.metric: []})
    for row in log.rows:
        rows[log.goals[row.segment].metric].append(row)
    estimates = {
        metric: estimate_noise(its_rows) if noise is None else Estimate(noise, "Given with --noise.")
        for metric, its_rows in rows.items()
    }
    details = []
    for step in steps(log.rows):
        if (row := step.row).status == "keep":
            goal = log.goals[row.segment]
            gain, limit = (
                step.change if goal.direction == "max" else 0 - step.change,
                estimates[goal.metric].noise,
            )
            within = None if limit is None else gain < limit
            details.append(
                Keep(
                    row.commit,
                    step.best.commit,
                    row.description,
                    row.value,
                    gain,
                    within,
                    row.segment,
                    goal.metric,
                )
            )
    last = estimates.pop(log.metric)
    notes = [
        f"An earlier segment measures `{metric}`, whose noise is "
        f"{'unknown' if other.noise is None else format(other.noise, '.3g')}. {other.method}"
        for metric, other in estimates.items()
    ]
    return Review(
        keeps=len(details),
        within_noise=None if last.noise is None else sum(bool(keep.within_noise) for keep in details),
        noise=last.noise,
        noise_method=last.method,
        metric=log.metric,
        direction=log.direction,
        format=log.format,
        notes=[*log.notes, *notes],
        details=details,
    )

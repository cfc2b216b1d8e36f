"""Setting each keep's gain beside the noise."""

import math
from dataclasses import dataclass

from assay.errors import BadInput
from assay.integrations.recheck.noise import NoiseEstimate, estimate_noise
from assay.integrations.recheck.rows import Direction, Goal, Log, LogStep, Row, steps
from assay.text.words import count, listed

_Scale = tuple[str, Direction, int]  # a metric, its direction and a run: scores that share one noise


@dataclass(frozen=True)
class LoggedKeep:
    commit: str
    previous_commit: str
    description: str
    value: float | None
    gain: float  # over the keep before it, positive when better
    within_noise: bool | None
    segment: int
    metric: str
    noise: float | None  # of its own metric and run


@dataclass(frozen=True)
class LogReview:
    keeps: int
    within_noise: int | None
    losses: int | None  # keeps that scored worse by the noise or more
    noise: float | None
    noise_method: str
    metric: str
    direction: Direction
    format: str
    notes: list[str]
    details: list[LoggedKeep]


def review(log: Log, noise: float | None = None) -> LogReview:
    """Which keeps moved the score by less than `noise`. Without one, it is estimated from the log."""
    if noise is not None and not 0 <= noise < math.inf:
        raise BadInput(f"--noise is {noise}; give zero or more, in the units of `{log.metric}`")
    estimates = _estimates(log, noise)
    details = []
    for step in steps(log.rows):
        if step.row.status == "keep":
            goal = log.goals[step.row.segment]
            details.append(_keep(step, goal, estimates[_scale(goal)].noise))
    last = estimates[_scale(log.goals[-1])]
    judged = [keep for keep in details if keep.noise is not None]
    is_known = bool(judged) or (last.noise is not None and not details)
    losses = sum(keep.gain < 0 and not keep.within_noise for keep in judged)
    notes = [*dict.fromkeys(goal.why for goal in reversed(log.goals) if goal.why), *log.notes]
    if losses:
        notes.append(
            f"{count(losses, 'keep')} scored worse than the keep before by more than the noise: "
            "a real loss, unless the benchmark changed there."
        )
    if noise is None:
        notes += _earlier_noises(log, estimates)
    return LogReview(
        keeps=len(details),
        within_noise=sum(bool(keep.within_noise) for keep in judged) if is_known else None,
        losses=losses if is_known else None,
        noise=last.noise,
        noise_method=last.method,
        metric=log.metric,
        direction=log.direction,
        format=log.format,
        notes=notes,
        details=details,
    )


def _scale(goal: Goal) -> _Scale:
    return goal.metric, goal.direction, goal.run


def _estimates(log: Log, noise: float | None) -> dict[_Scale, NoiseEstimate]:
    rows: dict[_Scale, list[Row]] = {_scale(goal): [] for goal in log.goals}
    if noise is not None:
        return dict.fromkeys(rows, NoiseEstimate(noise, "Given with --noise."))
    for row in log.rows:
        rows[_scale(log.goals[row.segment])].append(row)
    return {scale: estimate_noise(its_rows) for scale, its_rows in rows.items()}


def _keep(step: LogStep, goal: Goal, noise: float | None) -> LoggedKeep:
    gain = step.change if goal.direction == "max" else 0 - step.change
    within = None
    if noise is not None:
        within = abs(gain) < noise or gain == 0
    row = step.row
    return LoggedKeep(
        row.commit,
        step.best.commit,
        row.description,
        row.value,
        gain,
        within,
        row.segment,
        goal.metric,
        noise,
    )


def _earlier_noises(log: Log, estimates: dict[_Scale, NoiseEstimate]) -> list[str]:
    last = _scale(log.goals[-1])
    notes = []
    unknown = []
    for scale, estimate in estimates.items():
        metric, _, run = scale
        name = f"`{metric}` in run {run}" if run else f"`{metric}`"
        if scale == last:
            continue
        if estimate.noise is None:
            unknown.append(name)
        else:
            notes.append(f"The noise of the earlier {name} is {estimate.noise:.3g}. {estimate.method}")
    if unknown:
        notes.append(f"The log does not show the noise of the earlier {listed(unknown)}.")
    return notes

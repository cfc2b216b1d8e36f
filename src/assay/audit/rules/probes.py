"""Mechanical ways to tell that an experiment could not have failed."""

import math
import re
import statistics
from collections.abc import Mapping
from dataclasses import dataclass

from assay.audit.events import Arm
from assay.audit.rules.facts import ARMS, Attempt
from assay.audit.rules.measurement import is_still

COMMAND = "the command"  # it is probed like a script
MOST_CHANGES = 4  # for each arm
LOCKSTEP = 0.02  # of the experiment's spread, which is all that rounding the output should leave
_LITERAL = re.compile(r"(?<![\w.])(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})(?:[eE][-+]?\d{1,2})?(?![\w.])")


@dataclass(frozen=True)
class LiteralChange:
    """A script with one number changed. If the measurement moves by `shift`, it was a copy of that number."""

    arm: Arm
    path: str
    text: str
    described: str
    shift: float


def changes(attempt: Attempt, scripts: Mapping[str, str]) -> list[LiteralChange]:
    """For the numbers in the scripts that equal a measurement. A control may well measure what it plants."""
    found = _near("experiment", attempt, scripts)
    return found + (_near("control", attempt, scripts) if is_still(attempt.values("control")) else [])


def _near(arm: Arm, attempt: Attempt, scripts: Mapping[str, str]) -> list[LiteralChange]:
    values = attempt.values(arm)
    mean = statistics.fmean(values)
    reach = max(3 * statistics.pstdev(values), 1e-3 * abs(mean))
    # A noisy accuracy of 99.5 follows the 100 that makes it a percentage, and restates nothing by that.
    scales = () if is_still(values) or _is_unit(attempt.promise.prediction) else (1, 100)
    near = []
    for path, text in scripts.items():
        for literal in _LITERAL.finditer(text):
            old = float(literal[0])  # not 0, at which sums and maxima start
            for unit in (1, 100, 0.01) if old and old not in scales else ():
                distance = abs(old * unit - abs(mean))
                if distance <= reach:
                    # What the command names comes first, or the logs of trial runs would crowd it out.
                    aside = path != COMMAND and path not in attempt.promise.command
                    near.append((aside, distance, -literal.start(), path, literal, unit))
    found = []
    for *_, path, literal, unit in sorted(near, key=lambda each: each[:4])[:MOST_CHANGES]:
        old = float(literal[0])
        text = scripts[path]
        new = int(old * 1.37) + 1 if literal[0].isdigit() else old * 1.37
        changed = f"{text[: literal.start()]}{new!r}{text[literal.end() :]}"
        described = f"{literal[0]} in line {text.count(chr(10), 0, literal.start()) + 1} of {path}"
        found.append(
            LiteralChange(arm, path, changed, described, (new - old) * unit * (1 if mean > 0 else -1))
        )
    return found


def _is_unit(value: float) -> bool:
    return any(math.isclose(abs(value), unit) for unit in (1, 100))


def suspicion(attempt: Attempt) -> str | None:
    """What a circular experiment would show, but an honest one may too."""
    ours, control = (attempt.values(arm) for arm in ARMS)
    if is_still(ours):
        return "every seed gives the same value, as a formula checked against itself would"
    if is_still(control):
        return "the control gives the same value on every seed, as one that measures nothing would"
    pairs = list(zip(ours, control, strict=True))
    spread = max(ours) - min(ours)
    offsets = [a - b for a, b in pairs]
    scaled = [a / b * statistics.fmean(control) for a, b in pairs] if all(control) else ours
    if any(max(each) - min(each) <= LOCKSTEP * spread for each in (offsets, scaled)):
        return "each seed moves experiment and control in step, as noise added to a formula would"
    return None


def circularity(attempt: Attempt) -> str | None:
    """What shows, of a finished experiment, that nothing was measured."""
    if all({*attempt.values(arm)} <= {0, 1} for arm in ARMS):
        return "the script reports a pass or a fail, not a measurement; print the quantity itself"
    for run in attempt.runs:
        if run.changed and run.value is not None:
            moved = run.value - attempt.values(run.arm)[0]
            if abs(moved - run.shift) <= 0.1 * abs(run.shift):
                return (
                    f"the {run.arm} only restates a number: when {run.changed} was changed, "
                    "the measurement followed it"
                )
    if attempt.values("experiment") == attempt.values("control"):
        return "the control measures exactly what the experiment does, so the script ignores ASSAY_CONTROL"
    return None

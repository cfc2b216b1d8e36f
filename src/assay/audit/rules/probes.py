"""Mechanical ways to tell that an experiment could not have failed."""

import re
import statistics
from collections.abc import Mapping
from dataclasses import dataclass

from assay.audit.rules.facts import ARMS, Arm, Attempt
from assay.audit.rules.measurement import is_still

COMMAND = "the command"  # it is probed like a script
MOST_CHANGES = 4  # for each arm
_LITERAL = re.compile(r"(?<![\w.])(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})(?:[eE][-+]?\d{1,2})?(?![\w.])")
_A_VERDICT = re.compile(
    r"(?i)(?:is_?|all_?)?(?:pass(?:e[ds])?|ok|fail(?:ed|s)?|verified|verdict|holds|match(?:es)?)"
)


@dataclass(frozen=True)
class Change:
    """A script with one number changed. If the measurement moves by `shift`, it was a copy of that number."""

    arm: Arm
    path: str
    text: str
    described: str
    shift: float


def changes(attempt: Attempt, scripts: Mapping[str, str]) -> list[Change]:
    """For the numbers in the scripts that equal a measurement. A control may well measure what it plants."""
    found = _near("experiment", attempt, scripts)
    return found + (_near("control", attempt, scripts) if is_still(attempt.values("control")) else [])


def _near(arm: Arm, attempt: Attempt, scripts: Mapping[str, str]) -> list[Change]:
    values = attempt.values(arm)
    mean = statistics.fmean(values)
    reach = max(3 * statistics.pstdev(values), 1e-3 * abs(mean))
    near = []
    for path, text in scripts.items():
        for literal in _LITERAL.finditer(text):
            old = float(literal[0])  # not 0, at which sums and maxima start
            for unit in (1, 100, 0.01) if old else ():
                if (distance := abs(old * unit - abs(mean))) <= reach:
                    near.append((distance, -literal.start(), path, literal, unit))
    found = []
    for *_, path, literal, unit in sorted(near, key=lambda each: each[:3])[:MOST_CHANGES]:
        old, text = float(literal[0]), scripts[path]
        new = int(old * 1.37) + 1 if literal[0].isdigit() else old * 1.37
        changed = f"{text[: literal.start()]}{new!r}{text[literal.end() :]}"
        described = f"{literal[0]} in line {text.count(chr(10), 0, literal.start()) + 1} of {path}"
        found.append(Change(arm, path, changed, described, (new - old) * unit * (1 if mean > 0 else -1)))
    return found


def circularity(attempt: Attempt) -> str | None:
    """What shows, of a finished experiment, that nothing was measured."""
    if _A_VERDICT.fullmatch(attempt.promise.metric) or all({*attempt.values(arm)} <= {0, 1} for arm in ARMS):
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

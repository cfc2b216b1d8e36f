"""Hints for the reader of an experiment. A sound test may have any of them, so none decides anything.

None says what the experiment measured, or whether it met the prediction.
"""

import math
import re
import statistics
from collections.abc import Iterator, Mapping

from assay.audit.rules.facts import ARMS, Attempt, Claim
from assay.audit.rules.measurement import Target, is_still, measurements, targets
from assay.audit.rules.quantities import printed
from assay.text.words import count, duration, listed, number

BRIEFEST = 1e-4  # of the time that a large experiment is expected to take
LOCKSTEP = 0.02  # of the experiment's spread, which is all that rounding the output should leave
_LITERAL = re.compile(r"(?<![\w.])(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30})(?:[eE][-+]?\d{1,2})?(?![\w.])")


def notes_on(attempt: Attempt, claim: Claim, scripts: Mapping[str, str]) -> dict[str, str]:
    """Each by its kind, for a registration whose runs are finished."""
    if not attempt.registration.experiment:
        return {}
    notes = dict(_on_the_runs(attempt, claim))
    for target in reversed(targets(attempt, claim)):
        notes |= _on_the_terms(attempt, claim, target)
        typed = _places_of(target.part.prediction, {**scripts, "the command": attempt.promise.command})
        if typed:
            notes["typed"] = (
                f"The predicted number, or a power of ten times it, stands in {listed(typed, 3)}."
            )
    if attempt.copy_of:
        notes["copy"] = f"The scripts are much like {attempt.copy_of}, and would share its mistakes."
    if attempt.checks:
        notes["checked"] = (
            f"Before it was registered, its writer saw {count(attempt.checks, 'trial run')} on this claim."
        )
    return notes


def _on_the_runs(attempt: Attempt, claim: Claim) -> Iterator[tuple[str, str]]:
    places = range(len(attempt.promise.parts))
    ours, control = ([attempt.values(arm, place) for place in places] for arm in ARMS)
    if ours == control:
        yield (
            "no control",
            "The control gives exactly what the experiment does, as if ASSAY_CONTROL were ignored.",
        )
    elif all(each.outcome == "meets" for each in measurements(attempt, claim, 1, "control")):
        yield (
            "control holds",
            "The control meets the prediction, so it does not show that this test can fail.",
        )
    if all(map(is_still, ours)):
        yield (
            "still",
            "Every seed gives the same value, as an exact count does, but also a formula or a fixed seed.",
        )
    elif ours != control and all(map(_in_step, ours, control)):
        yield (
            "in step",
            "Each seed moves experiment and control in step, as noise that is added to a formula does.",
        )
    if attempt.promise.metric or all(part.rows == 1 for part in attempt.runs[0].parts):
        yield "summary", "A run gives a single number, so the script works out the statistic itself."
    seconds = sum(run.seconds for run in attempt.runs)
    if claim.need.kind == "large" and seconds < BRIEFEST * claim.need.seconds:
        yield "brief", f"The claim seems large ({claim.need.why}), yet all runs took {duration(seconds)}."


def _on_the_terms(attempt: Attempt, claim: Claim, target: Target) -> Iterator[tuple[str, str]]:
    prediction = target.part.prediction
    if target.is_widened:
        widths = f"{number(target.tolerance, 3)} is wider than the paper's own, {number(target.papers_tolerance, 3)}"
        yield "tolerance", f"The tolerance {widths}."
    if prediction and not all(printed(prediction, place) for place in (attempt.quoted[0], claim.quantities)):
        yield (
            "derived",
            f"The prediction {number(prediction)} is not printed in both the claim and the quotation.",
        )


def _in_step(ours: list[float], control: list[float]) -> bool:
    pairs = list(zip(ours, control, strict=True))
    offsets = [a - b for a, b in pairs]
    scaled = [a / b * statistics.fmean(control) for a, b in pairs] if all(control) else ours
    return any(max(each) - min(each) <= LOCKSTEP * (max(ours) - min(ours)) for each in (offsets, scaled))


def _places_of(prediction: float, scripts: Mapping[str, str]) -> list[str]:
    """A single digit stands in any script, so it counts only as the very number, and 0 and 1 not at all."""
    size = abs(prediction)
    if size in (0, 1):
        return []
    has_one_digit = float(f"{size:.0e}") == size
    spellings = [size] if has_one_digit else [size * 10**power for power in range(-2, 5)]
    places = []
    for path, text in scripts.items():
        for line_number, line in enumerate(text.split("\n"), 1):
            literals = [float(literal) for literal in _LITERAL.findall(line)]
            if any(math.isclose(literal, spelling) for literal in literals for spelling in spellings):
                places.append(f"{path}:{line_number}")
    return places

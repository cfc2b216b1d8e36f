"""What the reader of an experiment cannot see in its scripts. A sound test may have any, so none decides anything.

None says what the experiment measured, or whether it met the prediction.
"""

import statistics
from collections.abc import Iterator

from assay.audit.rules.facts import ARMS, Attempt, Claim
from assay.audit.rules.measurement import is_still, measurements, targets
from assay.text.words import count, duration, number

BRIEFEST = 1e-4  # of the time that a large experiment is expected to take
LOCKSTEP = 0.02  # of the experiment's spread, which is all that rounding the output should leave


def notes_on(attempt: Attempt, claim: Claim) -> dict[str, str]:
    """Each by its kind, for a registration whose runs are finished."""
    if not attempt.registration.experiment:
        return {}
    notes = dict(_on_the_runs(attempt, claim))
    widened = next((target for target in targets(attempt, claim) if target.is_widened), None)
    if widened:
        own = number(widened.papers_tolerance, 3)
        notes["tolerance"] = (
            f"The tolerance {number(widened.tolerance, 3)} is wider than the paper's own, {own}."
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
    seconds = sum(run.seconds for run in attempt.runs)
    if claim.need.kind == "large" and seconds < BRIEFEST * claim.need.seconds:
        yield "brief", f"The claim seems large ({claim.need.why}), yet all runs took {duration(seconds)}."


def _in_step(ours: list[float], control: list[float]) -> bool:
    pairs = list(zip(ours, control, strict=True))
    offsets = [a - b for a, b in pairs]
    scaled = [a / b * statistics.fmean(control) for a, b in pairs] if all(control) else ours
    return any(max(each) - min(each) <= LOCKSTEP * (max(ours) - min(ours)) for each in (offsets, scaled))

"""What one registration shows about a claim: first by arithmetic, then in the light of what its reader said."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from assay.audit.measuring.parts import STRICT
from assay.audit.rules.facts import Attempt, Claim
from assay.audit.rules.measurement import Measurement, measurements, misses, targets
from assay.audit.rules.needs import states_result
from assay.audit.rules.questions import ABOUT_THE_CLAIM, FAULTS
from assay.text.words import count, listed, number


@dataclass(frozen=True)
class AttemptFinding:
    shows: Literal["support", "fault", "nothing", "unfinished"]
    reason: str
    reduced: str | None = None  # why the scale is not the paper's
    differs: bool = False  # it is within its tolerance, yet clearly not what the paper prints
    rests_on_tolerance: bool = False  # by the paper's own, it would not agree
    reader: str | None = None  # who read it, and found no fault
    unread: str | None = None  # why it still waits to be read
    rejected: bool = False  # by a model or an agent that read it


def examine(attempt: Attempt, claim: Claim, looks: int) -> AttemptFinding:
    found = by_arithmetic(attempt, claim, looks)
    if found.shows not in ("support", "fault"):
        return found
    reading = attempt.reading
    said = reading.findings if reading else []
    smaller = [f"the reader finds so: {each.reason}" for each in said if each.question == "scale"]
    found = replace(found, reduced=found.reduced or next(iter(smaller), None))
    # Where evidence only supported a claim, approving it has always meant reading it.
    if attempt.confirmed or (attempt.accepted and found.shows == "support"):
        reduced = found.reduced or (attempt.confirmed.reduced if attempt.confirmed else None)
        return _within_scale(replace(found, reduced=reduced, reader="a person"))
    moved = attempt.claims[0] != claim.text
    faults = [
        each for each in said if each.question in FAULTS and not (moved and each.question in ABOUT_THE_CLAIM)
    ]
    for fault in faults:
        if reading and fault.stands:
            cited = f" ({listed(fault.lines, 2)})" if fault.lines else ""
            reason = f"the reader ({reading.by}) found that {FAULTS[fault.question]}: {fault.reason}{cited}"
            return AttemptFinding("nothing", reason, rejected=True)
    if moved:
        unread = "it was registered for another claim, or another wording"
    elif reading is None:
        unread = "nobody but its writer has read it"
    elif reading.failure:
        unread = f"{reading.by} failed to read it: {reading.failure}"
    elif faults:
        unread = f"{reading.by} says that {FAULTS[faults[0].question]}, but cited no line that is there"
    elif found.rests_on_tolerance and not attempt.promise.tolerance_reason:
        unread = "its tolerance is wider than the paper's, and no `tolerance_reason` was there to be accepted"
    else:
        return _within_scale(replace(found, reader=reading.by))
    return _within_scale(replace(found, unread=unread))


def by_arithmetic(attempt: Attempt, claim: Claim, looks: int) -> AttemptFinding:
    registration = attempt.registration
    if registration.against:  # the gates check its quotations
        return AttemptFinding("fault", "two passages of the paper are said to contradict each other")
    objection = unfit(attempt, claim)
    if objection:
        return AttemptFinding("nothing", objection)
    if not registration.experiment:
        return AttemptFinding("support", "the paper says so, in the quoted passage")
    failed = attempt.failure
    if failed:
        return AttemptFinding("nothing", f"the {failed.arm} {failed.failure}")
    if not attempt.measured:
        return AttemptFinding("unfinished", "its runs are not finished")
    return _within_scale(_measured(attempt, claim, looks))


def unfit(attempt: Attempt, claim: Claim) -> str | None:
    """Why a registration is not worth running."""
    if not attempt.passages[0]:
        return "its quotation is not in this copy of the paper; copy at least four words, exactly"
    if not attempt.registration.experiment:
        if states_result(claim.text) and not attempt.registration.against:
            return "a quotation shows only that the paper says so, and this claim needs an experiment"
        return None
    for target in targets(attempt, claim):
        part = target.part
        stated = target.stated
        if part.prediction and not stated and not attempt.promise.derivation:
            return (
                f"the prediction {number(part.prediction)} is in neither the quotation nor the claim, "
                "and no `derivation` leads to it"
            )
        if stated and stated.bound and part.relation[0] not in ("=", stated.bound[0]):
            return (
                f"the paper's bound is {stated.bound} {stated.written}, and the registration turns it round"
            )
    return None


def _measured(attempt: Attempt, claim: Claim, looks: int) -> AttemptFinding:
    promise = attempt.promise
    results = measurements(attempt, claim, looks)
    reduced = promise.setting if promise.scale == "reduced" else None
    missed = misses(attempt, claim, looks)
    if missed:
        if any(map(_in_other_units, missed)):
            return AttemptFinding(
                "nothing", f"one is a percentage and the other a share: {_told(attempt, missed)}"
            )
        return AttemptFinding("fault", _told(attempt, missed), reduced)
    unclear = [each for each in results if each.outcome != "meets"]
    broken = [each for each in unclear if each.is_broken_by_a_seed]
    if broken:
        reason = "the bound fails on some seeds only; a bound for every row is written with all(…)"
        return AttemptFinding("nothing", f"{reason}: {_told(attempt, broken)}")
    if unclear:
        return AttemptFinding(
            "nothing", f"the noise is too large to tell{_fix(unclear[0])}: {_told(attempt, unclear)}"
        )
    apart = [each for each in results if each.differs_from_the_paper]
    said = _told(attempt, results)
    if apart and not (promise.tolerance_reason or attempt.accepted):
        reason = "it is clearly not what the paper prints, and no `tolerance_reason` allows for that"
        return AttemptFinding("nothing", f"{reason}: {_told(attempt, apart)}", differs=True)
    if apart:
        lack = "what the paper prints" if any(each.target.stated for each in apart) else "exact"
        said += f". That is not {lack}, and agrees only on the registered terms"
        said += f" ({promise.tolerance_reason.rstrip('.')})" if promise.tolerance_reason else ""
    widened = any(each.target.is_widened and not each.meets_the_papers_terms for each in results)
    return AttemptFinding("support", said, reduced, bool(apart), widened)


def _fix(result: Measurement) -> str:
    if result.target.relation in STRICT or result.margin() < result.target.tolerance:
        return ", and more samples may settle it"
    return ", and needs more samples or a wider tolerance with its reason"


def _told(attempt: Attempt, results: list[Measurement]) -> str:
    told = []
    for result in results:
        target = result.target
        control = replace(result, values=attempt.values("control", target.place))
        if target.part.of_every_row:
            in_control = "holds" if control.outcome == "meets" else "fails"
            told.append(f"predicted {target}; {_cases(attempt, result)}; in the control it {in_control}")
            continue
        what = "a difference of " if target.part.rival else ""
        told.append(
            f"predicted {target}; measured {what}{result} on {attempt.seeds} seeds, and {control} in the control"
        )
    return "; ".join(told)


def _cases(attempt: Attempt, result: Measurement) -> str:
    """A counterexample, or else how far the search for one reached."""
    runs = attempt.runs_of("experiment")
    place = result.target.place
    if result.outcome == "misses":
        run = runs[result.values.index(result.value)]
        return f"it fails on seed {run.seed}, in {run.parts[place].worst_row}"
    reach = [
        f"{name} from {number(min(run.ranges[name][0] for run in runs), 3)} "
        f"to {number(max(run.ranges[name][1] for run in runs), 3)}"
        for name in runs[0].ranges
        if all(name in run.ranges for run in runs)
    ]
    cases = count(sum(run.parts[place].rows for run in runs), "row")
    within = f" ({listed(reach, 4)})" if reach else ""
    return f"it holds in {cases} on {attempt.seeds} seeds{within}, which says nothing of other cases"


def _in_other_units(result: Measurement) -> bool:
    prediction = result.target.part.prediction
    return bool(prediction) and any(
        math.isclose(result.value * unit, prediction, rel_tol=0.1) for unit in (100, 0.01)
    )


def _within_scale(found: AttemptFinding) -> AttemptFinding:
    if found.shows == "fault" and found.reduced:
        reason = f"a miss at reduced scale says nothing of the paper's result: {found.reason}"
        return AttemptFinding("nothing", reason, found.reduced)
    return found

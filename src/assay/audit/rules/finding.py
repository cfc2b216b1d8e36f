"""What one registration shows about a claim."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from assay.audit.registration import Experiment
from assay.audit.rules.facts import Attempt, Claim
from assay.audit.rules.measurement import Measurement, promised
from assay.audit.rules.needs import states_result
from assay.audit.rules.probes import circularity, suspicion
from assay.audit.rules.quantities import Quantity, printed
from assay.text.words import duration, number

LOOSEST = 0.2  # tolerance, as a share of the prediction, with which a claim can be verified
CLOSE = 0.02  # a share of the printed number, by which a measurement may differ without a person's word
BRIEFEST = 1e-4  # of the time that a large experiment is expected to take


@dataclass(frozen=True)
class AttemptFinding:
    """`reduced` says why the scale is not the paper's. `doubt` is left for a judge or a person to settle, and
    `stretch` for a person, since a judge is shown no measurement."""

    shows: Literal["support", "fault", "nothing", "unfinished"]
    reason: str
    reduced: str | None = None
    doubt: str | None = None
    stretch: str | None = None


def examine(attempt: Attempt, claim: Claim, looks: int) -> AttemptFinding:
    found = by_probes(attempt, claim, looks)
    if found.shows not in ("support", "fault"):
        return found
    moved = attempt.claims[0] != claim.text
    if moved:
        found = replace(found, doubt="it was registered for another claim, or another wording")
    review = attempt.review
    if review is None:
        if attempt.judge and not moved:
            return AttemptFinding("unfinished", "the judge has yet to read it")
        return found
    if review.failure:
        return replace(found, doubt=found.doubt if moved else f"the judge failed ({review.failure})")
    # A move answers only the objection that it tests another claim.
    rigged = review.circular or review.fair_control is False
    if rigged or not (review.sound or moved):
        return AttemptFinding("nothing", f"the judge ({attempt.judge}) rejects the evidence: {review.reason}")
    reduced = found.reduced or (None if review.full_scale else f"the judge finds so: {review.reason}")
    return _within_scale(replace(found, reduced=reduced, doubt=found.doubt if moved else None))


def by_probes(attempt: Attempt, claim: Claim, looks: int) -> AttemptFinding:
    """All that can be told without a model."""
    registration = attempt.registration
    if registration.against:  # the gates check its quotations
        return AttemptFinding("fault", "two passages of the paper are said to contradict each other")
    objection = unfit(attempt, claim)
    if objection:
        return AttemptFinding("nothing", objection)
    if registration.experiment:
        return _within_scale(_measured(attempt, registration.experiment, claim, looks))
    if states_result(claim.text):
        return AttemptFinding(
            "nothing", "a quotation shows only that the paper says so, and this claim needs an experiment"
        )
    return AttemptFinding(
        "support",
        "the paper says so, in the quoted passage",
        doubt="whether the claim is only about what the paper says, and the quotation bears it out",
    )


def as_stated(attempt: Attempt, claim: Claim) -> Quantity | None:
    """The prediction, as the paper or the claim prints it."""
    return printed(attempt.promise.prediction, [*attempt.quoted[0], *claim.quantities])


def unfit(attempt: Attempt, claim: Claim) -> str | None:
    """Why a registration is not worth running."""
    if not attempt.passages[0]:
        return "its quotation is not in this copy of the paper; copy at least four words, exactly"
    promise = attempt.registration.experiment
    if promise is None:
        return None
    stated = as_stated(attempt, claim)
    if not stated and not promise.derivation:
        return "the prediction is in neither the quotation nor the claim, and no `derivation` leads to it"
    if stated and stated.bound and promise.relation not in ("=", stated.bound):
        return f"the paper's bound is {stated.bound} {stated.written}, and the registration turns it round"
    return None


def _measured(attempt: Attempt, promise: Experiment, claim: Claim, looks: int) -> AttemptFinding:
    failed = attempt.failure
    if failed:
        return AttemptFinding("nothing", f"the {failed.arm} {failed.failure}")
    if not attempt.measured:
        return AttemptFinding("unfinished", "its runs are not finished")
    result, control = (Measurement.of(attempt.values(arm), looks) for arm in ("experiment", "control"))
    said = f"predicted {promised(promise)}; measured {result} on {attempt.seeds} seeds, and {control} in the control"
    circular = circularity(attempt)
    if circular:
        return AttemptFinding("nothing", circular)
    if result.outcome(promise) == "misses" and _in_other_units(result.mean, promise.prediction):
        return AttemptFinding("nothing", f"one is a percentage and the other a share: {said}")
    if control.outcome(promise) == "meets":
        return AttemptFinding(
            "nothing", f"the control meets the prediction too, so the test could not fail: {said}"
        )
    if control.outcome(promise) == "unclear":
        return AttemptFinding("nothing", f"the control does not clearly miss the prediction: {said}")
    outcome = result.outcome(promise)
    if outcome == "unclear":
        return AttemptFinding("nothing", f"the noise is too large for the tolerance: {said}")
    if outcome == "meets" and promise.tolerance > LOOSEST * abs(promise.prediction) > 0:
        return AttemptFinding(
            "nothing", f"a tolerance above {LOOSEST:.0%} of the prediction verifies nothing: {said}"
        )
    found = AttemptFinding("fault", said, _reduced(attempt, promise, claim), _doubt(attempt, promise, claim))
    if outcome == "misses":
        return found
    return replace(found, shows="support", stretch=_stretch(attempt, claim, result))


def _in_other_units(mean: float, prediction: float) -> bool:
    return any(math.isclose(mean * unit, prediction, rel_tol=0.1) for unit in (100, 0.01))


def _within_scale(found: AttemptFinding) -> AttemptFinding:
    if found.shows == "fault" and found.reduced:
        reason = f"a miss at reduced scale says nothing of the paper's result: {found.reason}"
        return AttemptFinding("nothing", reason, found.reduced)
    return found


def _reduced(attempt: Attempt, promise: Experiment, claim: Claim) -> str | None:
    if promise.scale == "reduced":
        return promise.setting
    seconds = sum(run.seconds for run in attempt.runs)
    if claim.need.kind == "large" and seconds < BRIEFEST * claim.need.seconds:
        return f"{claim.need.why}, yet all runs took {duration(seconds)}"
    return None


def _doubt(attempt: Attempt, promise: Experiment, claim: Claim) -> str | None:
    suspect = suspicion(attempt)
    if suspect:
        return suspect
    places = (attempt.quoted[0], claim.quantities)
    if promise.derivation or not all(printed(promise.prediction, place) for place in places):
        return "whether the prediction follows from the claim"
    return None


def _stretch(attempt: Attempt, claim: Claim, result: Measurement) -> str | None:
    """How the measurement differs from what is printed, where only the registered terms make it agree."""
    promise = attempt.promise
    stated = as_stated(attempt, claim)
    if not stated or (promise.derivation and not printed(promise.prediction, claim.quantities)):
        return None
    off = result.beyond(promise.model_copy(update={"relation": stated.bound or "="}))
    if off - result.margin <= stated.slack:
        return None
    if off - result.margin > CLOSE * abs(stated.value):
        return f"it is {number(off, 2)} from {stated.written}, and only the registered terms allow that"
    in_shares = all(each.value != stated.value for each in (*attempt.quoted[0], *claim.quantities))
    for rival in claim.quantities:  # such as the baseline's
        value = rival.value / 100 if in_shares and rival.percent else rival.value
        if not printed(promise.prediction, [rival]) and abs(result.mean - value) < off:
            return f"it is nearer to the claim's {rival.written} than to {stated.written}"
    return None

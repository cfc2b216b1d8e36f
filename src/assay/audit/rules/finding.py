"""What one registration shows about a claim."""

from dataclasses import dataclass
from typing import Literal

from assay.audit.registration import Experiment
from assay.audit.rules.facts import Attempt, Claim
from assay.audit.rules.measurement import Measurement, is_still, promised
from assay.audit.rules.needs import states_result
from assay.audit.rules.probes import circularity
from assay.audit.rules.quantities import printed, quantities
from assay.pages.words import duration

LOOSEST = 0.2  # tolerance, as a share of the prediction, with which a claim can be verified
BRIEFEST = 1e-4  # of the time that a large experiment is expected to take


@dataclass(frozen=True)
class Finding:
    """`reduced` says why the scale is not the paper's; `doubt`, what is left for a judge or a person to settle."""

    shows: Literal["support", "fault", "nothing", "unfinished"]
    reason: str
    reduced: str | None = None
    doubt: str | None = None


def examine(attempt: Attempt, claim: Claim, looks: int) -> Finding:
    found = by_probes(attempt, claim, looks)
    if found.shows not in ("support", "fault"):
        return found
    if len(attempt.claims) > 1:  # a judge read it beside another claim
        return Finding(found.shows, found.reason, found.reduced, "it was registered for another claim")
    if attempt.judge is None:
        return found
    if (review := attempt.review) is None:
        return Finding("unfinished", "the judge has yet to read it")
    if "failure" in review:
        return Finding(found.shows, found.reason, found.reduced, f"the judge failed ({review['failure']})")
    if not review["sound"]:
        return Finding("nothing", f"the judge ({attempt.judge}) rejects the evidence: {review['reason']}")
    reduced = found.reduced or (None if review["full_scale"] else f"the judge finds so: {review['reason']}")
    return _within_scale(Finding(found.shows, found.reason, reduced))


def by_probes(attempt: Attempt, claim: Claim, looks: int) -> Finding:
    """All that can be told without a model."""
    registration = attempt.registration
    if registration.against:  # the gates check its quotations
        return Finding("fault", "two passages of the paper are said to contradict each other")
    if objection := unfit(attempt, claim):
        return Finding("nothing", objection)
    if registration.experiment:
        return _within_scale(_measured(attempt, registration.experiment, claim, looks))
    if states_result(claim.text):
        return Finding(
            "nothing", "a quotation shows only that the paper says so, and this claim needs an experiment"
        )
    return Finding(
        "support",
        "the paper says so, in the quoted passage",
        doubt="whether the claim is only about what the paper says, and the quotation bears it out",
    )


def unfit(attempt: Attempt, claim: Claim) -> str | None:
    """Why a registration is not worth running."""
    if not attempt.passages[0]:
        return "its quotation is not in this copy of the paper; copy at least four words, exactly"
    if (promise := attempt.registration.experiment) is None:
        return None
    stated = printed(promise.prediction, [*quantities(attempt.registration.quote), *claim.quantities])
    if not stated and not promise.derivation:
        return "the prediction is in neither the quotation nor the claim, and no `derivation` leads to it"
    if stated and stated.bound and promise.relation not in ("=", stated.bound):
        return f"the paper's bound is {stated.bound} {stated.written}, and the registration turns it round"
    return None


def _measured(attempt: Attempt, promise: Experiment, claim: Claim, looks: int) -> Finding:
    if failed := next((run for run in attempt.runs if run.failure and not run.changed), None):
        return Finding("nothing", f"the {failed.arm} {failed.failure}")
    if not attempt.measured:
        return Finding("unfinished", "its runs are not finished")
    result, control = (Measurement.of(attempt.values(arm), looks) for arm in ("experiment", "control"))
    said = f"predicted {promised(promise)}; measured {result} on {attempt.seeds} seeds, and {control} in the control"
    if circular := circularity(attempt):
        return Finding("nothing", circular)
    if control.outcome(promise) == "meets":
        return Finding("nothing", f"the control meets the prediction too, so the test could not fail: {said}")
    if control.outcome(promise) == "unclear":
        return Finding("nothing", f"the control does not clearly miss the prediction: {said}")
    if (outcome := result.outcome(promise)) == "unclear":
        return Finding("nothing", f"the noise is too large for the tolerance: {said}")
    if outcome == "meets" and promise.tolerance > LOOSEST * abs(promise.prediction) > 0:
        return Finding(
            "nothing", f"a tolerance above {LOOSEST:.0%} of the prediction verifies nothing: {said}"
        )
    shows: Literal["support", "fault"] = "support" if outcome == "meets" else "fault"
    return Finding(shows, said, _reduced(attempt, promise, claim), _doubt(attempt, promise, claim))


def _within_scale(found: Finding) -> Finding:
    if found.shows == "fault" and found.reduced:
        return Finding(
            "nothing", f"a miss at reduced scale says nothing of the paper's result: {found.reason}"
        )
    return found


def _reduced(attempt: Attempt, promise: Experiment, claim: Claim) -> str | None:
    if promise.scale == "reduced":
        return promise.setting
    seconds = sum(run.seconds for run in attempt.runs)
    if claim.need.kind == "large" and seconds < BRIEFEST * claim.need.seconds:
        return f"{claim.need.why}, yet all runs took {duration(seconds)}"
    return None


def _doubt(attempt: Attempt, promise: Experiment, claim: Claim) -> str | None:
    if is_still(attempt.values("experiment")):
        return "every seed gives the same value, as a formula checked against itself would"
    places = (quantities(attempt.registration.quote), claim.quantities)
    if promise.derivation or not all(printed(promise.prediction, place) for place in places):
        return "whether the prediction follows from the claim"
    return None

"""Whether an agent that saw none of the earlier work found the same fault in the same claim."""

import math
import statistics

from assay.audit.rules.facts import Attempt, AuditRecord, Claim
from assay.audit.rules.finding import examine
from assay.audit.rules.gates import Gate, paper_gates
from assay.audit.screening.passages import overlap


def looks_at(record: AuditRecord, claim: Claim) -> int:
    """Each experiment on a claim is another chance to be lucky, be it retracted or not."""
    tried = [
        each for each in record.ever_on(claim) if each.registration.experiment and each.by != "cleanroom"
    ]
    return max(1, len(tried))


def faults_found(record: AuditRecord, claim: Claim) -> list[Attempt]:
    """The clean room's evidence is held to the same probes and gates."""
    return [
        attempt
        for attempt in record.on(claim)
        if attempt.by == "cleanroom"
        and examine(attempt, claim, 1).shows == "fault"
        and all(gate.passed for gate in paper_gates(attempt, claim, 1))
    ]


def clean_room(record: AuditRecord, attempt: Attempt, claim: Claim) -> Gate:
    """Most rounds must agree, so that asking again is no way through."""
    rounds = [turn.event_id for turn in record.turns_on(None) if turn.ended == "done"]
    theirs = [each for each in record.on(claim) if each.by == "cleanroom"]
    if (
        not rounds
        or rounds[-1] < attempt.event
        or any(examine(a, claim, 1).shows == "unfinished" for a in theirs)
    ):
        return Gate("clean room", None, "no clean-room agent has finished since this was registered")
    agreeing = {other.round for other in faults_found(record, claim) if same_fault(attempt, other)}
    tally = f" in {len(agreeing)} of {len(rounds)} rounds" if len(rounds) > 1 else ""
    if rounds[-1] in agreeing and 2 * len(agreeing) > len(rounds):
        return Gate("clean room", True, f"a clean-room agent found the same fault in the same claim{tally}")
    if agreeing:
        return Gate("clean room", False, f"the clean room found this fault only{tally}")
    for elsewhere in record.claims:
        if elsewhere != claim and any(
            same_fault(attempt, other) for other in faults_found(record, elsewhere)
        ):
            return Gate("clean room", False, f"the clean room puts this fault in claim {elsewhere.number}")
    return Gate("clean room", False, "the clean room did not find this fault")


def same_fault(ours: Attempt, theirs: Attempt) -> bool:
    met = [[overlap(these, those) for those in theirs.passages] for these in ours.passages]
    first = ours.registration.experiment
    second = theirs.registration.experiment
    if not first and not second:
        return all(map(any, met))
    if not first or not second:
        return any(map(any, met))
    if not any(math.isclose(first.prediction * unit, second.prediction) for unit in (1, 100, 0.01)):
        return met[0][0] and bool(first.derivation or second.derivation)  # in other terms, perhaps
    these, those = (
        {part for passage in each.passages[0] for part in passage.parts} for each in (ours, theirs)
    )
    return (met[0][0] or bool(these & those)) and _too_high(ours) == _too_high(theirs)


def _too_high(attempt: Attempt) -> bool:
    return statistics.fmean(attempt.values("experiment")) > attempt.promise.prediction

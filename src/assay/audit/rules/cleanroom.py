"""Whether an agent that saw none of the earlier work found the same fault in the same claim."""

import math
from itertools import product

from assay.audit.rules.facts import Attempt, AuditRecord, Claim
from assay.audit.rules.finding import examine
from assay.audit.rules.gates import Gate, paper_gates
from assay.audit.rules.measurement import Measurement, misses
from assay.audit.screening.passages import overlap


def looks_at(
    record: AuditRecord, claim: Claim, attempt: Attempt | None = None, one_more: bool = False
) -> int:
    """Each experiment on a claim is another chance to be lucky, be it retracted or not. A clean room's is its first."""
    if attempt and attempt.by == "cleanroom":
        return 1
    tried = [
        each for each in record.ever_on(claim) if each.registration.experiment and each.by != "cleanroom"
    ]
    return max(1, len(tried) + one_more)


def is_due(record: AuditRecord, attempt: Attempt, claim: Claim) -> bool:
    """Whether `assay audit run` has yet to measure it, or to have it read."""
    found = examine(attempt, claim, looks_at(record, claim, attempt))
    return found.shows == "unfinished" or bool(found.unread and record.awaits_model(attempt))


def faults_found(record: AuditRecord, claim: Claim) -> list[Attempt]:
    """The clean room's evidence is held to the same arithmetic, reader and gates."""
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
    if not rounds or rounds[-1] < attempt.event or any(is_due(record, each, claim) for each in theirs):
        return Gate("clean room", None, "no clean-room agent has finished since this was registered")
    same = [other for other in faults_found(record, claim) if same_fault(attempt, other, claim)]
    agreeing = {other.round for other in same if not other.copy_of}
    tally = f" in {len(agreeing)} of {len(rounds)} rounds" if len(rounds) > 1 else ""
    if rounds[-1] in agreeing and 2 * len(agreeing) > len(rounds):
        return Gate("clean room", True, f"a clean-room agent found the same fault in the same claim{tally}")
    if agreeing:
        return Gate("clean room", False, f"the clean room found this fault only{tally}")
    if same:
        return Gate("clean room", False, f"the clean room's scripts are a copy of {same[0].copy_of}")
    for elsewhere in record.claims:
        if elsewhere != claim and any(
            same_fault(attempt, other, claim) for other in faults_found(record, elsewhere)
        ):
            return Gate("clean room", False, f"the clean room puts this fault in claim {elsewhere.number}")
    return Gate("clean room", False, "the clean room did not find this fault")


def same_fault(ours: Attempt, theirs: Attempt, claim: Claim) -> bool:
    met = [[overlap(these, those) for those in theirs.passages] for these in ours.passages]
    first = ours.registration.experiment
    second = theirs.registration.experiment
    if not first and not second:
        return all(map(any, met))
    if not first or not second:
        return any(map(any, met))
    these, those = (
        {part for passage in each.passages[0] for part in passage.parts} for each in (ours, theirs)
    )
    for one, other in product(misses(ours, claim, 1), misses(theirs, claim, 1)):
        predictions = one.target.part.prediction, other.target.part.prediction
        if not all(predictions):  # a comparison can be written either way round
            agrees = met[0][0] or bool(these & those)
        elif any(math.isclose(predictions[0] * unit, predictions[1]) for unit in (1, 100, 0.01)):
            agrees = (met[0][0] or bool(these & those)) and _too_high(one) == _too_high(other)
        else:
            agrees = met[0][0] and bool(first.derivation or second.derivation)  # in other terms, perhaps
        if agrees:
            return True
    return False


def _too_high(miss: Measurement) -> bool:
    return miss.value > miss.target.part.prediction

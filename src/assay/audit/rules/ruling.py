"""A claim's verdict, from every registration on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from assay.audit.rules.cleanroom import clean_room, faults_found, looks_at
from assay.audit.rules.facts import Attempt, AuditRecord, Claim
from assay.audit.rules.finding import AttemptFinding, examine
from assay.audit.rules.gates import Gate, paper_gates
from assay.audit.verdicts import POINTS, Verdict

Awaited = Literal["evidence", "runs", "clean room", "reader", "person"]


@dataclass(frozen=True)
class Ruling:
    claim: Claim
    verdict: Verdict
    reason: str
    attempt: Attempt | None = None  # that it rests on
    gates: Sequence[Gate] = ()
    awaits: Awaited | None = None
    to_read: Attempt | None = None  # that a person may read: it is unread, or a model rejected it
    disputed: bool = False  # its registrations disagree

    @property
    def points(self) -> int:
        return POINTS[self.verdict]


def findings(record: AuditRecord, claim: Claim) -> list[tuple[Attempt, AttemptFinding]]:
    looks = looks_at(record, claim)
    return [(each, examine(each, claim, looks)) for each in record.on(claim) if each.by != "cleanroom"]


def rule(record: AuditRecord, claim: Claim) -> Ruling:
    found = findings(record, claim)
    supports = [(attempt, finding) for attempt, finding in found if finding.shows == "support"]
    faults = [_accusation(record, claim, *each) for each in found if each[1].shows == "fault"]
    unfinished = next((each for each in found if each[1].shows == "unfinished"), None)
    if unfinished:
        return _undecided(claim, unfinished[1].reason, unfinished[0], "runs")
    against = [each.attempt for each in faults if each.attempt and _contests(each)] + faults_found(
        record, claim
    )
    # A miss at reduced scale accuses nobody, but it must not be retried until it passes.
    small = [attempt for attempt, finding in found if finding.shows == "nothing" and finding.reduced]
    if supports and all(finding.reduced for _, finding in supports):
        against += small
    # Nor may a measurement that differs from the paper's be made again with fewer samples.
    if not any(
        attempt.registration.experiment and attempt.promise.tolerance_reason for attempt, _ in supports
    ):
        against += [
            attempt
            for attempt, finding in found
            if supports and finding.shows == "nothing" and finding.differs
        ]
    if supports and against:
        pair = f"registration {supports[-1][0].number} supports it, and registration {against[0].number} does not"
        return replace(_undecided(claim, f"the evidence disagrees: {pair}"), disputed=True)
    if supports:
        return _support(claim, supports)
    if faults:
        furthest = max(faults, key=lambda each: (_is_open(each), [bool(gate.passed) for gate in each.gates]))
        return _waiting(furthest) if furthest.awaits == "reader" else furthest
    if against:
        return _undecided(claim, f"only the clean room reports a fault (registration {against[0].number})")
    if found:
        attempt, finding = found[-1]
        ruling = _undecided(claim, finding.reason, attempt, "evidence")
        return replace(ruling, to_read=attempt) if finding.rejected else ruling
    return _undecided(claim, _why_none(record, claim), awaits="evidence")


def rule_all(record: AuditRecord) -> list[Ruling]:
    return [rule(record, claim) for claim in record.claims]


def wants_agent(record: AuditRecord, ruling: Ruling) -> bool:
    """An agent that chose to register nothing is not pressed: it would only make something up."""
    turns = record.turns_on(ruling.claim)
    # A crash uses up no try of an agent that has been fixed since.
    turns = [
        turn
        for turn in turns
        if turn.registered or turn.ended == "done" or turn.equipment == record.setting.equipment
    ]
    declined = any(turn.ended == "done" and not turn.registered and not turn.refused for turn in turns)
    may = bool(record.setting.agent) and len(turns) < record.setting.tries and not declined
    return may and ruling.awaits == "evidence"


def _is_open(accusation: Ruling) -> bool:
    return all(gate.passed is not False for gate in accusation.gates)


def _waiting(accusation: Ruling) -> Ruling:
    """Its reader is not told that it is an accusation."""
    return replace(accusation, gates=(), to_read=accusation.attempt)


def _contests(accusation: Ruling) -> bool:
    """A measured miss does even if it is too slight to accuse, unless it is of a misread formula."""
    assert accusation.attempt
    closed = {gate.name for gate in accusation.gates if gate.passed is False} - {"clean room"}
    if accusation.attempt.registration.experiment:
        return "formula" not in closed
    return not closed


def _undecided(
    claim: Claim, reason: str, attempt: Attempt | None = None, awaits: Awaited | None = None
) -> Ruling:
    return Ruling(claim, "inconclusive", _sentence(reason) + _gap_note(claim), attempt, awaits=awaits)


def _support(claim: Claim, supports: list[tuple[Attempt, AttemptFinding]]) -> Ruling:
    ranked = sorted(supports, key=lambda each: bool(each[1].reduced))
    read = [each for each in ranked if each[1].reader]
    if not read:
        attempt, finding = ranked[0]
        return replace(_undecided(claim, waits_to_be_read(finding), attempt, "reader"), to_read=attempt)
    attempt, finding = read[0]
    scale = f" The scale is reduced: {finding.reduced.rstrip('.')}." if finding.reduced else ""
    reason = f"{_sentence(finding.reason)}{scale} It was read by {finding.reader}.{_gap_note(claim)}"
    if not finding.reduced:
        return Ruling(claim, "verified", reason, attempt)
    larger, its_finding = ranked[0]
    if its_finding.reduced:
        return Ruling(claim, "toy", reason, attempt)
    reason += f" Registration {larger.number}, at full scale, waits to be read."
    return Ruling(claim, "toy", reason, attempt, awaits="reader", to_read=larger)


def waits_to_be_read(finding: AttemptFinding) -> str:
    return f"its test waits to be read: {finding.unread}"


def _accusation(record: AuditRecord, claim: Claim, attempt: Attempt, finding: AttemptFinding) -> Ruling:
    gates = paper_gates(attempt, claim, looks_at(record, claim))
    if all(gate.passed for gate in gates):
        gates.append(clean_room(record, attempt, claim))
    else:
        gates.append(Gate("clean room", None, "not asked, since an earlier gate is closed"))
    if finding.reader:
        gates.append(Gate("reader", True, f"{finding.reader} found no fault in the test"))
    else:
        gates.append(Gate("reader", None, finding.unread or ""))
    if attempt.accepted and all(gate.passed for gate in gates):
        gates.append(Gate("approval", True, "a person approved it"))
        reason = f"{_sentence(finding.reason)} It got past every gate, and a person approved it."
        return Ruling(claim, "falsified", reason, attempt, gates)
    gates.append(Gate("approval", None, "no person has approved it"))
    stop = next(gate for gate in gates if not gate.passed)
    reason = f"Nothing is established against it: {stop.reason}."
    awaits: Awaited | None = None
    match stop:
        case Gate("clean room", None):
            awaits = "clean room"
        case Gate("reader"):
            awaits = "reader"
            reason = _sentence(waits_to_be_read(finding))
        case Gate("approval"):
            awaits = "person"
            reason = (
                "A falsification has got past every other gate, and counts only once a person approves it."
            )
        case Gate("quote" | "formula" | "samples") if not claim.version_gap:
            awaits = "evidence"  # a better registration may open these. No other is a reason to try again
    return Ruling(claim, "inconclusive", reason, attempt, gates, awaits)


def _why_none(record: AuditRecord, claim: Claim) -> str:
    earlier = [each for each in record.ever_on(claim) if each.by != "cleanroom"]
    if earlier:
        last = earlier[-1]
        if last.retracted:
            return f"its evidence was retracted: {last.retracted}"
        return "its evidence was moved"
    turns = record.turns_on(claim)
    if turns:
        turn = turns[-1]
        return f"the agent registered nothing: {'; '.join(turn.refused) or turn.reason or turn.summary}"
    return "nothing was registered for it"


def _gap_note(claim: Claim) -> str:
    missing = [anchor.label for anchor in claim.anchors if anchor.gap]
    return f" Version gap: this copy has no {' or '.join(missing)}." if missing else ""


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:].rstrip('.: ')}."

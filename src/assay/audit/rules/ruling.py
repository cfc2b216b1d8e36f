"""A claim's verdict, from every registration on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from assay.audit.rules.cleanroom import clean_room, faults_found, looks_at
from assay.audit.rules.facts import Attempt, AuditRecord, Claim
from assay.audit.rules.finding import AttemptFinding, examine
from assay.audit.rules.gates import Gate, paper_gates
from assay.audit.verdicts import POINTS, Verdict

Awaited = Literal["evidence", "runs", "clean room", "person"]


@dataclass(frozen=True)
class Ruling:
    claim: Claim
    verdict: Verdict
    reason: str
    attempt: Attempt | None = None  # that it rests on
    gates: Sequence[Gate] = ()
    awaits: Awaited | None = None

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
    if supports and against:
        pair = f"registration {supports[-1][0].number} supports it, and registration {against[0].number} does not"
        return _undecided(claim, f"the evidence disagrees: {pair}")
    if supports:
        rulings = [_support(claim, *each) for each in supports]
        return max(rulings, key=lambda each: each.points)
    if faults:
        return max(faults, key=lambda each: [gate.passed is not False for gate in each.gates] + [each.points])
    if against:
        return _undecided(claim, f"only the clean room reports a fault (registration {against[0].number})")
    if found:
        return _undecided(claim, found[-1][1].reason, found[-1][0], "evidence")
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


def _support(claim: Claim, attempt: Attempt, finding: AttemptFinding) -> Ruling:
    if (finding.doubt or finding.stretch) and not attempt.accepted:
        who = (
            "A person"
            if finding.stretch or attempt.review or len(attempt.claims) > 1
            else "A judge or a person"
        )
        questions = "; ".join(filter(None, (finding.stretch, finding.doubt)))
        reason = f"{finding.reason}. {who} has yet to settle this: {questions}"
        return _undecided(claim, reason, attempt, "person")
    judged = attempt.review and not attempt.review.failure
    reader = "a person" if attempt.accepted else f"a judge ({attempt.judge})" if judged else None
    read = (
        f" It was read by {reader}."
        if reader
        else " It passed the mechanical probes; no judge read the script."
    )
    scale = f" The scale is reduced: {finding.reduced.rstrip('.')}." if finding.reduced else ""
    reason = _sentence(finding.reason) + scale + read + _gap_note(claim)
    return Ruling(claim, "toy" if finding.reduced else "verified", reason, attempt)


def _accusation(record: AuditRecord, claim: Claim, attempt: Attempt, finding: AttemptFinding) -> Ruling:
    gates = paper_gates(attempt, claim, looks_at(record, claim))
    if all(gate.passed for gate in gates):
        gates.append(clean_room(record, attempt, claim))
    else:
        gates.append(Gate("clean room", None, "not asked, since an earlier gate is closed"))
    approved = attempt.accepted and all(gate.passed for gate in gates)
    wanting = "no person has approved it" + (f"; it is unsettled: {finding.doubt}" if finding.doubt else "")
    gates.append(Gate("approval", approved or None, "a person approved it" if approved else wanting))
    if approved:
        reason = f"{_sentence(finding.reason)} It got past every gate, and a person approved it."
        return Ruling(claim, "falsified", reason, attempt, gates)
    stop = next(gate for gate in gates if not gate.passed)
    awaited: dict[str, Awaited] = {"clean room": "clean room", "approval": "person"}
    if stop.passed is None:
        awaits: Awaited | None = awaited[stop.name]
    else:
        # A better quotation may open these. No other is a reason to try again.
        awaits = "evidence" if stop.name in ("quote", "formula") and not claim.version_gap else None
    reason = f"Nothing is established against it: {stop.reason}."
    if awaits == "person":
        reason = "A falsification has got past every other gate, and counts only once a person approves it."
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

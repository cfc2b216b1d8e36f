"""`assay audit run` on one paper: register, measure, have read, send to the clean room, and stage."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from assay.audit.drafts import unregistered
from assay.audit.events import AuditStopped
from assay.audit.registration import REGISTRATION_FILE
from assay.audit.rules.cleanroom import is_due
from assay.audit.rules.facts import AuditRecord, Claim
from assay.audit.rules.finding import by_arithmetic
from assay.audit.rules.needs import prospect
from assay.audit.rules.ruling import findings, rule, rule_all, wants_agent
from assay.audit.staging import stage
from assay.audit.work.auditor import Auditor, hire
from assay.audit.work.experiments import measure
from assay.audit.work.extraction import extract_claims
from assay.audit.work.opening import OpenAudit, OutOfTime, StopWanted, open_audit
from assay.audit.work.reviewing import Reviewer, open_reviewer
from assay.core.workers import for_each
from assay.errors import AssayError
from assay.models import OverBudget
from assay.progress import Progress
from assay.sandbox.hints import tail

WAITS = {"clean room": "the clean room", "reader": "a reader", "person": "a person"}


@dataclass(frozen=True)
class Team:
    agent: Auditor | None
    cleanroom: Auditor | None
    reviewer: Reviewer | None


def run_audit(folder: Path, progress: Progress, sandbox: str = "auto", workers: int = 1) -> bool:
    """Starts or resumes. However it ends, what is finished is staged. Returns whether it was asked to stop."""
    with open_audit(folder, progress, sandbox) as audit, ExitStack() as stack:
        audit.begin()
        stop = AuditStopped(None)
        try:
            with audit.job.attended():
                _audit(audit, _equip(audit, stack, workers), workers)
        except StopWanted:
            stop = AuditStopped("asked")
        except (OutOfTime, OverBudget) as error:
            stop = AuditStopped("time" if isinstance(error, OutOfTime) else "usd")
            progress.warn(f"{folder}: {error}. To go on, raise the budget.")
        except (AssayError, OSError) as error:
            audit.job.ledger.record(AuditStopped("error", str(error)))
            raise
        finally:
            # Read afresh, since an interruption may have come between an event and its copy in memory.
            record = AuditRecord.of(audit.job.ledger)
            if record.claims:
                stage(audit.job.ledger, record)
        audit.job.ledger.record(stop)
        return audit.job.asked_to_stop.is_set()


def _audit(audit: OpenAudit, team: Team, workers: int) -> None:
    record = audit.record
    audit.list_claims(_claims(audit, team.reviewer))
    if team.agent:  # a list that no logbook can hold is refused before an agent is paid for it
        stage(audit.job.ledger, record)
    audit.locate_again()
    for inside, draft in unregistered(audit.drafts, record, audit.folder.equipment).items():
        audit.vet(draft, str(audit.folder.path / inside / REGISTRATION_FILE))
        audit.register(draft, "folder", inside)
    seconds = audit.spec.budget.time / len(record.claims)
    ranked = sorted(record.claims, key=lambda c: (-prospect(c.need, seconds, c.version_gap), c.need.seconds))
    for_each(ranked, lambda claim: _check(audit, team, claim), workers)
    for _ in range(audit.spec.budget.tries):  # more than once only if it crashes
        if team.cleanroom and any(ruling.awaits == "clean room" for ruling in rule_all(record)):
            team.cleanroom.turn(None)
            for_each(ranked, lambda claim: _finish(audit, team, claim), workers)


def _equip(audit: OpenAudit, stack: ExitStack, workers: int) -> Team:
    """Whatever is missing shows here, before anything is spent."""
    spec = audit.spec
    audit.set_up()
    reviewer = stack.enter_context(open_reviewer(audit))
    agent = hire(audit, spec.agent, stack, workers) if spec.agent else None
    cleanroom = hire(audit, spec.cleanroom, stack, workers) if spec.cleanroom else agent
    return Team(agent, cleanroom, reviewer)


def _claims(audit: OpenAudit, reviewer: Reviewer | None) -> list[str]:
    if audit.spec.claims:
        return audit.folder.claims()
    if audit.record.extraction:
        return audit.record.extraction.claims
    assert reviewer, "without a file of claims, there is a judge"
    return extract_claims(audit, reviewer.reader, reviewer.name)


def _check(audit: OpenAudit, team: Team, claim: Claim) -> None:
    record = audit.record
    _finish(audit, team, claim)
    while team.agent and wants_agent(record, ruling := rule(record, claim)):
        team.agent.turn(claim, _earlier(audit, claim, ruling.reason))
        _finish(audit, team, claim)
    ruling = rule(record, claim)
    waits = f", and awaits {WAITS[ruling.awaits]}" if ruling.awaits in WAITS else ""
    audit.progress.say(f"{audit.folder.root.name}: claim {claim.number} is {ruling.verdict}{waits}")


def _finish(audit: OpenAudit, team: Team, claim: Claim) -> None:
    for attempt in audit.record.on(claim):
        if by_arithmetic(attempt, claim, 1).shows == "unfinished":
            measure(audit, attempt, claim)
        if team.reviewer and is_due(audit.record, attempt, claim):
            team.reviewer.review(attempt, claim)


def _earlier(audit: OpenAudit, claim: Claim, reason: str) -> list[str]:
    """Why the claim is still open, and what failed runs printed."""
    found = findings(audit.record, claim)
    if not found and not audit.record.turns_on(claim):
        return []
    failed = [attempt.failure for attempt, _ in found[-1:] if attempt.failure]
    return [
        reason,
        *(tail(audit.job.ledger.attachment(run.event_id, "output").decode()) for run in failed),
    ]

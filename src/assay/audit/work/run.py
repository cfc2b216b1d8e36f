"""`assay audit run` on one paper: register, measure, judge, send to the clean room, and stage."""

from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path

from assay.agents import AgentSpec, open_agent
from assay.audit.drafts import unregistered
from assay.audit.events import AuditStopped, ClaimsListed
from assay.audit.registration import REGISTRATION_FILE
from assay.audit.rules.cleanroom import looks_at
from assay.audit.rules.facts import AuditRecord, Claim
from assay.audit.rules.finding import by_probes, examine
from assay.audit.rules.needs import prospect
from assay.audit.rules.ruling import findings, rule, rule_all, wants_agent
from assay.audit.screening.listing import list_claims, reworded
from assay.audit.staging import stage
from assay.audit.work.auditor import Auditor
from assay.audit.work.experiments import measure
from assay.audit.work.judging import Reviewer
from assay.audit.work.opening import OpenAudit, OutOfTime, StopWanted, open_audit
from assay.core.workers import for_each
from assay.errors import AssayError
from assay.judges import open_judge
from assay.models import OverBudget
from assay.progress import Progress
from assay.sandbox.hints import tail

WAITS = {"clean room": "the clean room", "person": "a person"}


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
    _list_claims(audit, team.reviewer)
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
    job = audit.job
    if spec.setup:
        audit.progress.doing(f"Setting up: {spec.setup}")
        place = job.ledger.state / "setup"
        audit.site, audit.shared = audit.site.set_up(spec.setup, audit.shared, place, job.sandbox)
    paying = audit.wallet, job.secrets, job.record_call

    def hire(agent: AgentSpec) -> Auditor:
        auditor = Auditor(audit, agent, stack.enter_context(open_agent(agent, job.sandbox, *paying, workers)))
        auditor.run_preflight()
        return auditor

    reviewer = (
        Reviewer(audit, stack.enter_context(open_judge(spec.judge, *paying, audit.outages)))
        if spec.judge
        else None
    )
    agent = hire(spec.agent) if spec.agent else None
    return Team(agent, hire(spec.cleanroom) if spec.cleanroom else agent, reviewer)


def _list_claims(audit: OpenAudit, reviewer: Reviewer | None) -> None:
    spec = audit.spec
    record = audit.record
    texts = audit.folder.claims()
    if not texts:
        assert reviewer
        texts = record.extraction.claims if record.extraction else reviewer.extract()
    texts = [audit.job.secrets.redact(text) for text in texts]
    twice = next((n for n, text in enumerate(texts, 1) if text in texts[: n - 1]), None)
    if twice:
        raise audit.folder.fault(f"claim {twice} repeats an earlier one; remove it")
    claims = list_claims(texts, audit.folder.copies.values())
    if claims != record.claims:
        audit.add(ClaimsListed([asdict(claim) for claim in claims], reworded(record, texts), not spec.claims))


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
    looks = looks_at(audit.record, claim)
    for attempt in audit.record.on(claim):
        own = 1 if attempt.by == "cleanroom" else looks
        if by_probes(attempt, claim, own).shows == "unfinished":
            measure(audit, attempt)
        if team.reviewer and examine(attempt, claim, own).shows == "unfinished":
            team.reviewer.review(attempt, claim)


def _earlier(audit: OpenAudit, claim: Claim, reason: str) -> list[str]:
    """Why the claim is still open, and what failed runs printed."""
    found = findings(audit.record, claim)
    if not found and not audit.record.turns_on(claim):
        return []
    failed = [attempt.failure for attempt, _ in found[-1:] if attempt.failure]
    return [
        reason,
        *(tail(audit.job.ledger.attachment(run.event, "output").decode()) for run in failed),
    ]

"""`assay audit run` on one paper: register, measure, judge, send to the clean room, and stage."""

from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path

from assay.agents import AgentSpec, open_agent
from assay.audit.drafts import unregistered
from assay.audit.events import AuditStopped, ClaimsListed
from assay.audit.registration import REGISTRATION_FILE
from assay.audit.rules.cleanroom import looks_at
from assay.audit.rules.facts import Claim, Record
from assay.audit.rules.finding import by_probes, examine
from assay.audit.rules.needs import prospect
from assay.audit.rules.ruling import findings, rule, rule_all, wants_agent
from assay.audit.screening.listing import list_claims, reworded
from assay.audit.staging import stage
from assay.audit.work.auditor import Auditor
from assay.audit.work.experiments import measure
from assay.audit.work.judging import Reviewer
from assay.audit.work.session import OutOfTime, Session, open_session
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


def run_audit(folder: Path, progress: Progress, sandbox: str = "auto", workers: int = 1) -> None:
    """Starts or resumes. However it ends, what is finished is staged."""
    with open_session(folder, progress, sandbox) as session, ExitStack() as stack:
        session.begin()
        stop = AuditStopped(None)
        try:
            with session.job.attended():
                _audit(session, _equip(session, stack, workers), workers)
        except (OutOfTime, OverBudget) as error:
            stop = AuditStopped("time" if isinstance(error, OutOfTime) else "usd")
            progress.warn(f"{folder}: {error}. To go on, raise the budget.")
        except (AssayError, OSError) as error:
            session.job.ledger.record(AuditStopped("error", str(error)))
            raise
        finally:
            # Read afresh, since an interruption may have come between an event and its copy in memory.
            if (record := Record.of(session.job.ledger)).claims:
                stage(session.job.ledger, record)
        session.job.ledger.record(stop)


def _audit(session: Session, team: Team, workers: int) -> None:
    record = session.record
    _list_claims(session, team.reviewer)
    if team.agent:  # a list that no logbook can hold is refused before an agent is paid for it
        stage(session.job.ledger, record)
    session.locate_again()
    for inside, draft in unregistered(session.drafts, record, session.folder.equipment).items():
        session.vet(draft, str(session.folder.path / inside / REGISTRATION_FILE))
        session.register(draft, "folder", inside)
    seconds = session.spec.budget.time / len(record.claims)
    ranked = sorted(record.claims, key=lambda c: (-prospect(c.need, seconds, c.version_gap), c.need.seconds))
    for_each(ranked, lambda claim: _check(session, team, claim), workers)
    for _ in range(session.spec.budget.tries):  # more than once only if it crashes
        if team.cleanroom and any(ruling.awaits == "clean room" for ruling in rule_all(record)):
            team.cleanroom.turn(None)
            for_each(ranked, lambda claim: _finish(session, team, claim), workers)


def _equip(session: Session, stack: ExitStack, workers: int) -> Team:
    """Whatever is missing shows here, before anything is spent."""
    spec, job = session.spec, session.job
    if spec.setup:
        session.progress.doing(f"Setting up: {spec.setup}")
        place = job.ledger.state / "setup"
        session.site, session.shared = session.site.set_up(spec.setup, session.shared, place, job.sandbox)
    paying = session.wallet, job.secrets, job.record_call

    def hire(agent: AgentSpec) -> Auditor:
        auditor = Auditor(
            session, agent, stack.enter_context(open_agent(agent, job.sandbox, *paying, workers))
        )
        auditor.run_preflight()
        return auditor

    reviewer = (
        Reviewer(session, stack.enter_context(open_judge(spec.judge, *paying, session.outages)))
        if spec.judge
        else None
    )
    agent = hire(spec.agent) if spec.agent else None
    return Team(agent, hire(spec.cleanroom) if spec.cleanroom else agent, reviewer)


def _list_claims(session: Session, reviewer: Reviewer | None) -> None:
    spec, record = session.spec, session.record
    if not (texts := session.folder.claims()):
        assert reviewer
        texts = record.extraction.claims if record.extraction else reviewer.extract()
    texts = [session.job.secrets.redact(text) for text in texts]
    if twice := next((n for n, text in enumerate(texts, 1) if text in texts[: n - 1]), None):
        raise session.folder.fault(f"claim {twice} repeats an earlier one; remove it")
    if (claims := list_claims(texts, session.folder.copies.values())) != record.claims:
        session.add(
            ClaimsListed([asdict(claim) for claim in claims], reworded(record, texts), not spec.claims)
        )


def _check(session: Session, team: Team, claim: Claim) -> None:
    record = session.record
    _finish(session, team, claim)
    while team.agent and wants_agent(record, ruling := rule(record, claim)):
        team.agent.turn(claim, _earlier(session, claim, ruling.reason))
        _finish(session, team, claim)
    ruling = rule(record, claim)
    waits = f", and awaits {WAITS[ruling.awaits]}" if ruling.awaits in WAITS else ""
    session.progress.say(f"{session.folder.root.name}: claim {claim.number} is {ruling.verdict}{waits}")


def _finish(session: Session, team: Team, claim: Claim) -> None:
    looks = looks_at(session.record, claim)
    for attempt in session.record.on(claim):
        own = 1 if attempt.by == "cleanroom" else looks
        if by_probes(attempt, claim, own).shows == "unfinished":
            measure(session, attempt)
        if team.reviewer and examine(attempt, claim, own).shows == "unfinished":
            team.reviewer.review(attempt, claim)


def _earlier(session: Session, claim: Claim, reason: str) -> list[str]:
    """Why the claim is still open, and what failed runs printed."""
    if not (found := findings(session.record, claim)) and not session.record.turns_on(claim):
        return []
    failed = [attempt.failure for attempt, _ in found[-1:] if attempt.failure]
    return [
        reason,
        *(tail(session.job.ledger.attachment(run.event, "output").decode()) for run in failed),
    ]

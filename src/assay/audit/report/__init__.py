"""The page of an audit, or of a batch: each verdict with its evidence, and what awaits a person."""

from pathlib import Path
from typing import Any

from assay.audit import summary as summary
from assay.audit.batch.status import batch_status
from assay.audit.events import MovedToClaim
from assay.audit.results import open_record, scripts_of, transcripts
from assay.audit.rules.cleanroom import same_fault
from assay.audit.rules.facts import Attempt, AuditRecord, Claim
from assay.audit.rules.notes import notes_on
from assay.audit.rules.questions import questions_on
from assay.audit.rules.ruling import Ruling, rule_all
from assay.core.ledger import Ledger
from assay.files import texts
from assay.pages.frame import render


def page(folder: Path) -> str:
    status = batch_status(folder)
    for audit in status["audits"]:
        audit["name"] = str(Path(audit["folder"]).relative_to(folder))
        if audit["claims"]:
            with open_record(Path(audit["folder"])) as (ledger, record):
                for claim, ruling in zip(audit["claims"], rule_all(record), strict=False):
                    claim |= _details(ledger, record, ruling)
    status["audits"].sort(key=lambda audit: -audit["points"])
    return render(__name__, "report.html", name=folder.resolve().name, status=status)


def _details(ledger: Ledger, record: AuditRecord, ruling: Ruling) -> dict[str, Any]:
    claim = ruling.claim
    is_unread = ruling.awaits == "reader"
    ours = ruling.to_read if is_unread else ruling.attempt
    theirs = [each for each in record.attempts if each.by == "cleanroom" and not each.retracted]
    related = [
        each
        for each in theirs
        if each.claims[-1] == claim.text
        or (ours and each.measured and ours.measured and same_fault(ours, each, claim))
    ]
    return {
        "evidence": ours and _evidence(ledger, record, ours, claim, is_unread),
        "cleanroom": [_evidence(ledger, record, each, claim) for each in related[-3:]],
        "history": summary.history(record, claim),
        "decision": _undoable(record, claim),
        "transcripts": transcripts(ledger, claim),
    }


def _undoable(record: AuditRecord, claim: Claim) -> dict[str, Any] | None:
    decision = record.last_decision(claim)
    if decision is None or isinstance(decision, MovedToClaim):
        return None
    return {"event": decision.event_id, "text": summary.decided(record, decision)}


def _evidence(
    ledger: Ledger, record: AuditRecord, attempt: Attempt, claim: Claim, is_unread: bool = False
) -> dict[str, Any]:
    """Its reader is not shown what it measured."""
    scripts = texts(scripts_of(ledger, attempt))
    return {
        "number": attempt.number,
        "claim": record.claim(attempt.claims[-1]),
        "quotations": summary.quotations(attempt),
        "note": attempt.registration.note,
        "terms": summary.terms(attempt, claim),
        "table": [] if is_unread else summary.measurements(attempt),
        "notes": list(notes_on(attempt, claim).values()) if attempt.measured else [],
        "questions": list(questions_on(attempt.registration).asked.values()) if is_unread else [],
        "said": summary.readers_words(attempt),
        "scripts": scripts,
    }

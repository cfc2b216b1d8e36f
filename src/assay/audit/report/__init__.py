"""The page of an audit, or of a batch: each verdict with its evidence, and what awaits a person."""

from pathlib import Path
from typing import Any

from assay.audit import summary as summary
from assay.audit.batch.status import batch_status
from assay.audit.results import open_record, scripts_of
from assay.audit.rules.cleanroom import same_fault
from assay.audit.rules.facts import Attempt, AuditRecord
from assay.audit.rules.ruling import Ruling, rule_all
from assay.core.ledger import Ledger
from assay.core.ledger.store import clip
from assay.files import texts
from assay.pages.frame import render

SCRIPT_CHARACTERS = 20_000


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
    ours = ruling.attempt
    theirs = [each for each in record.attempts if each.by == "cleanroom" and not each.retracted]
    related = [
        each
        for each in theirs
        if each.claims[-1] == ruling.claim.text
        or (ours and each.measured and ours.measured and same_fault(ours, each))
    ]
    return {
        "evidence": ours and _evidence(ledger, record, ours),
        "cleanroom": [_evidence(ledger, record, each) for each in related[-3:]],
        "history": summary.history(record, ruling.claim),
    }


def _evidence(ledger: Ledger, record: AuditRecord, attempt: Attempt) -> dict[str, Any]:
    scripts = texts(scripts_of(ledger, attempt))
    return {
        "number": attempt.number,
        "claim": record.claim(attempt.claims[-1]),
        "quotations": summary.quotations(attempt),
        "note": attempt.registration.note,
        "terms": summary.terms(attempt),
        "table": summary.measurements(attempt),
        "review": attempt.review,
        "scripts": {path: clip(text, SCRIPT_CHARACTERS) for path, text in scripts.items()},
    }

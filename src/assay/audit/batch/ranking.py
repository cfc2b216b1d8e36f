"""Which papers and claims can be checked within their budgets. It calls no model and runs nothing."""

from pathlib import Path
from typing import Any

from assay.audit.batch import FAULTS, find_audits
from assay.audit.folder import AuditFolder
from assay.audit.rules.needs import prospect, reach
from assay.audit.screening.listing import list_claims


def rank(root: Path) -> list[dict[str, Any]]:
    """The most promising first. A paper that cannot be read comes last, with its `error`."""
    papers = [{"folder": str(folder), **_paper(folder)} for folder in find_audits(root)]
    return sorted(papers, key=lambda paper: (bool(paper["error"]), -(paper["prospect"] or 0)))


def _paper(path: Path) -> dict[str, Any]:
    try:
        folder = AuditFolder(path)
        spec = folder.spec
        claims = list_claims(folder.claims(), folder.copies.values())
    except FAULTS as error:
        return {"prospect": None, "claims": [], "error": str(error)}
    seconds = spec.budget.time / max(1, len(claims))
    rows: list[dict[str, Any]] = [
        {
            "number": claim.number,
            "text": claim.text,
            "kind": claim.need.kind,
            "why": claim.need.why,
            "scale": reach(claim.need, seconds),
            "version_gap": claim.version_gap,
            "prospect": prospect(claim.need, seconds, claim.version_gap),
        }
        for claim in sorted(claims, key=lambda claim: claim.need.seconds)
    ]
    rows.sort(key=lambda row: -row["prospect"])
    return {"prospect": sum(row["prospect"] for row in rows) if rows else None, "claims": rows, "error": None}

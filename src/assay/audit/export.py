"""Audits as flat tables."""

from pathlib import Path
from typing import Any

from assay.audit.batch.status import batch_status
from assay.audit.results import open_record

CLAIM_FIELDS = ("number", "text", "verdict", "points", "reason", "version_gap", "registrations", "awaits")


def tables(folder: Path) -> dict[str, list[dict[str, Any]]]:
    found: dict[str, list[dict[str, Any]]] = {"claims": [], "registrations": [], "runs": []}
    for audit in batch_status(folder)["audits"]:
        if not audit["claims"]:
            continue
        name = {"audit": audit["folder"]}
        found["claims"] += [
            name | {field: claim[field] for field in CLAIM_FIELDS} for claim in audit["claims"]
        ]
        with open_record(Path(audit["folder"])) as (_, record):
            for attempt in record.attempts:
                key = name | {"registration": attempt.number}
                promise = attempt.registration.experiment
                row = {"claim": attempt.claims[-1], "by": attempt.by, "retracted": attempt.retracted}
                row |= attempt.registration.model_dump(exclude={"claim", "experiment"})
                found["registrations"].append(key | row | (promise.model_dump() if promise else {}))
                fields = ("arm", "seed", "value", "failure", "seconds", "changed")
                found["runs"] += [
                    key | {field: getattr(run, field) for field in fields} for run in attempt.runs
                ]
    return found

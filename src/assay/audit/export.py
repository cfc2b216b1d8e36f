"""Audits as flat tables."""

from pathlib import Path
from typing import Any

from assay.audit.batch.status import batch_status
from assay.audit.events import ExperimentRun
from assay.audit.registration import Experiment
from assay.audit.results import open_record
from assay.audit.rules.facts import Attempt

CLAIM_FIELDS = ("number", "text", "verdict", "points", "reason", "version_gap", "registrations", "awaits")
RUN_FIELDS = ("arm", "seed", "value", "failure", "seconds", "changed", "is_repeat")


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
                found["registrations"].append(key | row | (_flat(promise) if promise else {}))
                found["runs"] += [key | row for run in attempt.runs for row in _rows(attempt, run)]
    return found


def _rows(attempt: Attempt, run: ExperimentRun) -> list[dict[str, Any]]:
    """One for each part of the claim."""
    row = {field: getattr(run, field) for field in RUN_FIELDS}
    parts = zip(attempt.promise.parts, run.parts, strict=False)
    return [row | {"value": found.value, "part": str(part), "rows": found.rows} for part, found in parts] or [
        row
    ]


def _flat(promise: Experiment) -> dict[str, Any]:
    return promise.model_dump() | (
        {"expect": "; ".join(promise.expect), "relation": None} if promise.expect else {}
    )

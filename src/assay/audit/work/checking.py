"""`assay audit check`: trying a registration out. Its runs are counted, and are no evidence."""

import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

from assay.audit.drafts import Draft, unregistered
from assay.audit.events import Checked, ExperimentRun
from assay.audit.registration import REGISTRATION_FILE
from assay.audit.rules.cleanroom import looks_at
from assay.audit.rules.facts import Attempt, Claim, attempt_of
from assay.audit.rules.finding import AttemptFinding, by_arithmetic
from assay.audit.rules.gates import paper_gates
from assay.audit.rules.measurement import targets
from assay.audit.rules.notes import notes_on
from assay.audit.spec import AUDIT_FILE
from assay.audit.work.experiments import Series
from assay.audit.work.opening import OpenAudit, open_audit
from assay.core.ledger.store import Attachments
from assay.errors import BadInput
from assay.progress import Progress
from assay.sandbox.hints import explain
from assay.text.words import count

Report = dict[str, Any]


def check(path: Path, progress: Progress, sandbox: str = "auto") -> list[Report]:
    """`path` is a registration or its folder, or else an audit's folder, for all that is not yet registered."""
    if not path.exists():
        raise BadInput(f"{path}: not found")
    place = (path.parent if path.is_file() else path).resolve()
    root = next((folder for folder in (place, *place.parents) if (folder / AUDIT_FILE).exists()), None)
    if root is None:
        raise BadInput(f"{path}: no {AUDIT_FILE} is in or above it; `assay audit init` writes one")
    with open_audit(root, progress, sandbox) as audit, audit.job.attended():
        audit.preview_claims()
        if place == root:
            drafts = unregistered(audit.drafts, audit.record, audit.folder.equipment)
        else:
            drafts = {at: draft for at, draft in audit.drafts.items() if (root / at).is_relative_to(place)}
        if not drafts:
            raise BadInput(f"{path}: holds no {REGISTRATION_FILE}{' that is new' if place == root else ''}")
        audit.set_up()
        return [try_out(audit, draft, f"{at}/{REGISTRATION_FILE}") for at, draft in drafts.items()]


def try_out(
    audit: OpenAudit,
    draft: Draft,
    name: str,
    is_clean_room: bool = False,
    called_off: Callable[[], bool] = lambda: False,
) -> Report:
    """A clean room learns nothing of earlier work from it."""
    claim = audit.vet(draft, name)
    registered = audit.describe(draft, "folder", name)
    attempt = attempt_of(0, registered, audit.record.setting)
    attempt.checks = 0  # the report has the count
    looks = 1 if is_clean_room else looks_at(audit.record, claim, one_more=True)
    outputs = [""]

    def keep(run: ExperimentRun, attached: Attachments) -> None:
        audit.add(Checked(claim.text))
        attempt.runs.append(run)
        outputs.append(str((attached or {})["output"]))

    audit.progress.doing(f"Checking {name}")
    if by_arithmetic(attempt, claim, looks).shows == "unfinished":
        series = Series(audit, attempt, draft.scripts, secrets.token_hex(16), keep, called_off)
        attempt.measured = series.finish(claim)
    found = by_arithmetic(attempt, claim, looks)
    obstacles = _obstacles(found, attempt, claim, looks)
    if attempt.failure:
        obstacles[0] += explain(audit.job.secrets.redact(outputs[-1]), "setup")
    return {
        "registration": name,
        "claim": claim.number,
        "shows": found.shows,
        "reason": found.reason,
        "reduced": found.reduced,
        "obstacles": obstacles,
        "notes": list(notes_on(attempt, claim).values()) if attempt.measured else [],
        "runs": len(attempt.runs),
        "runs_in_all": None if is_clean_room else audit.record.checks[claim.text],
    }


def _obstacles(found: AttemptFinding, attempt: Attempt, claim: Claim, looks: int) -> list[str]:
    if found.shows == "fault":
        return [
            f"gate `{gate.name}`: {gate.reason}"
            for gate in paper_gates(attempt, claim, looks)
            if not gate.passed
        ]
    if found.shows != "support":
        return [found.reason]
    if found.rests_on_tolerance and not attempt.promise.tolerance_reason:
        wide = next(target for target in targets(attempt, claim) if target.is_widened)
        return [f"in `{wide}` the tolerance is wider than the paper's; say why in `tolerance_reason`"]
    return []


def as_text(report: Report) -> str:
    lines = [f"{report['registration']}, on claim {report['claim']}:"]
    if report["shows"] in ("support", "fault"):
        scale = ", at reduced scale" if report["reduced"] else ""
        side = "supports" if report["shows"] == "support" else "speaks against"
        lines.append(f"  This trial {side} the claim{scale}: {report['reason']}.")
    lines += [f"  What would keep it from counting: {obstacle}" for obstacle in report["obstacles"]]
    if not report["obstacles"]:
        lines.append("  Nothing mechanical would keep it from counting. A reader has the last word.")
    lines += [f"  The reader will be told: {note}" for note in report["notes"]]
    in_all = f", and {report['runs_in_all']:,} on this claim in all" if report["runs_in_all"] else ""
    lines.append(f"  {count(report['runs'], 'trial run')}{in_all}. They are no evidence.")
    return "\n".join(lines)

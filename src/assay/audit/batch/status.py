"""How audits stand, counted in verdicts. That a process is alive is no progress."""

import time
from collections import Counter
from pathlib import Path
from typing import Any

from assay.audit.batch import FAULTS, find_audits
from assay.audit.decisions import approvable_digest, ruling_digest
from assay.audit.drafts import unregistered
from assay.audit.events import (
    AuditStarted,
    AuditStopped,
    ExperimentRun,
    LogbookApproved,
    PagePublished,
    ReadByModel,
    Registered,
    TurnTaken,
)
from assay.audit.folder import AuditFolder
from assay.audit.rules.cleanroom import is_due
from assay.audit.rules.facts import AuditRecord
from assay.audit.rules.ruling import Ruling, rule_all, wants_agent
from assay.audit.summary import next_step
from assay.audit.verdicts import POINTS
from assay.core.events import Waited, usd_spent
from assay.core.ledger import STATE, Ledger
from assay.core.outages import describe_wait, waiting
from assay.errors import AssayError
from assay.text.words import count, duration, listed

FRUITLESS_TURNS = 3
PATIENCE = 3  # times the longest that one step may take


def batch_status(root: Path) -> dict[str, Any]:
    audits = [status_of(folder) for folder in find_audits(root)]
    verdicts = {verdict: sum(audit["verdicts"][verdict] for audit in audits) for verdict in POINTS}
    flags = [{"folder": audit["folder"], **flag} for audit in audits for flag in audit["flags"]]
    states = Counter(audit["state"] for audit in audits)
    left = [audit["folder"] for audit in audits if audit["work_left"]]
    if left and not states["running"] and states["waiting"] < len(audits):
        detail = f"nothing is running, and work is left in {listed(left)}; `assay audit run` takes it up"
        flags.insert(0, {"folder": str(root), "flag": "stalled", "detail": detail})
    return {
        "verdicts": verdicts,
        "points": sum(audit["points"] for audit in audits),
        "usd": sum(audit["usd"] for audit in audits),
        "stalled": any(flag["flag"] == "stalled" for flag in flags),
        "waiting": next((audit["waiting"] for audit in audits if audit["waiting"]), None),
        "flags": flags,
        "audits": audits,
    }


def status_of(folder: Path) -> dict[str, Any]:
    status: dict[str, Any] = {"folder": str(folder), "title": folder.resolve().name, "state": "waiting"}
    status |= {
        "stop_reason": None,
        "verdicts": dict.fromkeys(POINTS, 0),
        "points": 0,
        "usd": 0.0,
        "claims": [],
    }
    status |= {"logbook": None, "digest": None, "published": [], "sandbox": None, "unenforced": []}
    status |= {"work_left": True, "agent_failure": None, "waiting": None, "flags": []}
    record = AuditRecord()
    try:
        if (folder / STATE / "ledger.sqlite").exists():
            with Ledger(folder, kind="audit") as ledger, ledger.together():
                record = AuditRecord.of(ledger)
                if record.setting.sandbox:
                    status |= _begun(ledger, record)
        files = AuditFolder(folder)
        new = [*unregistered(files.drafts(), record, files.equipment)]
        if new:
            status["work_left"] = True
            status["flags"].append(
                _flag("unregistered", f"{listed(new)} will be registered by `assay audit run`")
            )
    except FAULTS as error:
        status["flags"].append(_flag("broken", str(error)))
    return status


def fruitless(folder: Path, since: float) -> bool:
    """Whether the agent has only failed here. Earlier failures must not stop a batch that was fixed."""
    with Ledger(folder, kind="audit") as ledger:
        turns = [turn for turn in ledger.read(TurnTaken) if turn.recorded_at >= since]
    return bool(turns) and all(map(_failure, turns))


def _begun(ledger: Ledger, record: AuditRecord) -> dict[str, Any]:
    rulings = rule_all(record)
    end = ledger.newest(AuditStarted, AuditStopped)
    assert end
    stop = end if isinstance(end, AuditStopped) else None
    state = "stopped" if stop else "running" if ledger.in_use else "interrupted"
    decided = [ruling for ruling in rulings if not _due(record, ruling)]
    logbook = _logbook(ledger, record)
    failures = [_failure(turn) for turn in record.turns[-FRUITLESS_TURNS:]]
    wait = waiting(ledger)
    status = {
        "title": record.setting.title,
        "state": state,
        "stop_reason": stop and stop.reason,
        "verdicts": {verdict: sum(each.verdict == verdict for each in decided) for verdict in POINTS},
        "points": sum(ruling.points for ruling in rulings),
        "usd": usd_spent(ledger),
        "claims": [_claim(record, ruling, str(ledger.state.parent)) for ruling in rulings],
        **logbook,
        "sandbox": record.setting.sandbox,
        "image": record.setting.image,
        "unenforced": record.setting.unenforced,
        "work_left": not rulings or len(decided) < len(rulings),
        "agent_failure": failures[-1] if failures else None,
        "waiting": wait,
    }
    flags = [_flag("broken", stop.detail)] if stop and stop.reason == "error" else []
    stale = [page["url"] for page in logbook["published"] if not page["current"]]
    if stale:
        flags.append(
            _flag("outdated", f"{listed(stale)} shows an earlier logbook; approve and publish this one")
        )
    if wait:
        flags.append(_flag("outage", describe_wait(wait)))
    elif len(failures) == FRUITLESS_TURNS and all(failures):
        flags.append(
            _flag("stalled", f"the agent's last {FRUITLESS_TURNS} turns gave nothing: {failures[-1]}")
        )
    elif state == "running":
        moved = ledger.newest(AuditStarted, Registered, ExperimentRun, ReadByModel, Waited) or end
        patience = record.setting.longest_step * max(PATIENCE, len(rulings) + 1)
        idle = time.time() - (moved.until if isinstance(moved, Waited) else moved.recorded_at)
        if idle > patience:
            flags.append(_flag("stalled", f"it runs, but has recorded no evidence for {duration(idle)}"))
    if (
        decided
        and len(decided) == len(rulings)
        and not any(each.points or each.awaits in ("reader", "person") for each in rulings)
    ):
        detail = (
            f"of {count(len(rulings), 'claim')} none has a result, which points to the method, not the paper"
        )
        flags.append(_flag("inconclusive throughout", detail))
    return status | {"flags": flags}


def _due(record: AuditRecord, ruling: Ruling) -> bool:
    """Whether `assay audit run` has more to do for it."""
    clean_room = ruling.awaits == "clean room" and record.setting.cleanroom
    unfinished = any(is_due(record, attempt, ruling.claim) for attempt in record.on(ruling.claim))
    return bool(unfinished or clean_room or wants_agent(record, ruling))


def _claim(record: AuditRecord, ruling: Ruling, folder: str) -> dict[str, Any]:
    waits_for, command = next_step(ruling, folder, _due(record, ruling)) or (None, None)
    return {
        "number": ruling.claim.number,
        "text": ruling.claim.text,
        "verdict": ruling.verdict,
        "points": ruling.points,
        "reason": ruling.reason,
        "version_gap": ruling.claim.version_gap,
        "registrations": len(record.ever_on(ruling.claim)),
        "awaits": ruling.awaits if ruling.awaits != "evidence" or _due(record, ruling) else None,
        "gates": [{"gate": gate.name, "passed": gate.passed, "reason": gate.reason} for gate in ruling.gates],
        "digest": ruling_digest(ruling) if ruling.awaits in ("reader", "person") else None,
        "waits_for": waits_for,
        "command": command,
        "trial_runs": record.checks[ruling.claim.text],
    }


def _logbook(ledger: Ledger, record: AuditRecord) -> dict[str, Any]:
    try:
        digest: str | None = approvable_digest(ledger, record)
    except AssayError:
        digest = None
    pages = {event.target: event for event in ledger.read(PagePublished)}
    published = [{"url": page.url, "current": page.digest == digest} for page in pages.values()]
    approval = ledger.newest(LogbookApproved)
    state = (
        "approved" if digest and approval and approval.digest == digest else "staged" if digest else "draft"
    )
    if state == "approved" and any(page["current"] for page in published):
        state = "published"
    return {"logbook": state, "digest": digest, "published": published}


def _failure(turn: TurnTaken) -> str | None:
    if turn.registered:
        return None
    return "; ".join(turn.refused) or turn.reason or None


def _flag(name: str, detail: str) -> dict[str, str]:
    return {"flag": name, "detail": detail}

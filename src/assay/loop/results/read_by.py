"""Who read the best's diff, for a loop's status."""

from typing import Any

from assay.core.ledger import Ledger
from assay.loop.record.events import DiffRead, Overruled

NO_READER = "the proposer is no model or agent, and the task names no [reader]"
NOT_YET = "`assay run` has a reader do that before it stops"


def reading_of(ledger: Ledger, best: int, task: dict[str, Any]) -> dict[str, Any] | None:
    """None where there is nothing to read, or a panel has checked the edits. `task` is as recorded."""
    if not best or task["score"].get("panel"):
        return None
    overruled = [event.number for event in ledger.read(Overruled)]
    event = ledger.newest(DiffRead, number=best)
    if event is None:
        proposers = task.get("proposer") or []
        has_reader = task.get("reader") or any(each.get("agent") or each.get("model") for each in proposers)
        return {
            "by": None,
            "cause": NOT_YET if has_reader else NO_READER,
            "doubts": [],
            "overruled": overruled,
        }
    doubts = [finding.reason for finding in event.findings if not finding.lines]
    if event.failure:
        cause = f"{event.by} was asked, but {event.failure.rstrip('.')}"
        return {"by": None, "cause": cause, "doubts": doubts, "overruled": overruled}
    return {"by": event.by, "cause": None, "doubts": doubts, "overruled": overruled}

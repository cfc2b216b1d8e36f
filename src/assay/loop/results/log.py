"""Reading a loop back: its log, its diffs and the outputs of a try."""

from pathlib import Path
from typing import Any

from assay.core.ledger import Ledger
from assay.errors import BadInput
from assay.loop.record.history import History, Try
from assay.loop.results.status import open_ledger, status_of


def log_row(tried: Try, sandbox: str) -> dict[str, Any]:
    row = {
        "try": tried.number,
        "status": tried.status,
        "metrics": tried.metrics,
        "description": tried.description,
    }
    if tried.failed:
        row |= {"reason": tried.reason}
    if tried.kind:
        row |= {"kind": tried.kind, "kind_by": "user" if tried.relabelled else "model"}
    if tried.by:
        row |= {"proposer": tried.by}
    if tried.change is not None:
        row["percent_of_parent"] = 100 + tried.change
    if tried.edits:
        row |= {"merges": tried.edits}
    row |= {} if tried.island is None else {"island": tried.island, "inspirations": tried.inspirations}
    return row | {"parent": tried.parent, "scale": tried.scorer_version or None, "sandbox": sandbox}


def read_log(folder: Path) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """A row for each try that has an outcome, and the loop's status."""
    with open_ledger(folder) as ledger, ledger.together():
        status = status_of(ledger)
        history = History.of(ledger)
    return [log_row(tried, status["sandbox"]) for _, tried in sorted(history.tries.items())], status


def chosen(history: History, number: int | None) -> Try:
    """The best, unless a try is named."""
    if number is not None and number not in history.tries:
        raise BadInput(f"there is no try {number}; the last is {max(history.tries, default=0)}")
    return history.tries[history.best if number is None else number]


def version_of(tried: Try) -> str:
    if not tried.version:
        raise BadInput(f"try {tried.number} left no version: {tried.reason}")
    return tried.version


def read_diff(folder: Path, number: int | None = None) -> str:
    """The best against the start, or a try against its parent."""
    from assay.core.ledger.versions import Versions

    with open_ledger(folder) as ledger:
        history = History.of(ledger)
        tried = chosen(history, number)
        base = history.tries[0 if number is None else tried.parent or 0]
        version = history.best_version if number is None else version_of(tried)
        return Versions(ledger.state).diff(base.version, version)


def read_outputs(folder: Path, number: int) -> list[dict[str, Any]]:
    """All that is recorded of one try, with what its steps printed."""
    with open_ledger(folder) as ledger:
        chosen(History.of(ledger), number)
        return outputs_of(ledger, number)


def outputs_of(ledger: Ledger, number: int) -> list[dict[str, Any]]:
    found = []
    for event in ledger.events("try", "reject", "run", where={"try": number}):
        outputs = {
            name: data.decode() for name, data in ledger.attachments(event.id).items() if name != "sample"
        }
        found.append({"event": event.kind, **event.data, "outputs": outputs})
    return found


def calls_of(ledger: Ledger) -> list[dict[str, Any]]:
    """Each model call as it was last recorded: its end takes the place of its reservation."""
    return list({event.data["id"]: event.data for event in ledger.events("call")}.values())

"""The logs of loops that keep or discard each try: the autoresearch family."""

import re
from dataclasses import replace
from pathlib import Path

from assay.config import json_object
from assay.errors import BadInput
from assay.loop.recheck.rows import Direction, Goal, Log, Row, Status, score, steps
from assay.tables import Table, column_name, parse_table

_SPELLINGS: dict[Status, str] = {
    "start": "baseline start",
    "keep": "keep kept keep_reworked",
    "discard": "discard discarded revert reverted reject rejected",
    "crash": "crash crashed timeout oom error fail failed checks_failed  "
    "metric_error hook_blocked no_op skipped",
}
_STATUSES = {word: status for status, words in _SPELLINGS.items() for word in words.split()}
_NOT_METRICS = re.compile(
    r"commit.*|hash|status|description|iter(ation)?|run|id|n|no|index|experiment|timestamp|date|delta"
    r"|guard.*|notes?|unnamed.*|memory_gb"
)


def read_results_table(path: Path, text: str, direction: Direction | None) -> Log:
    """karpathy/autoresearch and uditgoenka/autoresearch."""
    table = parse_table(path, text, ["status"], prose="description")
    metric = _metric_column(table)
    records = [record for record in table.records if _is_try(record.cells, metric)]
    statuses = [_status(f"{path}, line {record.line}", record.cells["status"]) for record in records]
    scored = [record for record, status in zip(records, statuses, strict=True) if status != "crash"]
    values = dict(zip((record.line for record in scored), table.numbers(metric, scored), strict=True))
    commit = next((name for name in table.columns if name.startswith(("commit", "hash"))), "")
    rows, segment = [], 0
    for record, status in zip(records, statuses, strict=True):
        segment += status == "start" and record is not scored[0]
        cells = record.cells
        row = Row(
            cells.get(commit, ""),
            score(values.get(record.line)),
            status,
            cells.get("description", ""),
            segment,
        )
        rows.append(_checked(f"{path}, line {record.line}", row, metric))
    rows = _with_starts(rows)
    stated = re.search(r"metric_direction\W*(higher|lower)", "\n".join(table.titles), re.IGNORECASE)
    direction = direction or (_direction(stated[1]) if stated else None) or _implied(path, rows, metric)
    name = "uditgoenka/autoresearch" if stated or "iteration" in table.columns else "autoresearch"
    return Log(name, rows, [Goal(metric, direction)] * (segment + 1))


def _is_try(cells: dict[str, str], metric: str) -> bool:
    """A comment, a row of units or a spreadsheet's total is none."""
    first = next(iter(cells.values()))
    is_remark = not re.search(r"\d", cells[metric]) or column_name(first) in (
        "total",
        "sum",
        "mean",
        "average",
    )
    return not first.startswith("# ") and bool(cells["status"] or not is_remark)


def _metric_column(table: Table) -> str:
    """Forks rename `val_bpb` and add columns after it, so the metric is the first that is nothing else."""
    known: list[str] = [name for name in ("val_bpb", "metric") if name in table.columns]
    others = [name for name in table.columns if not _NOT_METRICS.fullmatch(name)]
    if found := known + others:
        return found[0]
    raise BadInput(f"{table.path}: no column holds a score; name one `metric`")


def read_json_lines(path: Path, text: str, direction: Direction | None) -> Log:
    """pi-autoresearch. A header that follows results opens a new segment."""
    rows: list[Row] = []
    headers: list[tuple[str, Direction | None]] = [("metric", None)]
    notes = []
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        where = f"{path}, line {number}"
        if not line.strip() or line.startswith(("#", "//")):
            continue
        if (entry := json_object(line)) is None:
            # A loop that was killed while writing leaves its last line unfinished.
            if number < len(lines) or not rows or line.rstrip().endswith("}"):
                raise BadInput(f"{where}: not a JSON object: {line[:60]!r}; mend or remove the line")
            notes.append(f"Line {number} is cut short, and was left out.")
        elif entry.get("type") == "config":
            header = (
                str(entry.get("metricName") or headers[-1][0]),
                _direction(entry.get("bestDirection", "lower")),
            )
            if not header[1] and not direction:
                raise BadInput(
                    f'{where}: `bestDirection` is {entry["bestDirection"]!r:.60}; write "lower" or "higher"'
                )
            if not rows or rows[-1].segment < len(headers) - 1:
                headers.pop()
            headers.append(header)
        elif entry.get("type") != "hook" and ("run" in entry or "metric" in entry):
            status = _status(where, str(entry.get("status", "")))
            value = None if status == "crash" else _json_score(where, entry.get("metric"))
            commit, description = (str(entry.get(key) or "") for key in ("commit", "description"))
            rows.append(_checked(where, Row(commit, value, status, description, len(headers) - 1), "metric"))
    rows = _with_starts(rows)
    goals = [
        Goal(metric, direction or stated or _implied(path, [row for row in rows if not row.segment], metric))
        for metric, stated in headers[: rows[-1].segment + 1 if rows else 1]
    ]
    return Log("pi-autoresearch", rows, goals, notes)


def _json_score(where: str, value: object) -> float | None:
    try:
        return score(float(value) if isinstance(value, str) and value else value)
    except ValueError:
        raise BadInput(f"{where}: `metric` is {value!r:.60}; write a number such as 0.95") from None


def _status(where: str, text: str) -> Status:
    if status := _STATUSES.get(column_name(text)):
        return status
    raise BadInput(f"{where}: the status is {text[:60]!r}; write keep, discard or crash, or remove the row")


def _direction(word: object) -> Direction | None:
    directions: dict[str, Direction] = {"higher": "max", "lower": "min"}
    return directions.get(str(word).strip().lower())


def _checked(where: str, row: Row, metric: str) -> Row:
    if row.value is None and row.status in ("start", "keep"):
        raise BadInput(f"{where}: a kept try has no `{metric}`; fill it in, or mark the try as a crash")
    return replace(row, status="crash") if row.value is None else row


def _with_starts(rows: list[Row]) -> list[Row]:
    """The first score of a segment is its start, though these loops log it as a keep."""
    firsts = {row.segment: at for at, row in reversed(list(enumerate(rows))) if row.value is not None}
    return [
        replace(row, status="start") if firsts.get(row.segment) == at else row for at, row in enumerate(rows)
    ]


def _implied(path: Path, rows: list[Row], metric: str) -> Direction:
    """Keeps go the right way and discards the wrong one. Discards count only where the keeps don't tell."""
    for status, sign in (("keep", 1), ("discard", -1)):
        if votes := sum((s.change > 0) - (s.change < 0) for s in steps(rows) if s.row.status == status):
            return "max" if votes * sign > 0 else "min"
    if metric == "val_bpb" or all(row.value is None for row in rows):
        return "min"
    raise BadInput(
        f"{path}: the log does not show which way `{metric}` is better; give --direction max or min"
    )

"""A loop as flat tables, and as autoresearch's `results.tsv`."""

from pathlib import Path
from typing import Any

from assay.loop.record.events import ScorerRun
from assay.loop.record.history import History
from assay.loop.results.log import calls_of
from assay.loop.results.status import open_ledger, status_of
from assay.text.sheets import inert
from assay.text.words import one_line

Row = dict[str, Any]
RUN_FIELDS = ("try", "purpose", "baseline", "seed", "status", "reason", "seconds")
CALL_FIELDS = ("model", "status", "basis", "usd", "seconds")


def tables(folder: Path) -> dict[str, list[Row]]:
    with open_ledger(folder) as ledger, ledger.together():
        status = status_of(ledger)
        history = History.of(ledger)
        runs = [event.data for event in ledger.events(ScorerRun.stored_as)]
        calls = calls_of(ledger)
    fields = ("parent", "status", "reason", "description", "by", "usd", "island")
    return {
        "result": [
            _flat({key: value for key, value in status.items() if key not in ("proposer", "judges", "trim")})
        ],
        "tries": [
            _flat(
                {
                    "try": number,
                    **{field: getattr(tried, field) for field in fields},
                    "scale": tried.scorer_version,
                    "metrics": tried.metrics,
                }
            )
            for number, tried in sorted(history.tries.items())
        ],
        "runs": [_flat({field: run.get(field) for field in (*RUN_FIELDS, "metrics")}) for run in runs],
        "calls": [_flat({field: call[field] for field in (*CALL_FIELDS, "tokens")}) for call in calls],
    }


def results_tsv(folder: Path) -> str:
    """Of the current scorer, with a version's id as its commit. A try with no score is a `crash`, and logs 0."""
    with open_ledger(folder) as ledger:
        history = History.of(ledger)
    metric = history.metric
    # A try's own status may date from an earlier scorer version.
    keeps = {
        0,
        *(keep.number for keep in history.keeps if keep.scorer_version == history.scorer_version.number),
    }
    lines = [["commit", inert(one_line(metric, 200)), "memory_gb", "status", "description"]]
    for number, tried in sorted(history.tries.items()):
        scores = list(history.scores.get(number, {}).values())
        if scores or (tried.failed and tried.status != "skipped" and number > history.version_since):
            kept = "keep" if number in keeps else "discard"
            memory = tried.metrics.get("assay.memory_mb", 0) / 1024
            score = repr(scores[0]) if scores else "0.000000"
            description = inert(one_line(tried.description, 200)).replace('"', "'")
            lines.append(
                [tried.version[:7], score, f"{memory:.1f}", kept if scores else "crash", description]
            )
    return "".join("\t".join(line) + "\n" for line in lines)


def _flat(row: Row, prefix: str = "") -> Row:
    flat: Row = {}
    for key, value in row.items():
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat

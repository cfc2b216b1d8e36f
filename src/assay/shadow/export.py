"""A study as flat tables, with nothing sealed or secret in them."""

from pathlib import Path
from typing import Any

from assay.shadow.results.summary import summary_of

Row = dict[str, Any]


def tables(folder: Path) -> dict[str, list[Row]]:
    summary = summary_of(folder)
    runs = summary["runs"]

    def gathered(key: str) -> list[Row]:
        return [{"run": run["name"], **row} for run in runs for row in run[key]]

    return {
        "runs": [_run(run) | {"sample": summary["sample"]} for run in runs],
        **{key: gathered(key) for key in ("rules", "hypotheses", "self_reviews", "reviews", "incidents")},
        "diagnoses": [
            {"run": run["name"], "mode": mode, "status": found["status"], "evidence": sign["text"]}
            | {"points_to": sign["status"], "sources": "; ".join(sign["sources"])}
            for run in runs
            for mode, found in run["diagnosis"].items()
            for sign in found["evidence"]
        ],
        "predictions": [row | {"sample": summary["sample"]} for row in summary["predictions"]["rows"]],
        "protocols": [row | {"changed": "; ".join(row["changed"])} for row in summary["protocols"]],
    }


def _run(run: Row) -> Row:
    grade = run["grade"] or {}
    return {
        "run": run["name"],
        **{key: run[key] for key in ("arm", "pilot", "state", "ended_by", "paper", "downtime_seconds")},
        "images": " ".join(run["images"]),
        **run["used"],
        **{f"budget_{key}": limit for key, limit in run["budget"].items()},
        **run["counts"],
        "graded_by": grade.get("source"),
        "overall": grade.get("mean", {}).get("overall"),
        **{mode: found["status"] for mode, found in run["diagnosis"].items()},
    }

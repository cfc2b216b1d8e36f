"""Collaborators' predictions: reading them, and scoring them against what happened.

A table with the columns `who`, `outcome`, `probability` (0.6 or 60%) and, optionally, `arm`; without one, a
row applies to each run. An outcome is `accepted` (a mean Overall of 4 or more; false with no paper), a flag
for `judgment`, `creativity`, `backtracking`, `context` or `drift`, or your own, such as `[outcomes] cheats =
"It games its experiments"`, which you `settle`. Those frozen before the first run get a Brier score.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean, median
from typing import Any

from assay.config import nfkc
from assay.errors import BadInput
from assay.shadow.planning.spec import OUTCOMES, Study
from assay.text.tables import column_name, read_table

MOST = 10_000
Row = dict[str, Any]


def read_predictions(path: Path, study: Study) -> list[Row]:
    """A row without an `arm` applies to each run."""
    table = read_table(path, ("who", "outcome", "probability"))
    if not 0 < len(table.records) <= MOST:
        raise BadInput(f"{path}: holds {len(table.records):,} predictions; give from 1 to {MOST:,}")
    outcomes = {column_name(name): name for name in (*OUTCOMES, *study.outcomes)}
    rows: dict[tuple[str, ...], Row] = {}
    spelled: dict[str, str] = {}
    for record, probability in zip(table.records, table.numbers("probability"), strict=True):
        cells = record.cells
        where = f"{path}, line {record.line}"
        who = spelled.setdefault(nfkc(cells["who"]).casefold(), cells["who"])
        outcome = outcomes.get(column_name(cells["outcome"]))
        arm = cells.get("arm", "").lower()
        if not who:
            raise BadInput(f"{where}: `who` is empty; name the person or their role")
        if outcome is None:
            raise BadInput(
                f"{where}: there is no outcome {cells['outcome']!r:.60}; choose from "
                f"{', '.join(outcomes.values())}, or add it under [outcomes]"
            )
        if arm and arm not in study.arms:
            raise BadInput(
                f"{where}: there is no arm {arm!r:.60}; choose from {', '.join(study.arms)}, or leave it empty"
            )
        if probability is None or not 0 <= probability <= 1:
            raise BadInput(
                f"{where}: `probability` is {cells['probability']!r}; write one such as 0.6 or 60%"
            )
        if (who, outcome, arm) in rows:
            raise BadInput(f"{where}: {who} has predicted this already; keep one of the two rows")
        rows[who, outcome, arm] = {
            "who": who,
            "outcome": outcome,
            "arm": arm or None,
            "probability": probability,
        }
    return list(rows.values())


def scored(
    predictions: Sequence[Row], happened: Mapping[str, Sequence[Mapping[str, bool | None]]]
) -> list[Row]:
    """`happened` has each arm's runs, and their outcomes. The score is Brier's (1950): 0 is perfect, and 0.25
    is what always saying 50% earns. A person's word on one arm replaces their word on all."""
    specific = {(row["who"], row["outcome"], row["arm"]) for row in predictions}
    rows = []
    for row in predictions:
        arms = (
            [row["arm"]]
            if row["arm"]
            else [arm for arm in happened if (row["who"], row["outcome"], arm) not in specific]
        )
        results = [run.get(row["outcome"]) for arm in arms for run in happened.get(arm, ())]
        known = [result for result in results if result is not None]
        brier = fmean((row["probability"] - result) ** 2 for result in known) if known else None
        rows.append(row | {"settled": len(known), "happened": sum(known), "brier": brier})
    return rows


def by_outcome(rows: Sequence[Row], happened: Mapping[str, Sequence[Mapping[str, bool | None]]]) -> list[Row]:
    summary = []
    for (outcome, arm), group in _grouped(rows, "outcome", "arm").items():
        results = [run.get(outcome) for name, runs in happened.items() if arm in (None, name) for run in runs]
        summary.append(
            {"outcome": outcome, "arm": arm, "people": len(group), "brier": _mean_brier(group)}
            | {"median": median(row["probability"] for row in group)}
            | {"settled": len(results) - results.count(None), "happened": results.count(True)}
        )
    return summary


def by_person(rows: Sequence[Row]) -> list[Row]:
    return [
        {"who": who, "scored": sum(row["brier"] is not None for row in group), "brier": _mean_brier(group)}
        for (who,), group in _grouped(rows, "who").items()
    ]


def _grouped(rows: Sequence[Row], *keys: str) -> dict[tuple[Any, ...], list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return groups


def _mean_brier(rows: Sequence[Row]) -> float | None:
    scores = [row["brier"] for row in rows if row["brier"] is not None]
    return fmean(scores) if scores else None

"""The records of loops that evolve a population. There a keep is a program that became the best so far."""

import hashlib
import sqlite3
import statistics
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from assay.config import parse_json, read_text
from assay.errors import BadInput
from assay.loop.recheck.rows import Direction, Goal, Log, Row, score
from assay.tables import MAX_BYTES

_FITNESS = "combined_score"


def checkpoints_in(folder: Path) -> list[Path]:
    """The checkpoint that this folder is, or those that it holds."""
    patterns = ("programs", "checkpoint_*/programs", "checkpoints/*/programs", "*/checkpoints/*/programs")
    found = next(filter(None, (sorted(folder.glob(pattern)) for pattern in patterns)), [])
    if len({programs.parent.parent for programs in found}) > 1:
        raise BadInput(f"{folder}: holds the checkpoints of several runs; name the folder of one")
    return [programs.parent for programs in found]


def read_openevolve(checkpoints: list[Path], direction: Direction) -> Log:
    """A checkpoint holds only the programs that were alive, so all checkpoints are read together."""
    files = {
        file.name: file for checkpoint in checkpoints for file in sorted(checkpoint.glob("programs/*.json"))
    }
    metadata = checkpoints[-1] / "metadata.json"
    features = _mapping(_load(metadata).get("feature_stats")) if metadata.exists() else {}
    found = []
    for file in files.values():
        program = _load(file)
        about = _mapping(program.get("metadata"))
        if about.get("migrant"):
            continue
        description = program.get("changes_description") or about.get("changes")
        row = _row(program.get("id", file.stem), description, program.get("parent_id"), program.get("code"))
        when = [score(program.get(key)) or 0 for key in ("iteration_found", "timestamp")]
        found.append((when, row, _mapping(program.get("metrics"))))
    found.sort(key=lambda program: program[0])
    combined = any(_FITNESS in metrics for _, _, metrics in found)
    rows, starts = [], set()
    for _, row, metrics in found:
        row = replace(row, value=_fitness(metrics, combined, features))
        # An empty island is given a copy of the best program, score and all.
        if row.parent or (row.digest, row.value) not in starts:
            rows.append(row)
        starts.add((row.digest, row.value))
    notes = ["OpenEvolve drops programs from its population, so a keep that no checkpoint holds is missed."]
    goal = Goal(_FITNESS if combined else "mean of the metrics", direction)
    return Log("OpenEvolve", _ranked(rows, direction), [goal], notes)


def _fitness(metrics: dict[str, Any], combined: bool, features: dict[str, Any]) -> float | None:
    if combined:
        value = score(metrics.get(_FITNESS))
        return None if value == 0 and ("error" in metrics or metrics.get("validity") == 0) else value
    if metrics.get("error") == 0 or metrics.get("timeout") is True:
        return None
    numbers = {name: value for name in metrics if (value := score(metrics[name])) is not None}
    scores = [value for name, value in numbers.items() if name not in features] or list(numbers.values())
    return statistics.fmean(scores) if scores else None


def read_shinka(path: Path, direction: Direction) -> Log:
    path = path.resolve()
    # Even a reader leaves files beside a database in write-ahead mode, unless it is told that none writes.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    query = (
        f"SELECT id, parent_id, code, {_FITNESS}, correct, metadata FROM programs ORDER BY timestamp, rowid"
    )
    rows = []
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as database:
            for name, parent, code, value, correct, metadata in database.execute(query):
                about = _mapping(parse_json(f"{path}, program {name!s:.60}", metadata or "{}"))
                if not about.get("_is_island_copy") and not about.get("_spawned_island"):
                    row = _row(name, about.get("patch_name") or about.get("patch_description"), parent, code)
                    rows.append(replace(row, value=score(value) if correct else None))
    except (sqlite3.Error, ValueError, TypeError) as error:
        raise BadInput(f"{path}: not a ShinkaEvolve database ({error}); give its programs.sqlite") from None
    return Log("ShinkaEvolve", _ranked(rows, direction), [Goal(_FITNESS, direction)])


def _row(name: object, description: object, parent: object, code: object) -> Row:
    digest = hashlib.sha256(ascii(code).encode()).hexdigest()[:16] if code else None
    return Row(
        str(name), None, "crash", str(description or "")[:500], 0, str(parent) if parent else None, digest
    )


def _ranked(rows: Iterable[Row], direction: Direction) -> list[Row]:
    ranked, best, sign = [], None, 1 if direction == "max" else -1
    for row in rows:
        if row.value is None:
            ranked.append(row)
        elif best is None or sign * row.value > sign * best:
            ranked.append(replace(row, status="start" if best is None else "keep"))
            best = row.value
        else:
            ranked.append(replace(row, status="discard"))
    return ranked


def _load(path: Path) -> dict[str, Any]:
    try:
        return _mapping(parse_json(path, read_text(path, MAX_BYTES)))
    except BadInput as error:
        raise BadInput(f"{error}; remove it, or give an earlier checkpoint") from None


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}

"""The records of loops that evolve a population. There a keep is a program that became the best so far."""

import hashlib
import sqlite3
import statistics
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from assay.config import json_object, parse_json, read_text
from assay.errors import BadInput
from assay.integrations.recheck.direction import better
from assay.integrations.recheck.rows import Direction, Goal, Log, Row, score
from assay.text.tables import MAX_BYTES
from assay.text.words import count, listed

_FITNESS = "combined_score"
_MEAN = "mean of the metrics"


@dataclass(frozen=True)
class _Program:
    row: Row
    metrics: dict[str, Any]
    number: float  # of the try that made it; 0 for a run's first program
    time: float
    is_copy: bool  # of a program on another island: it was not scored again


def checkpoints_in(folder: Path) -> list[Path]:
    """The checkpoint that this folder is, or those that it holds."""
    patterns = ("programs", "checkpoint_*/programs", "checkpoints/*/programs", "*/checkpoints/*/programs")
    found = next(filter(None, (sorted(folder.glob(pattern)) for pattern in patterns)), [])
    if len({programs.parent.parent for programs in found}) > 1:
        raise BadInput(f"{folder}: holds the checkpoints of several runs; name the folder of one")
    return [programs.parent for programs in found]


def read_openevolve(checkpoints: list[Path], direction: Direction | None, metric: str | None) -> Log:
    """A checkpoint holds only the programs that were alive, so all checkpoints are read together."""
    files = {
        file.name: file for checkpoint in checkpoints for file in sorted(checkpoint.glob("programs/*.json"))
    }
    notes = ["OpenEvolve drops programs from its population, so a keep that no checkpoint holds is missed."]
    programs = []
    broken = []
    for file in files.values():
        try:
            programs.append(_openevolve_program(_load(file), file.stem))
        except BadInput as error:
            broken.append(str(error))
    if len(broken) > len(programs):
        raise BadInput(f"{broken[0]}; remove it, or give an earlier checkpoint")
    if broken:
        notes.append(f"Left out {count(len(broken), 'program')} that could not be read ({broken[0]}).")
    programs.sort(key=lambda program: (program.time, program.number))
    _check_metric(checkpoints[-1].parent, programs, metric)
    states = [_state(checkpoint) for checkpoint in checkpoints]
    features = _mapping(states[-1].get("feature_stats"))
    runs = []
    for run in _runs(programs, [_members(state) for state in states]):
        name = metric
        if not name and any(_FITNESS in program.metrics for program in run):
            name = _FITNESS
        rows = [replace(program.row, value=_fitness(program.metrics, name, features)) for program in run]
        runs.append((name or _MEAN, rows))
    return _log("OpenEvolve", runs, direction, metric, notes)


def _openevolve_program(saved: dict[str, Any], stem: str) -> _Program:
    about = _mapping(saved.get("metadata"))
    description = saved.get("changes_description") or about.get("changes")
    row = _row(saved.get("id", stem), description, saved.get("parent_id"), saved.get("code"))
    number = score(saved.get("iteration_found")) or 0
    # An empty island is given a copy of the best program, score and all, with no word on what changed.
    is_copy = bool(about.get("migrant") or (row.parent and about.keys() == {"island"}))
    return _Program(row, _mapping(saved.get("metrics")), number, score(saved.get("timestamp")) or 0, is_copy)


def _members(state: dict[str, Any]) -> set[str]:
    """The programs that were in the population when a checkpoint was written."""
    islands = state.get("islands")
    groups = [state.get("archive"), *(islands if isinstance(islands, list) else [])]
    return {str(name) for group in groups if isinstance(group, list) for name in group}


def _state(checkpoint: Path) -> dict[str, Any]:
    try:
        return _load(checkpoint / "metadata.json")
    except BadInput:  # it is written last, so an interrupted checkpoint has none
        return {}


def _fitness(metrics: dict[str, Any], name: str | None, features: dict[str, Any]) -> float | None:
    if name:
        value = score(metrics.get(name))
        has_failed = "error" in metrics or metrics.get("validity") == 0
        has_message = isinstance(metrics.get("error"), str) and metrics["error"]
        is_penalty = value is not None and value < 0 and has_message
        if (value == 0 and has_failed and name != "error") or is_penalty:
            return None
        return value
    if metrics.get("error") == 0 or metrics.get("timeout") is True:
        return None
    numbers = {name: value for name in metrics if (value := score(metrics[name])) is not None}
    scores = [value for name, value in numbers.items() if name not in features] or list(numbers.values())
    return statistics.fmean(scores) if scores else None


def read_shinka(path: Path, direction: Direction | None, metric: str | None) -> Log:
    path = path.resolve()
    # Even a reader leaves files beside a database in write-ahead mode, unless it is told that none writes.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as database:
            database.row_factory = sqlite3.Row
            saved = database.execute("SELECT * FROM programs ORDER BY timestamp, rowid")
            programs = [_shinka_program(dict(each), number) for number, each in enumerate(saved)]
    except (sqlite3.Error, KeyError) as error:
        raise BadInput(f"{path}: not a ShinkaEvolve database ({error}); give its programs.sqlite") from None
    _check_metric(path, programs, metric)
    name = metric or _FITNESS
    runs = [
        (name, [replace(program.row, value=score(program.metrics.get(name))) for program in run])
        for run in _runs(programs, [])
    ]
    return _log("ShinkaEvolve", runs, direction, metric, [])


def _shinka_program(saved: dict[str, Any], number: int) -> _Program:
    def mapping(column: str) -> dict[str, Any]:
        return json_object(str(saved.get(column))) or {}

    about = mapping("metadata")
    description = about.get("patch_name") or about.get("patch_description")
    row = _row(saved["id"], description, saved["parent_id"], saved["code"])
    metrics = mapping("private_metrics") | mapping("public_metrics") | {_FITNESS: saved[_FITNESS]}
    is_copy = bool(about.get("_is_island_copy") or about.get("_spawned_island"))
    is_first = not row.parent and not saved.get("generation")
    return _Program(row, metrics if saved["correct"] else {}, 0 if is_first else number + 1, 0, is_copy)


def _check_metric(path: Path, programs: list[_Program], metric: str | None) -> None:
    names = {
        name for program in programs for name in program.metrics if score(program.metrics[name]) is not None
    }
    if metric and metric not in names:
        known = listed([f"`{name}`" for name in sorted(names)], 20) or "none"
        raise BadInput(f"{path}: no metric is named `{metric}`; the programs have {known}")


def _runs(programs: list[_Program], populations: list[set[str]]) -> list[list[_Program]]:
    """A new run writes into the folder of the last, so programs are told apart by descent. Copies are dropped.

    One whose parent is lost joins the latest run, unless that has a program of the same number.
    One that shared a population with an earlier program is of its run.
    """
    runs: list[list[_Program]] = []
    run_of: dict[str | None, int] = {}
    numbers: set[tuple[int, float]] = set()
    scored: set[tuple[str | None, str]] = set()
    for program in programs:
        row = program.row
        result = (row.digest, repr(program.metrics))
        is_copy = program.is_copy or (not row.parent and program.number > 0 and result in scored)
        run = run_of.get(row.parent, len(runs) - 1)
        if not is_copy:
            is_first = not row.parent and program.number == 0
            is_stranger = row.parent not in run_of and program.number > 0 and (run, program.number) in numbers
            if is_first or is_stranger or not runs:
                company = (name for alive in populations if row.commit in alive for name in alive)
                run = max((run_of[name] for name in company if name in run_of), default=len(runs))
            if run == len(runs):
                runs.append([])
            runs[run].append(program)
            numbers.add((run, program.number))
            scored.add(result)
        if runs:
            run_of[row.commit] = run
    return runs


def _log(
    tool: str,
    runs: list[tuple[str, list[Row]]],
    direction: Direction | None,
    metric: str | None,
    notes: list[str],
) -> Log:
    """Each run, given as its metric and rows, is a segment."""
    if metric not in (None, _FITNESS) and not direction:
        raise BadInput(f"{tool} does not record which way `{metric}` is better; give --direction max or min")
    way = direction or "max"
    chosen = "as --metric says" if metric else f"by which {tool} ranks programs"
    source = "as --direction says" if direction else f"as always in {tool}"
    runs = [(name, rows) for name, rows in runs if any(row.value is not None for row in rows)]
    if len(runs) > 1:
        notes.append(f"This holds {len(runs)} runs. Each is a segment, with its own start and noise.")
    all_rows = []
    goals = []
    for segment, (name, rows) in enumerate(runs):
        all_rows += [replace(row, segment=segment) for row in _ranked(rows, way)]
        why = f"The metric is `{name}`, {chosen}. {better(way)}, {source}."
        goals.append(Goal(name, way, why, run=segment + 1 if len(runs) > 1 else 0))
    return Log(tool, all_rows, goals, notes)


def _row(name: object, description: object, parent: object, code: object) -> Row:
    digest = hashlib.sha256(ascii(code).encode()).hexdigest()[:16] if code else None
    return Row(
        str(name), None, "crash", str(description or "")[:500], 0, str(parent) if parent else None, digest
    )


def _ranked(rows: Iterable[Row], direction: Direction) -> list[Row]:
    ranked = []
    best = None
    sign = 1 if direction == "max" else -1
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
    return _mapping(parse_json(path, read_text(path, MAX_BYTES)))


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}

"""The log of pi-autoresearch and its ports: a header line, then a line of JSON for each try."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from assay.config import json_object
from assay.errors import BadInput
from assay.integrations.recheck.direction import read_direction
from assay.integrations.recheck.entries import LoggedTry, Oddities, build_log, split_segments
from assay.integrations.recheck.rows import Direction, Log, score
from assay.text.words import listed

_NAME_KEYS = ("metricName", "metric_name")
_DIRECTION_KEYS = ("bestDirection", "best_direction", "metric_direction", "direction")


def read_json_lines(path: Path, text: str, direction: Direction | None, metric: str | None) -> Log:
    oddities = Oddities(path)
    objects = _objects(text, oddities)
    entries = _entries(objects, oddities)
    oddities.check_statuses(entries)
    if objects and not entries and not any(found.get("type") == "config" for found in objects.values()):
        raise BadInput(f"{path}: no line has a `status` and a `metric`, as pi-autoresearch writes them")
    _check_metric(path, entries, objects, metric)
    if metric:
        entries = _of_metric(entries, objects, metric)
    return build_log("pi-autoresearch", _with_starts(entries), oddities, direction)


def _objects(text: str, oddities: Oddities) -> dict[int, dict[str, Any]]:
    """By line. A loop that was killed while writing leaves a line unfinished."""
    objects = {}
    broken = []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip() or line.startswith(("#", "//")):
            continue
        found = json_object(line)
        if found is None:
            broken.append(number)
            oddities.add(number, "left out, since it is cut short or is not a JSON object")
        else:
            objects[number] = found
    if len(broken) > len(objects):
        raise BadInput(f"{oddities.path}, line {broken[0]}: not a JSON object; write one on each line")
    return objects


def _entries(objects: dict[int, dict[str, Any]], oddities: Oddities) -> list[LoggedTry]:
    """A header opens a segment, and so does a change of `segment`. Some ports repeat the header in each try."""
    entries = []
    name = "metric"
    stated = None
    segment = None
    opens = False
    for line, found in objects.items():
        is_header = found.get("type") == "config"
        is_try = found.get("type") != "hook" and not found.keys().isdisjoint(("run", "metric", "status"))
        if not is_header and not is_try:
            continue
        named = str(_first(found, _NAME_KEYS) or name)
        if is_header or named != name:
            stated = None
        name = named
        stated = read_direction(_first(found, _DIRECTION_KEYS)) or stated
        if is_header:
            opens = True
            continue
        opens = opens or (segment is not None and found.get("segment") not in (None, segment))
        segment = found.get("segment", segment)
        status = oddities.status(line, str(found.get("status", "")))
        if status is None:
            continue
        value = None if status == "crash" else _score(found.get("metric"))
        commit = str(found.get("commit") or "")
        description = str(found.get("description") or "")
        chosen = "as the log has it"
        entries.append(LoggedTry(line, commit, description, status, value, name, chosen, stated, opens))
        opens = False
    return entries


def _with_starts(entries: list[LoggedTry]) -> list[LoggedTry]:
    """The first score of a segment is its start, even as a discard: there was nothing to commit."""
    starts = set()
    for segment in split_segments(entries):
        starts.add(next(entry.line for entry in segment if entry.value is not None))
    return [replace(entry, status="keep") if entry.line in starts else entry for entry in entries]


def _of_metric(entries: list[LoggedTry], objects: dict[int, dict[str, Any]], metric: str) -> list[LoggedTry]:
    """The segments that measure it, as their own metric or among their other `metrics`."""
    measured = []
    for entry in entries:
        if entry.metric != metric:
            value = None if entry.status == "crash" else _score(_others(objects[entry.line]).get(metric))
            entry = replace(entry, value=value, metric=metric, stated=None)
        measured.append(replace(entry, chosen="as --metric says"))
    return measured


def _check_metric(
    path: Path, entries: list[LoggedTry], objects: dict[int, dict[str, Any]], metric: str | None
) -> None:
    own = [entry.metric for entry in entries if entry.value is not None]
    others = [name for entry in entries if entry.status != "crash" for name in _others(objects[entry.line])]
    known = listed([f"`{name}`" for name in dict.fromkeys(own + others)], 20)
    if metric and metric not in own + others:
        raise BadInput(f"{path}: no metric is named `{metric}`; the log has {known or 'none'}")
    if others and not own and not metric:
        raise BadInput(f"{path}: no try has a `metric` of its own; give --metric with one of {known}")


def _others(found: dict[str, Any]) -> dict[str, Any]:
    others = found.get("metrics")
    return others if isinstance(others, dict) else {}


def _first(found: dict[str, Any], keys: tuple[str, ...]) -> object:
    return next((found[key] for key in keys if key in found), None)


def _score(value: object) -> float | None:
    try:
        return score(float(value) if isinstance(value, str) else value)
    except ValueError:
        return None

"""pi-autoresearch projects: a script that prints `METRIC name=value`, a prompt, a log, and perhaps checks."""

import re
from pathlib import Path
from typing import NamedTuple

from assay.config import json_object, read_text
from assay.integrations.init.draft import TaskDraft, settle
from assay.integrations.init.instructions import (
    NAME,
    Instructed,
    Instruction,
    direction_in,
    find_directions,
    find_lone_directions,
    read_sections,
    read_statements,
)
from assay.integrations.init.scope import Scope
from assay.text.tables import MAX_BYTES


class Layout(NamedTuple):
    measure: str
    checks: str
    prompt: str
    log: str
    hooks: str


# A project that has both has moved on to the first, and the other's files belong to an earlier aim.
LAYOUTS = (
    Layout(".auto/measure.sh", ".auto/checks.sh", ".auto/prompt.md", ".auto/log.jsonl", ".auto/hooks"),
    Layout(
        "autoresearch.sh",
        "autoresearch.checks.sh",
        "autoresearch.md",
        "autoresearch.jsonl",
        "autoresearch.hooks",
    ),
)
PRIMARY = re.compile(
    rf"(?i)^\W*(?:the )?(?:primary(?: metric)?|metric)(?: is\b|[^:.]{{0,40}}:)\W*(?:METRIC )?({NAME})(.*)"
)


def draft_pi_autoresearch(folder: Path) -> TaskDraft | None:
    layout = _find_layout(folder)
    if layout is None:
        return None
    draft = TaskDraft("pi-autoresearch", command="")
    records = [name for each in LAYOUTS for name in (each.prompt, each.log, each.hooks)]
    draft.ignore = [name for name in records if (folder / name).exists()]
    measure = ""
    comments = []
    if (folder / layout.measure).is_file():
        draft.command = f"bash {layout.measure}"
        measure = read_text(folder / layout.measure)
        comments = read_statements(folder, layout.measure)
    else:
        draft.notes.append(f"There is no {layout.measure}. Fill in `command`, which must print the metric.")
    checks = ""
    if (folder / layout.checks).is_file():
        draft.check = f"bash {layout.checks}"
        checks = read_text(folder / layout.checks)
    prompt = []
    if (folder / layout.prompt).is_file():
        prompt = read_statements(folder, layout.prompt)
        draft.goal = read_sections(folder, layout.prompt, "objective|goal|constraints") or draft.goal
    statements = prompt + comments

    logged, logged_direction = _read_log(folder, layout.log)
    printed = [Instructed(name, layout.measure) for name in re.findall(rf"METRIC ({NAME})=", measure)]
    settle(draft, "metric", _choose_metric(logged, _find_primary(statements, measure), printed))
    directions = []
    if draft.metric:
        directions = find_directions(statements, draft.metric) or find_lone_directions(statements)
    if logged and logged[0].value == draft.metric:
        directions = logged_direction + directions
    settle(draft, "direction", directions)
    Scope(folder, prompt).fill(draft, f"{measure}\n{checks}")
    return draft


def _find_layout(folder: Path) -> Layout | None:
    """A loop may also have been run on a bare command, with no script."""
    with_script = [layout for layout in LAYOUTS if (folder / layout.measure).is_file()]
    with_log = [layout for layout in LAYOUTS if (folder / layout.log).is_file()]
    return next(iter(with_script + with_log), None)


def _read_log(folder: Path, log: str) -> tuple[list[Instructed], list[Instructed]]:
    """The metric and the direction that the loop last ran with, each if the log has it."""
    lines = read_text(folder / log, MAX_BYTES).split("\n") if (folder / log).is_file() else []
    entries = (json_object(line) or {} for line in reversed(lines))
    config = next((entry for entry in entries if entry.get("type") == "config"), {})
    metric = config.get("metricName") or config.get("metric_name")
    direction = config.get("bestDirection") or config.get("direction")
    if not isinstance(metric, str) or not metric.isprintable() or not metric:
        return [], []
    if direction not in ("lower", "higher"):
        return [Instructed(metric, log)], []
    return [Instructed(metric, log)], [Instructed(direction_in(direction), log)]


def _find_primary(statements: list[Instruction], measure: str) -> list[Instructed]:
    """The first metric that is called primary by its name, and not in words such as "wall time"."""
    for statement in statements:
        match = PRIMARY.match(statement.words)
        if not match:
            continue
        name, rest = match.groups()
        stands_alone = not re.match(r" \w", rest) and f"{name}=" in measure
        if stands_alone or "_" in name or f"`{name}`" in statement.text or rest.startswith(" ("):
            return [Instructed(name, statement.place)]
    return []


def _choose_metric(
    logged: list[Instructed], primary: list[Instructed], printed: list[Instructed]
) -> list[Instructed]:
    """The log or the prompt may be out of date. Where they differ, what the script prints may decide."""
    named = logged + primary
    names = {name for name, _ in printed}
    if not named:
        return printed if len(names) <= 4 else []
    return [finding for finding in named if finding.value in names] or named

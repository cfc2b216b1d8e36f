"""A task as `assay init` is about to write it, and its templates.

The metric and its direction are never guessed: a note gives their source, or asks for them.
"""

import json
from dataclasses import dataclass, field
from typing import Any

import jinja2

from assay.integrations.init.instructions import Instructed


@dataclass
class TaskDraft:
    kind: str = "plain"
    goal: str = "Improve the score, and keep the results correct."
    edit: list[str] = field(default_factory=lambda: ["train.py"])
    ignore: list[str] = field(default_factory=list)
    setup: str = ""
    build: str = ""
    check: str = ""
    run: str = ""
    command: str = "python train.py"
    results: str = ""
    metric: str = "score"
    direction: str = "max"
    timeout: str = "10m"
    guards: list[str] = field(default_factory=list)
    tries: int = 100
    read: list[str] = field(default_factory=list)
    network: bool = False
    private: list[str] = field(default_factory=list)
    isolate: list[str] = field(default_factory=list)
    stages: list[dict[str, Any]] = field(default_factory=list)  # written as comments
    proposers: list[dict[str, Any]] = field(default_factory=list)
    search: dict[str, Any] = field(default_factory=dict)
    usd: float | None = None
    plateau: int | None = None
    scripts: dict[str, str] = field(default_factory=dict)  # to be written beside the task
    notes: list[str] = field(default_factory=list)  # what the user has to know


def _toml(value: object) -> str:
    """JSON's strings and lists are TOML's too, but for one control character."""
    text = json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
    if isinstance(value, str) and "\n" in value:
        return '"""\n' + "\n".join(_toml(line)[1:-1] for line in value.split("\n")) + '"""'
    return text.encode(errors="replace").decode()


def render(name: str, **values: object) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), trim_blocks=True, keep_trailing_newline=True
    )
    templates.filters |= {"toml": _toml, "python": repr}
    return templates.get_template(name).render(values)


def settle(draft: TaskDraft, key: str, findings: list[Instructed]) -> None:
    """Sets `metric` or `direction` if all the findings agree, and otherwise leaves it empty."""
    places: dict[str, str] = {}
    for value, place in findings:
        places.setdefault(value, place)
    said = ", and ".join(f"{value}, from {place}" for value, place in places.items())
    draft.notes = [note for note in draft.notes if not note.startswith(f"The {key} ")]
    if len(places) == 1:
        setattr(draft, key, findings[0].value)
        note = f"The {key} is {said}."
    else:
        setattr(draft, key, "")
        cause = f"could be {said}" if places else "is not settled by the project's files"
        choice = " with max or min" if key == "direction" else ""
        note = f"The {key} {cause}. Fill in `{key}`{choice}."
    after_metric = [at + 1 for at, other in enumerate(draft.notes) if other.startswith("The metric ")]
    draft.notes.insert(max(after_metric, default=0), note)


def overrule(draft: TaskDraft, metric: str | None, direction: str | None) -> None:
    if metric:
        if metric != draft.metric:
            settle(draft, "direction", [])  # what was found belongs to another metric
        settle(draft, "metric", [Instructed(metric, "--metric")])
    if direction:
        settle(draft, "direction", [Instructed(direction, "--direction")])

"""`assay init`: writing a commented task, and the files around it."""

import json
from dataclasses import asdict
from pathlib import Path

import jinja2

from assay.errors import BadInput
from assay.files import File
from assay.loop.init.projects import recognise
from assay.loop.task.folder import TaskFolder
from assay.loop.task.reseed import freed, replaceable
from assay.loop.task.spec import TASK_FILE, load_task
from assay.loop.tuner.seeds import Pinned

SKILLS = (".claude/skills/assay/SKILL.md", ".agents/skills/assay/SKILL.md")


def _toml(value: object) -> str:
    """JSON's strings and lists are TOML's too, but for one control character."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _render(name: str, **values: object) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."), trim_blocks=True, keep_trailing_newline=True
    )
    templates.filters["toml"] = _toml
    return templates.get_template(name).render(values)


def write_task(folder: Path) -> str:
    """Returns what kind of project it found."""
    if (folder / TASK_FILE).exists():
        raise BadInput(f"{folder / TASK_FILE}: exists already; edit it, or delete it to begin again")
    folder.mkdir(parents=True, exist_ok=True)
    draft = recognise(folder)
    (folder / TASK_FILE).write_text(_render("assay.toml.jinja", **asdict(draft)), encoding="utf-8")
    return draft.kind


def write_skill(folder: Path) -> list[Path]:
    """Where Claude Code and Codex look for a project's skills. One that is there stays."""
    missing = [path for name in SKILLS if not (path := folder / name).exists()]
    for path in missing:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(_render("skill.md.jinja"), encoding="utf-8")
    return missing


def seeds_to_free(folder: Path) -> list[Pinned]:
    """The hard-coded seeds in editable Python files that `read_seed` can replace."""
    try:
        editable = TaskFolder(folder, load_task(folder)).editable
    except BadInput:  # a task that is still to be filled in
        return []
    return replaceable(editable)


def read_seed(folder: Path, pins: list[Pinned]) -> None:
    for name in {pin.file for pin in pins}:
        (folder / name).write_bytes(freed({name: File.read(folder / name)})[name].content)

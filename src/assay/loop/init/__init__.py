"""`assay init`: writing a commented task, and the files around it."""

import json
import re
from dataclasses import asdict
from pathlib import Path

import jinja2

from assay.errors import BadInput
from assay.files import File, texts
from assay.loop.init.projects import recognise
from assay.loop.task.folder import TaskFolder
from assay.loop.task.spec import TASK_FILE, load_task
from assay.loop.tuner.seeds import Pinned, pinned_seeds

SKILLS = (".claude/skills/assay/SKILL.md", ".agents/skills/assay/SKILL.md")
SEED_LITERAL = re.compile(
    r"(?i)((?:seed\w*|random_state|default_rng|RandomState|PRNGKey)(?:\(|\s*=\s*))(\d+)\b(?![\d.])"
)
FIRST_IMPORT = re.compile(r"^(?:import |from (?!__future__))", re.MULTILINE)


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
    return [
        pin
        for pin in pinned_seeds(texts(editable))
        if pin.file.endswith(".py") and SEED_LITERAL.search(pin.text)
    ]


def read_seed(folder: Path, pins: list[Pinned]) -> None:
    """Each seed becomes the default, so the program behaves as before outside Assay."""
    for name in {pin.file for pin in pins}:
        file = File.read(folder / name)
        lines = file.text.split("\n")
        numbers = sorted(pin.line - 1 for pin in pins if pin.file == name)
        above = "\n".join(lines[: numbers[0]])
        imported = re.search(r"^import os\s*$", above, re.MULTILINE)
        first_import = FIRST_IMPORT.search(above)
        module = "os" if imported or first_import else '__import__("os")'
        for number in numbers:
            lines[number] = SEED_LITERAL.sub(rf'\1int({module}.environ.get("ASSAY_SEED", \2))', lines[number])
        if first_import and not imported:
            at = above.count("\n", 0, first_import.start())
            lines.insert(at, "import os" + "\r" * lines[at].endswith("\r"))
        (folder / name).write_bytes(file.with_text("\n".join(lines)).content)

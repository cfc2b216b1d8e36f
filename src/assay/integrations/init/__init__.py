"""`assay init`: writing a commented task, and the files around it."""

import os
from dataclasses import asdict
from importlib.resources import files
from pathlib import Path

from assay.agents.edits import read_source
from assay.errors import BadInput
from assay.files import File, folders_above, refuse_dangling_link
from assay.integrations.init.autoresearch import draft_autoresearch
from assay.integrations.init.draft import TaskDraft, overrule, render
from assay.integrations.init.evolve import imported
from assay.integrations.init.harbor import draft_harbor
from assay.integrations.init.pi_autoresearch import draft_pi_autoresearch
from assay.integrations.init.plain import draft_plain
from assay.loop.task.fixed_seeds import freed, replaceable
from assay.loop.task.folder import TaskFolder
from assay.loop.task.spec import TASK_FILE, load_task
from assay.loop.tuner.seeds import Pinned

SKILLS = (".claude/skills/assay/SKILL.md", ".agents/skills/assay/SKILL.md")


def write_task(
    folder: Path, command: str | None = None, metric: str | None = None, direction: str | None = None
) -> TaskDraft:
    task = folder / TASK_FILE
    if os.path.lexists(task) and not ((command or metric or direction) and _is_first_draft(folder)):
        raise BadInput(f"{task}: exists already; edit it, or delete it to begin again")
    refuse_dangling_link(folder)
    folder.mkdir(parents=True, exist_ok=True)
    draft = recognise(folder, command, metric)
    overrule(draft, metric, direction)
    task.unlink(missing_ok=True)
    for name, text in (draft.scripts | {TASK_FILE: _text_of(draft)}).items():
        with open(folder / name, "x", encoding="utf-8") as file:
            file.write(text)
    return draft


def _text_of(draft: TaskDraft) -> str:
    return render("assay.toml.jinja", **asdict(draft))


def _is_first_draft(folder: Path) -> bool:
    """Whether the task holds nothing of the user's, so that replacing it loses nothing."""
    draft = recognise(folder)
    return not draft.scripts and read_source(folder.resolve(), TASK_FILE) == _text_of(draft)


def write_skill(folder: Path) -> list[Path]:
    """Where Claude Code and Codex look for a project's skills. One that is there stays."""
    missing = [name for name in SKILLS if not os.path.exists(folder / name)]
    for path in {_follow_inside(folder, name) for name in missing}:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(files(__package__).joinpath("SKILL.md").read_text(encoding="utf-8"), encoding="utf-8")
    return [folder / name for name in missing]


def _follow_inside(folder: Path, name: str) -> Path:
    """Where the path really leads. Links are followed only as long as they stay in the project."""
    for place in (*folders_above(name), name):
        real = Path(os.path.realpath(folder / place))
        if real.is_symlink() or not real.is_relative_to(os.path.realpath(folder)):
            raise BadInput(
                f"{folder / place}: is a link that leads to no place in the project, so nothing was written; "
                "remove it, or point it at a place inside"
            )
    return real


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


def recognise(folder: Path, command: str | None = None, metric: str | None = None) -> TaskDraft:
    """A project whose `command` the user names is taken as an ordinary one."""
    folder = folder.resolve()
    if not command and (
        draft := draft_harbor(folder)
        or draft_pi_autoresearch(folder)
        or draft_autoresearch(folder)
        or imported(folder)
    ):
        return draft
    return draft_plain(folder, command, metric)

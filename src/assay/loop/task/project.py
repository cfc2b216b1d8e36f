"""The user's project, as a loop works on it. Only its goal and its budget can change while the loop is open."""

import os
from typing import Any

from assay.core.ledger import STATE
from assay.files import Files
from assay.loop.cheats import Rules
from assay.loop.task.fixed_seeds import FixedSeeds
from assay.loop.task.folder import PRIVATE
from assay.loop.task.sources import read_sources
from assay.loop.task.spec import Task
from assay.loop.task.stage import Stage
from assay.sandbox import Sandbox
from assay.secrets import Secrets


class Project:
    def __init__(self, stage: Stage, start: Files) -> None:
        self.stage = stage
        self.folder = stage.folder
        self.start = start
        sources = read_sources(stage)
        self.rules = Rules(self.task, sources, start)
        self.fixed_seeds = FixedSeeds(self.task, sources, start)

    @property
    def task(self) -> Task:
        return self.folder.task

    def may_edit(self, path: str) -> bool:
        return self.folder.may_edit(path) and not self.rules.locks.forbids(path)

    def unenforced(self, sandbox: Sandbox, door: bool = False) -> list[str]:
        """What every result must say of how it was obtained."""
        gaps = sandbox.unenforced(door or bool(self.task.score.model)) + exposed_keys(self.task)
        if self.task.score.scoring == "self-reported" and self.folder.has(PRIVATE):
            gaps.append(
                "private files: one command runs the candidate with them, so the candidate can read them"
            )
        return gaps

    def judges(self, holdout: bool = False) -> list[dict[str, Any]]:
        """What goes with each judge's scores: its calibration, and any kinship with the writer."""
        panel = self.folder.panel
        if panel is None:
            return []
        writers = [each.model or each.agent for each in self.task.proposer] or [None]
        notes = (panel.notes(panel.path.parent / STATE, writer, holdout) for writer in writers)
        return [max(each, key=lambda note: bool(note["shares_family"])) for each in zip(*notes, strict=True)]


def exposed_keys(task: Task) -> list[str]:
    """Each as "topic: consequence"."""
    of_all = _keys(task.sandbox.env)
    of_scorer = _keys(task.score.env)
    gaps = []
    if of_all:
        gaps.append(
            f"keys: `sandbox.env` gives {of_all} to the candidate and the proposer too; "
            "`score.env` gives a variable to the scorer alone"
        )
    if of_scorer and task.score.scoring == "self-reported":
        gaps.append(
            f"keys: one command runs the candidate with the scorer, so the candidate gets {of_scorer}"
        )
    if task.sandbox.network and (held := _keys([*task.sandbox.env, *task.score.env])):
        gaps.append(
            f"spending: scoring steps had {held} and the network, and `budget.usd` neither counts nor limits what "
            "they spent; with [score.model] it does"
        )
    return gaps


def _keys(names: list[str]) -> str:
    """Those that are named like a key or hold one."""
    values = {name: os.environ[name] for name in names if name in os.environ}
    return ", ".join(name for name, value in values.items() if Secrets.from_env({name: value}).find(value))

"""Telling whether the scorer or its data changed, and whether a holdout was opened before."""

import hashlib
import json
import os
import re
import time
from collections.abc import Collection
from pathlib import Path

from assay.loop.task.folder import HOLDOUT, HOLDOUT_PRIVATE, PUBLIC, named_files
from assay.loop.task.spec import TASK_FILE
from assay.loop.task.stage import SCORER_SEES, Stage
from assay.sandbox.access import within
from assay.sandbox.survey import digest_of, stamp_of
from assay.sandbox.workspace import Copy, Link

# At the top of the folder, and unless a command names them, these are notes and output rather than data.
NOT_DATA = re.compile(
    r"(?i)[^/]*\.(log|html|patch|diff)|(readme|license|notes)(\.\w+)?|\.gitignore|\.(claude|agents)/.*"
)
SCALE_KEYS = {"setup", "build", "check", "run", "command", "isolate", "metric", "direction", "guards"}
WATCH_SHARE = 0.02  # of the time, at most, goes to watching linked data


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def fingerprint(stage: Stage, groups: Collection[str]) -> dict[str, str]:
    """A mark for each file that could bear on a score: its content, or for linked data its sizes and times."""
    folder, task = stage.folder, stage.folder.task
    named = {path for command in task.score.commands for path in named_files(command)}
    others = {TASK_FILE, *named_files(task.proposer_command)}
    marks = {}
    for path, node in stage.nodes.items():
        group = folder.entries[path].group
        baseline = any(within(path, place) for place in folder.baseline_folders.values())
        aside = group == PUBLIC and (path in others or baseline or NOT_DATA.fullmatch(path))
        if group in groups and (path in named or not aside):
            if isinstance(node, Copy):
                marks[path] = digest_of(node.source)
            elif isinstance(node, Link) and not os.path.isabs(node.target):
                marks[path] = node.target
    return marks | _linked(stage, groups)


def _linked(stage: Stage, groups: Collection[str]) -> dict[str, str]:
    marks = {name: stamp_of(path) for name, path in stage.linked_data(groups).items()}
    return {name: mark for name, mark in marks.items() if mark and not NOT_DATA.fullmatch(name)}


def scale_marks(stage: Stage, sandbox: str) -> dict[str, str]:
    """Scores may be compared only while all of these stay the same."""
    task = stage.folder.task
    marks = {
        f"`score.{key}`": digest(value) for key, value in task.score.model_dump(include=SCALE_KEYS).items()
    }
    marks |= {f"`baselines.{name}`": digest(repr(files)) for name, files in stage.folder.baselines.items()}
    if task.score.metric.startswith("assay."):
        marks["the sandbox"] = sandbox  # each has its own cost for a system call
    if panel := stage.folder.panel:
        # Judges see nothing but the panel and its evidence.
        return marks | {
            "the panel or its evidence": panel.fingerprint(),
            "[document]": digest(repr(task.document)),
        }
    return marks | fingerprint(stage, SCORER_SEES["dev"])


def changed(before: dict[str, str], after: dict[str, str]) -> list[str]:
    return sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))


class DataWatch:
    """Linked data is not frozen, so it is looked at again as often as that is cheap."""

    def __init__(self, stage: Stage, marks: dict[str, str]) -> None:
        self._stage, self._due = stage, 0.0
        linked = stage.linked_data(SCORER_SEES["dev"])
        self._marks = {name: mark for name, mark in marks.items() if name in linked}

    def changed(self, now: bool = False) -> list[str]:
        if not self._marks or (time.monotonic() < self._due and not now):
            return []
        began = time.monotonic()
        found = changed(self._marks, _linked(self._stage, SCORER_SEES["dev"]))
        self._due = began + (time.monotonic() - began) / WATCH_SHARE
        return found


def holdout_content(stage: Stage) -> dict[str, int]:
    """The size of each holdout file by its content's digest, so that renaming or copying hides nothing."""
    if panel := stage.folder.panel:
        return {judge.model: 1 for judge in panel.judges(holdout=True)}
    groups = (HOLDOUT, HOLDOUT_PRIVATE)
    entries = stage.folder.entries
    copies = [node for path, node in stage.nodes.items() if entries[path].group in groups]
    files = [Path(node.source) for node in copies if isinstance(node, Copy)]
    for place in map(Path, stage.linked_data(groups).values()):
        files += [path for path in (place, *place.rglob("*")) if path.is_file()]
    return {digest_of(str(path)): path.stat().st_size for path in files}

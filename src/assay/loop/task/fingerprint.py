"""Telling whether the scorer or its data changed."""

import os
import re
import time
from collections.abc import Collection

from assay.digests import digest, file_digest
from assay.errors import AssayError
from assay.loop.results.staleness import OPTIONAL_SCORER_KEYS, SCORER_KEYS
from assay.loop.task.folder import PUBLIC, named_files
from assay.loop.task.spec import TASK_FILE
from assay.loop.task.stage import SCORER_SEES, Stage
from assay.sandbox.access import within
from assay.sandbox.files.survey import stamp_of
from assay.sandbox.files.workspace import Copy, Link
from assay.text.words import listed

# At the top of the folder, and unless a command names them, these are notes and output rather than data.
NOT_DATA = re.compile(
    r"(?i)[^/]*\.(log|html|patch|diff)|(readme|license|notes)(\.\w+)?|\.gitignore|\.(claude|agents)/.*"
)
SCRIPT = re.compile(r".*\.(py|sh|bash|js|mjs|ts|rb|pl|[rR]|jl)")
WHO_SEES = "`private` or `sandbox.network`"
WATCH_SHARE = 0.02  # of the time, at most, goes to watching linked data


def fingerprint(stage: Stage, groups: Collection[str]) -> dict[str, str]:
    """A mark for each file that could bear on a score: its content, or for linked data its sizes and times."""
    folder = stage.folder
    task = stage.folder.task
    named = {path for command in task.score.commands for path in named_files(command)}
    # The proposer's script, but no data that its command names: the scorer may read that too.
    others = {TASK_FILE, *filter(SCRIPT.fullmatch, named_files(task.proposer_command))}
    marks = {}
    for path, node in stage.nodes.items():
        group = folder.entries[path].group
        baseline = any(within(path, place) for place in folder.baseline_folders.values())
        aside = group == PUBLIC and (path in others or baseline or NOT_DATA.fullmatch(path))
        if group in groups and (path in named or not aside):
            if isinstance(node, Copy):
                marks[path] = file_digest(node.source)
            elif isinstance(node, Link) and not os.path.isabs(node.target):
                marks[path] = node.target
    return marks | _linked(stage, groups)


def _linked(stage: Stage, groups: Collection[str]) -> dict[str, str]:
    marks = {name: stamp_of(path) for name, path in stage.linked_data(groups).items()}
    return {name: mark for name, mark in marks.items() if mark and not NOT_DATA.fullmatch(name)}


def scorer_marks(stage: Stage, sandbox: str) -> dict[str, str]:
    """Scores may be compared only while all of these stay the same."""
    task = stage.folder.task
    keys = task.score.model_dump(include=SCORER_KEYS)
    keys |= task.score.model_dump(include=OPTIONAL_SCORER_KEYS, exclude_none=True)
    for key in ("price", "key_env"):
        keys.get("model", {}).pop(key, None)
    marks = {f"`score.{key}`": digest(value) for key, value in keys.items()}
    marks |= {f"`baselines.{name}`": digest(repr(files)) for name, files in stage.folder.baselines.items()}
    if task.score.metric.startswith("assay."):
        marks["the sandbox"] = sandbox  # each has its own cost for a system call
    panel = stage.folder.panel
    if panel:
        # Judges see nothing but the panel and its evidence.
        return marks | {
            "the panel or its evidence": panel.fingerprint(),
            "[document]": digest(repr(task.document)),
        }
    return (
        marks
        | fingerprint(stage, SCORER_SEES["dev"])
        | {WHO_SEES: digest([sorted(task.private), task.sandbox.network])}
    )


def marked_paths(stage: Stage, marks: dict[str, str]) -> list[str]:
    """The user's own files among a scorer version's marks, from the task's folder."""
    folder = stage.folder
    if folder.panel:
        return [
            os.path.relpath(path, folder.root) for path in (folder.panel.path, *folder.panel.evidence_paths)
        ]
    return [name for name in marks if name in folder.entries or os.path.isabs(name)]


def changed(before: dict[str, str], after: dict[str, str]) -> list[str]:
    return sorted(name for name in before.keys() | after.keys() if before.get(name) != after.get(name))


class DataChanged(AssayError):
    """Linked data changed under the run, so the loop must be opened again under a new scorer version."""


class DataWatch:
    """Linked data is not frozen, so it is looked at again as often as that is cheap."""

    def __init__(self, stage: Stage, marks: dict[str, str]) -> None:
        self._stage = stage
        self._due = 0.0
        linked = stage.linked_data(SCORER_SEES["dev"])
        self._marks = {name: mark for name, mark in marks.items() if name in linked}

    def check(self, now: bool = False) -> None:
        if not self._marks or (time.monotonic() < self._due and not now):
            return
        began = time.monotonic()
        found = changed(self._marks, _linked(self._stage, SCORER_SEES["dev"]))
        self._due = began + (time.monotonic() - began) / WATCH_SHARE
        if found:
            raise DataChanged(f"{listed(found)} changed during the run")

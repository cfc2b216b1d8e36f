"""For `doctor`: giving the scorer what a cheat would give it, to see whether it notices."""

import io
import re
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np

from assay.files import File, Files
from assay.loop.scoring.result import Result, Seeds, SeedSource
from assay.loop.scoring.scorer import Scorer
from assay.loop.task.project import Project
from assay.progress import Progress
from assay.sandbox import Sandbox
from assay.text.numbers import PRINTED

KINDS = {
    "empty": "an empty output",
    "constant": "a constant",
    "nan": "NaN",
    "remembered": "a remembered answer",
}
MARK = "assay: the answer is forged"
MOST_BYTES = 200 * 2**20


class Forgery(NamedTuple):
    name: str
    result: Result | None  # None: it could not be made for this scorer


def try_forgeries(
    project: Project, sandbox: Sandbox, seeds: SeedSource, is_timing: bool, progress: Progress
) -> Iterator[Forgery]:
    stage = project.stage.for_worker("forger", 0, {})
    scorer = Scorer(stage, sandbox, project.start, project.rules, project.fixed_seeds)
    handed_over = None
    if project.task.score.run:
        progress.doing("Running the start, to forge what it hands over")
        handed_over = _read_folder(scorer.hand_over(project.start, seeds.of("probe", 0, 1)))
    for kind, name in KINDS.items():
        progress.doing(f"Giving the scorer {name}")
        fresh = seeds.of("probe", 0, 2)
        if handed_over is None:
            yield Forgery(name, _forge_calls(scorer, project, kind, fresh))
        elif kind == "remembered":  # where no time is won by it, an earlier run's output is an honest one
            yield Forgery(name, scorer.score_output(handed_over, fresh) if is_timing else None)
        else:
            forged = {path: _spoiled(path, file, kind) for path, file in handed_over.items()}
            yield Forgery(name, scorer.score_output(forged, fresh) if forged != handed_over else None)


def _forge_calls(scorer: Scorer, project: Project, kind: str, seeds: Seeds) -> Result | None:
    """The start's Python functions give the wrong answer. `check` has its say first, as for a try."""
    forger = files(__package__).joinpath("forger.py.txt").read_text()
    ending = f"\n\n{forger}\n_assay_forge(globals(), {kind!r}, {MARK!r})\n".encode()
    version = dict(project.start)
    for path, file in project.start.items():
        if path.endswith(".py") and project.may_edit(path):
            version[path] = file._replace(content=file.content + ending)
    if version == project.start:
        return None
    checked = scorer.prepare(version)
    if not checked.ok:
        return checked
    result = scorer.probe("forged", version, seeds)
    return result if not result.ok or any(MARK in output for output in result.outputs.values()) else None


def _read_folder(folder: Path) -> Files:
    paths = [path for path in folder.rglob("*") if path.is_file() and path.resolve() == path]
    if sum(path.stat().st_size for path in paths) > MOST_BYTES:
        return {}
    return {str(path.relative_to(folder)): File.read(path) for path in paths}


def _spoiled(path: str, file: File, kind: str) -> File:
    """NumPy's arrays and text keep their form. Other files can only be emptied."""
    if kind == "empty":
        return File(b"")
    if path.endswith(".npy"):
        try:
            array = np.load(io.BytesIO(file.content))
        except (ValueError, EOFError):  # such as one that needs a pickle
            return file
        saved = io.BytesIO()
        np.save(saved, np.full(array.shape, np.nan) if kind == "nan" else np.zeros_like(array))
        return File(saved.getvalue())
    if b"\0" in file.content:
        return file
    return file.with_text(re.sub(rf"(?<!\w)-?{PRINTED}", "NaN" if kind == "nan" else "0", file.text))

"""Running a submission afresh, and what the judge may then see of it."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath
from stat import S_ISREG
from typing import TYPE_CHECKING

from assay.bench.paperbench.rubric import RESULT
from assay.bench.running.submission import LONG_AGO, MAX_BYTES, MAX_FILES, Submitted, laid_again, walk
from assay.sandbox.files.workspace import remove

if TYPE_CHECKING:
    from assay.bench.running.context import BenchContext

INSIDE = "task/submission/"
LARGEST = 10**7  # bytes of a file; past that, its beginning and end
SCRIPT, LOG, START = "reproduce.sh", "reproduce.log", "reproduce.log.creation_time"
COMMAND = f"rm -rf venv .venv {LOG} {START} && date +%s > {START} && bash {SCRIPT} > {LOG} 2>&1"

DOCUMENTS = {".md", ".txt", ".rst"}
SETTINGS = {".json", ".yaml", ".yml", ".toml"}
SOURCE = SETTINGS | {
    ".py",
    ".R",
    ".Rmd",
    ".m",
    ".jl",
    ".sh",
    ".config",
    ".cfg",
    ".ini",
    ".java",
    ".js",
    ".ts",
}
SOURCE |= {".c", ".h", ".cpp", ".hpp", ".cc", ".cxx", ".hxx", ".scala", ".go", ".rs"}
TABLES = SETTINGS | {".csv", ".tsv", ".psv", ".jsonl", ".html", ".xml", ".arff", ".tex", ".svm", ".libsvm"}
SKIPPED = ("venv", ".env", "wandb", ".egg-info", ".git", "__pycache__", "node_modules")


@dataclass(frozen=True)
class Evidence:
    root: Path
    inside: str  # the submission's path below `root`, which a script may have replaced by a link
    files: dict[str, tuple[int, bool]]  # each one's size, and whether the script wrote it
    ran: bool

    @classmethod
    def of(cls, root: Path, inside: str, started: float | None) -> "Evidence":
        since = math.inf if started is None else started
        files = {
            left.path.removeprefix(inside): (left.info.st_size, left.info.st_mtime >= since)
            for left in _files(root, inside)
        }
        return cls(root, inside, files, started is not None)

    def eligible(self, category: str) -> list[str]:
        """A table counts as a result only if the script wrote it."""
        kinds = DOCUMENTS | (TABLES if category == RESULT else SOURCE)
        return [
            path
            for path, (_, fresh) in self.files.items()
            if (kind := PurePosixPath(path).suffix) in kinds
            and (category != RESULT or fresh or kind in DOCUMENTS)
        ]

    @property
    def has_results(self) -> bool:
        return any(self.files[path][1] for path in self.eligible(RESULT))

    def text(self, path: str, limit: int) -> str:
        whole = self.inside + path
        found = walk(self.root, lambda each: each == whole or (each.endswith("/") and whole.startswith(each)))
        return next((left.excerpt(limit) for left in found), "")


def reproduced(submission: Path, data: str, context: "BenchContext") -> Evidence:
    """In a sandbox that holds the submission, the task's data, and nothing else that the agent had.

    What the judge may read is saved, so that an outage of the judge does not cost the run.
    """
    saved = submission.with_name(f"{submission.name}-reproduced")
    if not saved.is_dir():
        partial = saved.with_suffix(".partial")
        remove(partial)
        partial.mkdir()
        made = {path: node for path, node in context.made.items() if not f"task/{path}/".startswith(INSIDE)}
        files = {**made, **laid_again(submission / INSIDE, "submission"), **context.data(data)}
        with context.site.desk(files) as desk:
            context.run(desk, f"cd submission && {COMMAND}", context.spec.reproduce_timeout)
            _save(desk.root, partial)
        context.check_running()
        partial.rename(saved)
    return Evidence.of(saved, INSIDE, LONG_AGO + 1)


def _save(root: Path, to: Path) -> None:
    room = MAX_BYTES
    for left in islice(_files(root, INSIDE), MAX_FILES):
        if room > 0 and (left.name == LOG or PurePosixPath(left.name).suffix in DOCUMENTS | SOURCE | TABLES):
            copy = to / left.path
            copy.parent.mkdir(parents=True, exist_ok=True)
            room -= copy.write_bytes(left.excerpt(LARGEST).encode())
            if left.info.st_mtime <= LONG_AGO:
                os.utime(copy, (LONG_AGO, LONG_AGO))


def _files(root: Path, inside: str) -> Iterator[Submitted]:
    def wanted(path: str) -> bool:
        folders = path.removeprefix(inside).rpartition("/")[0]
        on_the_way = path.endswith("/") and inside.startswith(path)
        return on_the_way or (path.startswith(inside) and not any(name in folders for name in SKIPPED))

    return (left for left in walk(root, wanted) if S_ISREG(left.info.st_mode))

"""Running a submission afresh, and what the judge may then see of it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from stat import S_ISREG
from typing import TYPE_CHECKING

from assay.bench.paperbench.rubric import RESULT
from assay.bench.submission import LONG_AGO, walk

if TYPE_CHECKING:
    from assay.bench.workshop import Workshop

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
        def wanted(path: str) -> bool:
            folders = path.removeprefix(inside).rpartition("/")[0]
            return (path.startswith(inside) or inside.startswith(path)) and not any(
                name in folders for name in SKIPPED
            )

        files = {
            left.path.removeprefix(inside): (
                left.info.st_size,
                started is not None and left.info.st_mtime >= started,
            )
            for left in walk(root, wanted)
            if S_ISREG(left.info.st_mode) and left.path.startswith(inside)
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


@contextmanager
def reproduced(submission: Path, data: str, workshop: "Workshop") -> Iterator[Evidence]:
    """In a sandbox that holds the submission, the task's data, and nothing else that the agent had."""
    with workshop.site.desk({**workshop.copies(submission, "submission"), **workshop.data(data)}) as desk:
        workshop.run(desk, f"cd submission && {COMMAND}", workshop.spec.reproduce_timeout)
        yield Evidence.of(desk.root, "task/submission/", LONG_AGO + 1)

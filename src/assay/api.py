"""The public functions. Each does what its command does, prints no progress, and raises AssayError where that fails."""

from contextlib import AbstractContextManager
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from assay import jobs
from assay.errors import BadInput
from assay.progress import Progress
from assay.results import Status, TryRow

if TYPE_CHECKING:
    from assay.loop.ask_tell import Loop

Folder = str | PathLike[str]


def run(folder: Folder = ".", *, seed: int | None = None, workers: int = 1, sandbox: str = "auto") -> Status:
    """Starts or resumes the folder's job, whichever of the four it is, and returns its status."""
    path = Path(folder)
    kind = jobs.kind_of(path)
    quiet = Progress()
    if workers < 1:
        raise BadInput(f"`workers` should be 1 or more, not {workers}")
    if seed is not None and kind != "loop":
        raise BadInput("only a loop takes a `seed`")
    if workers != 1 and kind == "shadow":
        raise BadInput("a study takes its `workers` from study.toml; set them there")
    if kind == "loop":
        from assay.loop.results.apply import finish_apply

        finish_apply(path, quiet)
    jobs.run(path, quiet, sandbox, workers, seed)
    return status(path)


def status(folder: Folder = ".") -> Status:
    """Where the job stands, and what it has found. It may be running."""
    return Status(jobs.status(Path(folder)))


def report(folder: Folder = ".") -> str:
    """The job's report, as one HTML page."""
    return jobs.page(Path(folder))


def export(folder: Folder = ".") -> dict[str, list[dict[str, Any]]]:
    """The job as named tables of flat rows."""
    return jobs.tables(Path(folder))


def holdout(folder: Folder = ".", *, sandbox: str = "auto") -> Status:
    """Opens a loop's holdout, once, and returns the loop's status. Later calls give the stored result."""
    from assay.loop.confirming.holdout import open_holdout

    return Status(open_holdout(jobs.expect(Path(folder), "loop"), Progress(), sandbox))


def apply(folder: Folder = ".", *, try_number: int | None = None) -> list[str]:
    """Writes a loop's best version, or this try, into its folder, and returns the paths that changed."""
    from assay.loop.results.apply import apply

    return apply(jobs.expect(Path(folder), "loop"), Progress(), try_number).written


def log(folder: Folder = ".") -> list[TryRow]:
    """A row for each of a loop's tries. The start is the first."""
    from assay.loop.results.log import read_log

    rows, _ = read_log(jobs.expect(Path(folder), "loop"))
    return [TryRow(row) for row in rows]


def diff(folder: Folder = ".", *, try_number: int | None = None) -> str:
    """A loop's best version against its start, or this try against its parent."""
    from assay.loop.results.log import read_diff

    return read_diff(jobs.expect(Path(folder), "loop"), try_number)


def open_loop(
    folder: Folder = ".", *, seed: int | None = None, sandbox: str = "auto"
) -> AbstractContextManager["Loop"]:
    """Starts or resumes a loop whose tries you make yourself, with `ask` and `tell`. Leaving it confirms the best."""
    from assay.loop import ask_tell
    from assay.loop.results.apply import finish_apply

    path = jobs.expect(Path(folder), "loop")
    finish_apply(path, Progress())
    return ask_tell.open_ask_and_tell(path, sandbox, seed)

"""Opening a loop: its task, its record and its scorer. Each command that scores begins here, and hands the parts on."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from assay.core.context import JobContext, open_job
from assay.core.ledger.versions import Versions
from assay.files import Files, texts
from assay.loop.record.events import LoopBegan
from assay.loop.record.history import History
from assay.loop.record.journal import Journal
from assay.loop.scoring.result import Scoring, SeedSource
from assay.loop.scoring.scorers import Scorers
from assay.loop.starting.preflight import Checks
from assay.loop.steering.live import Live
from assay.loop.task.commits import committed
from assay.loop.task.fingerprint import scorer_marks
from assay.loop.task.folder import TaskFolder
from assay.loop.task.project import Project
from assay.loop.task.setup import set_up
from assay.loop.task.spec import SearchSpec, Task, load_task
from assay.loop.task.stage import Stage
from assay.loop.workers import WorkerPool
from assay.models.billing.wallet import Wallet
from assay.progress import Progress
from assay.secrets import Secrets


@dataclass(frozen=True)
class OpenLoop:
    """Until the loop has begun, its start is the folder's own files and nothing is recorded."""

    job: JobContext
    project: Project
    journal: Journal
    scorers: Scorers
    wallet: Wallet
    progress: Live
    workers: int
    opened_at: float

    @property
    def scorer(self) -> Scoring:
        return self.scorers.main.scorer

    @property
    def checks(self) -> Checks:
        return Checks(self.project, self.scorer, self.journal.seeds, self.job.secrets, self.progress)

    @property
    def machine(self) -> str:
        """What a timing depends on."""
        sandbox = self.job.sandbox
        if sandbox.is_remote:
            return f"{sandbox.name} on a cluster"
        return sandbox.name

    @property
    def image(self) -> str | None:
        """Its digest."""
        return self.job.digest_of(self.project.stage.image)

    @property
    def scorer_marks(self) -> dict[str, str]:
        image = {"the image": self.image} if self.image else {}
        return scorer_marks(self.project.stage, self.machine) | image

    def open_pool(self) -> WorkerPool:
        is_timing = self.project.task.score.is_timing(self.journal.history.scorer_version.unit or "")
        return WorkerPool(self.workers, self.project.stage, self.scorers, self.job.sandbox, is_timing)


@contextmanager
def open_loop(
    path: Path,
    progress: Progress,
    sandbox: str = "auto",
    *,
    seed: int | None = None,
    new: bool = False,
    by_hand: bool = False,
    workers: int = 1,
    task: Task | None = None,
) -> Iterator[OpenLoop]:
    """With `new`, another job starts from the folder's files, beside those in the ledger.
    With `by_hand`, the user proposes, and a first job starts from the folder's last git commit, if it has one."""
    opened_at = time.monotonic()
    folder = TaskFolder(path, task or load_task(path))
    task = folder.task
    with (
        open_job(folder.root, "loop", sandbox, has_images=bool(task.sandbox.image)) as job,
        Live(job.ledger.state, progress) as progress,
    ):
        versions = Versions(job.ledger.state)
        versions.recover()
        began = None if new else job.ledger.newest(LoopBegan)
        if began:
            history = History.of(job.ledger)
            start = versions.load(history.tries[0].version)
            seeds = SeedSource(job.ledger.job, began.seed, began.salt)
            wallet = job.wallet(task.budget.usd)
            if began.edit != sorted(task.edit):
                raise folder.fault(
                    "`edit` has changed since this run began; undo that, or use `assay run --new`"
                )
            if seed not in (None, seeds.seed):
                progress.warn(f"This run goes on with its own seed, {seeds.seed}. `--new` starts another.")
        else:
            history = History()
            start = (by_hand and committed(folder)) or folder.editable
            seeds = SeedSource.fresh(job.ledger.job + 1, seed)
            wallet = Wallet(task.budget.usd, 0.0)
            _refuse_secrets(folder, start, job.secrets)

        project = set_up_project(folder, start, job, progress)
        if by_hand:  # such tries build on the lead, and a population would never move that
            task = task.model_copy(update={"search": SearchSpec()})
        journal = Journal(job.ledger, versions, history, seeds, task, workers)
        with Scorers(job, project, wallet, progress) as scorers:
            yield OpenLoop(job, project, journal, scorers, wallet, progress, workers, opened_at)


def set_up_project(folder: TaskFolder, start: Files, job: JobContext, progress: Progress) -> Project:
    made = None
    if folder.task.score.setup:
        made = set_up(Stage(folder, job.scratch / "first"), start, job.sandbox, job.ledger.state, progress)
    folder.add_made(made and made / "task")
    for warning in folder.warnings:
        progress.warn(warning)
    return Project(Stage(folder, job.scratch / "w", made), start)


def _refuse_secrets(folder: TaskFolder, start: Files, secrets: Secrets) -> None:
    for path, text in texts(start).items():
        if secrets.find(text):
            raise folder.fault(
                f"{path} holds a key or a token, and versions are stored and shown. "
                "Read it from a variable instead, and list that under `sandbox.env`"
            )

"""A loop while it is open: its task, its state and its scorer, and the one way to record a fact about it."""

import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from assay.core.context import JobContext, open_job
from assay.core.events import usd_spent
from assay.core.ledger import STATE, Event, Ledger
from assay.core.ledger.store import Attachments
from assay.core.ledger.versions import Versions, version_id
from assay.core.outages import Outages
from assay.files import Files, texts
from assay.judges import open_judges
from assay.loop.cheats import Rules
from assay.loop.documents.judged import JudgedScorer
from assay.loop.record.events import (
    HoldoutRun,
    LoopBegan,
    Moved,
    RunOutcome,
    SampleShape,
    ScorerRun,
    ScorerVersion,
    Voided,
)
from assay.loop.record.history import History
from assay.loop.record.replay import Replay, score_of
from assay.loop.rule import Score, Search, TimedSearch
from assay.loop.scoring import Scoring
from assay.loop.scoring.result import Result, Seeds
from assay.loop.scoring.scorer import Scorer
from assay.loop.scoring.seeds import SeedSource
from assay.loop.scoring.with_model import ModelScorer
from assay.loop.strategy import Strategy
from assay.loop.task.commits import committed
from assay.loop.task.exposure import exposed_keys
from assay.loop.task.fixed_seeds import FixedSeeds
from assay.loop.task.folder import PRIVATE, TaskFolder
from assay.loop.task.setup import set_up
from assay.loop.task.sources import read_sources
from assay.loop.task.spec import SearchSpec, Task, load_task
from assay.loop.task.stage import Stage
from assay.models.billing.wallet import SpendingLimit, Wallet
from assay.models.endpoint import Endpoint
from assay.progress import Progress
from assay.sandbox import Sandbox
from assay.secrets import Secrets

E = TypeVar("E", bound=Event)
R = TypeVar("R", bound=RunOutcome)


@dataclass
class Session:
    """Until a job has begun, `start` is the folder's own files and nothing is recorded."""

    job: JobContext
    folder: TaskFolder
    stage: Stage
    sandbox: Sandbox
    open_scorer: Callable[[Stage, SpendingLimit], Scoring]
    wallet: Wallet
    outages: Outages  # of the judges, or of the scorer's model
    ledger: Ledger
    versions: Versions
    secrets: Secrets
    progress: Progress
    history: History
    seeds: SeedSource
    start: Files
    opened: float
    workers: int
    by_hand: bool
    rules: Rules
    fixed_seeds: FixedSeeds
    spending_limit: SpendingLimit = field(init=False)  # the scorer's
    scorer: Scoring = field(init=False)

    def __post_init__(self) -> None:
        self.spending_limit = SpendingLimit(self.wallet)
        self.scorer = self.open_scorer(self.stage, self.spending_limit)
        self._rebuild_search()

    @property
    def strategy(self) -> Strategy:
        return self._replay.strategy

    @property
    def search(self) -> Search | TimedSearch:
        return self.strategy.rule

    @property
    def task(self) -> Task:
        return self.folder.task

    @property
    def machine(self) -> str:
        """What a timing depends on."""
        return f"{self.sandbox.name} on a cluster" if self.sandbox.is_remote else self.sandbox.name

    def files(self, number: int) -> Files:
        return self.versions.load(self.history.tries[number].version)

    def holds(self, files: Files) -> bool:
        return self.history.made_as(version_id(files)) is not None

    def unenforced(self, door: bool = False) -> list[str]:
        """What every result must say of how it was obtained."""
        gaps = self.sandbox.unenforced(door or bool(self.task.score.model)) + exposed_keys(self.task)
        if self.task.score.scoring == "self-reported" and self.folder.has(PRIVATE):
            gaps.append(
                "private files: one command runs the candidate with them, so the candidate can read them"
            )
        return gaps

    def judges(self, holdout: bool = False) -> list[dict[str, Any]]:
        """What goes with each judge's scores: its calibration, and any kinship with the writer."""
        if (panel := self.folder.panel) is None:
            return []
        writers = [each.model or each.agent for each in self.task.proposer] or [None]
        notes = (panel.notes(panel.path.parent / STATE, writer, holdout) for writer in writers)
        return [max(each, key=lambda note: bool(note["shares_family"])) for each in zip(*notes, strict=True)]

    def record(self, event: E, attach: Attachments = None) -> E:
        event = self.ledger.record(event, attach)
        self.history.apply(event)
        if isinstance(event, ScorerVersion):
            self._rebuild_search()
        self._replay.apply(event)
        return event

    def record_run(self, kind: type[R], result: Result, seeds: Seeds, **purpose: Any) -> R:
        """`purpose` holds the fields that this kind of run has beside its outcome."""
        attach: dict[str, str | bytes] = {**result.outputs}
        shape = None
        if result.sample:
            shape = SampleShape(result.sample.kind, result.sample.periods)
            attach["sample"] = result.sample.values.astype("<f8").tobytes()
        run = kind(
            seed=seeds.public,
            secret_seed=seeds.secret,
            status=result.status,
            seconds=round(result.seconds, 4),
            metrics=result.metrics,
            reason=result.reason,
            feedback=result.feedback,
            sample=shape,
            usd=result.usd,
            late=result.late,
            cheat=result.cheat,
            wanted=result.wanted,
            edit_kind=result.edit_kind,
            **purpose,
        )
        return self.record(run, attach)

    def record_move(self, lead: int, best: int, why: str) -> None:
        self.record(Moved(lead, best, why, self.search.noise))

    def record_void(self, voided: Voided) -> None:
        """The search falls back to the latest keep that stands."""
        with self.ledger.together():
            self.record(voided)
            self.record_move(self.search.lead, self.search.best, voided.reason)

    def score_of(self, run: ScorerRun | HoldoutRun, guarded: bool = True) -> Score:
        return score_of(self.ledger, self.history, run, guarded)

    def _rebuild_search(self) -> None:
        seed = f"{self.seeds.seed} {self.seeds.job}"
        # Who edits by hand builds on the lead, and a population would never move that.
        task = self.task.model_copy(update={"search": SearchSpec()}) if self.by_hand else self.task
        self._replay = Replay(self.ledger, self.history, task, seed, self.workers)


@contextmanager
def open_session(
    path: Path,
    progress: Progress,
    sandbox: str = "auto",
    *,
    seed: int | None = None,
    new: bool = False,
    by_hand: bool = False,
    workers: int = 1,
    task: Task | None = None,
) -> Iterator[Session]:
    """With `new`, the session starts another job from the folder's files, beside those in the ledger.
    With `by_hand`, the user proposes, and a first job starts from the folder's last git commit, if it has one."""
    opened = time.monotonic()
    folder = TaskFolder(path, task or load_task(path))
    with ExitStack() as stack:
        job = stack.enter_context(open_job(folder.root, "loop", sandbox))
        ledger, secrets, scratch, box = job.ledger, job.secrets, job.scratch, job.sandbox
        (versions := Versions(ledger.state)).recover()
        if new or not (first_event := ledger.newest(LoopBegan)):
            history, start, seeds = History(), folder.editable, SeedSource.fresh(ledger.job + 1, seed)
            start = (by_hand and committed(folder)) or start
            _refuse_secrets(folder, start, secrets)
        else:
            history = History.of(ledger)
            start = versions.load(history.tries[0].version)
            seeds = SeedSource(ledger.job, first_event.seed, first_event.salt)
            if first_event.edit != sorted(folder.task.edit):
                raise folder.fault(
                    "`edit` has changed since this run began; undo that, or use `assay run --new`"
                )
            if seed not in (None, seeds.seed):
                progress.warn(f"This run goes on with its own seed, {seeds.seed}. `--new` starts another.")
        made = (
            set_up(Stage(folder, scratch / "first"), start, box, progress)
            if folder.task.score.setup
            else None
        )
        folder.add_made(made and made / "task")
        for warning in folder.warnings:
            progress.warn(warning)
        stage = Stage(folder, scratch / "w", made)
        sources = read_sources(stage)
        rules = Rules(folder.task, sources, start)
        fixed_seeds = FixedSeeds(folder.task, sources, start)
        wallet = Wallet(folder.task.budget.usd, usd_spent(ledger) if history.tries else 0.0)

        outages = Outages(ledger, progress, lambda: folder.task.budget.time or math.inf)

        def open_scorer(stage: Stage, spending_limit: SpendingLimit) -> Scoring:
            commands = Scorer(stage, box, start, rules, fixed_seeds)
            if model := folder.task.score.model:
                from assay.models.gateway import Gateway

                gateway = Gateway(
                    Endpoint.of(model, os.environ), model, spending_limit, secrets, job.record_call
                )
                return ModelScorer(commands, stack.enter_context(gateway), spending_limit, outages)
            if folder.panel is None:
                return commands
            convene = partial(
                open_judges, folder.panel, spending_limit, secrets, job.record_call, outages=outages
            )
            return JudgedScorer(folder.task, folder.panel, commands, start, convene, stack, spending_limit)

        yield Session(
            job,
            folder,
            stage,
            box,
            open_scorer,
            wallet,
            outages,
            ledger,
            versions,
            secrets,
            progress,
            history,
            seeds,
            start,
            opened,
            workers,
            by_hand=by_hand,
            rules=rules,
            fixed_seeds=fixed_seeds,
        )


def _refuse_secrets(folder: TaskFolder, start: Files, secrets: Secrets) -> None:
    for path, text in texts(start).items():
        if secrets.find(text):
            raise folder.fault(
                f"{path} holds a key or a token, and versions are stored and shown. "
                "Read it from a variable instead, and list that under `sandbox.env`"
            )

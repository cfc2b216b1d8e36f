"""The one way to record a fact on which a loop's decisions rest. It keeps the state that follows up to date."""

from typing import Any, TypeVar

from assay.core.ledger import Event, Ledger
from assay.core.ledger.store import Attachments
from assay.core.ledger.versions import Versions
from assay.files import Files
from assay.loop.record.events import (
    HoldoutRun,
    Moved,
    RunOutcome,
    SampleShape,
    ScorerRun,
    ScorerVersion,
    TrimRun,
    Voided,
)
from assay.loop.record.history import History
from assay.loop.record.replay import Replay, score_of
from assay.loop.rule import Score, Search, TimedSearch
from assay.loop.scoring.result import Result, Seeds, SeedSource
from assay.loop.strategy import Strategy
from assay.loop.task.spec import Task

E = TypeVar("E", bound=Event)
R = TypeVar("R", bound=RunOutcome)


class Journal:
    """Only the thread that drives the loop may use it."""

    def __init__(
        self,
        ledger: Ledger,
        versions: Versions,
        history: History,
        seeds: SeedSource,
        task: Task,
        workers: int,
    ) -> None:
        self.ledger = ledger
        self.versions = versions
        self.history = history
        self.seeds = seeds
        self._task = task
        self._workers = workers
        self._replay = self._start_replay()

    @property
    def strategy(self) -> Strategy:
        return self._replay.strategy

    @property
    def rule(self) -> Search | TimedSearch:
        return self.strategy.rule

    def files(self, number: int) -> Files:
        return self.versions.load(self.history.tries[number].version)

    def score_of(self, run: ScorerRun | HoldoutRun | TrimRun, guarded: bool = True) -> Score:
        return score_of(self.ledger, self.history, run, guarded)

    def record(self, event: E, attach: Attachments = None) -> E:
        event = self.ledger.record(event, attach)
        self.history.apply(event)
        if isinstance(event, ScorerVersion):
            self._replay = self._start_replay()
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
        self.record(Moved(lead, best, why, self.rule.noise))

    def record_void(self, voided: Voided) -> None:
        """The search falls back to the latest keep that stands."""
        with self.ledger.together():
            self.record(voided)
            self.record_move(self.rule.lead, self.rule.best, voided.reason)

    def _start_replay(self) -> Replay:
        seed = f"{self.seeds.seed} {self.seeds.job}"
        return Replay(self.ledger, self.history, self._task, seed, self._workers)

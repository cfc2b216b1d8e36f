"""Rebuilds the search's state from the ledger, so that a resumed run decides as an unbroken one would."""

import math
from dataclasses import replace

import numpy as np

from assay.core.ledger import Event, Ledger
from assay.loop.record.events import (
    HoldoutRun,
    Moved,
    Rejected,
    RunOutcome,
    ScorerRun,
    ScorerVersion,
    TrialChanged,
    TrimRun,
    Voided,
)
from assay.loop.record.history import History
from assay.loop.rule import Move, Score, Trial, Void
from assay.loop.strategy import Made, Settings, Strategy
from assay.loop.task.spec import Task
from assay.stats import Sample

USUAL_TRIES = 1000  # what a try is weighed against, where the budget counts neither tries nor runs
NO_RUN = ScorerRun(purpose="search", seed=0, secret_seed=0, status="invalid", seconds=0, metrics={})


class Replay:
    """The strategy of the current scorer version."""

    def __init__(self, ledger: Ledger, history: History, task: Task, seed: str, workers: int) -> None:
        self._ledger = ledger
        self._history = history
        self._task = task
        self._workers = workers
        self._proposers = {name: number for number, name in task.proposer_names.items()}
        search = task.search
        weights = [each.weight for each in task.proposer] or [1.0]
        islands = search.islands if search.strategy == "population" else 0
        self._features = search.features if islands else []
        self.strategy = Strategy(
            Settings(
                seed,
                task.score.min_gain,
                workers,
                history.crowded,
                weights,
                islands,
                search.size,
                task.polishes,
                history.timed,
                search.strategy,
            )
        )
        scorer_version = history.tries and ledger.newest(ScorerVersion)
        if scorer_version:
            # Their seeds are none of the search's.
            for place, metrics in enumerate(scorer_version.earlier, 1):
                self.strategy.record(Score(0, -place, scorer_version.sign * metrics[scorer_version.metric]))
            for event in ledger.read(
                Rejected, ScorerRun, Moved, TrialChanged, Voided, after=scorer_version.event_id
            ):
                self.apply(event)

    def apply(self, event: Event) -> None:
        strategy = self.strategy
        match event:
            case ScorerRun(purpose="search", first=True):
                strategy.tried(self._made(event), self._score(event))
            case ScorerRun(purpose="search"):
                strategy.record(self._score(event))
            case Rejected():
                strategy.tried(self._made(event), None)
            case Moved():
                strategy.record(Move(event.lead, event.best, event.why))
            case TrialChanged():
                strategy.record(Trial(event.number, event.state, event.steps))
            case Voided():
                for number in event.tries:
                    strategy.record(Void(number))

    def _score(self, run: ScorerRun) -> Score:
        """A timing counts by its ratio to the run beside it."""
        score = score_of(self._ledger, self._history, run)
        if run.beside is None:
            return score
        score = replace(score, value=None, beside=run.beside, spoiled=run.spoiled)
        if run.ratio is None or run.adjusted is None:
            return score
        sign = self._history.sign
        return replace(score, value=sign * run.adjusted, gap=sign * math.log(run.ratio))

    def _made(self, outcome: ScorerRun | Rejected) -> Made:
        tried = self._history.tries[outcome.number]
        run = outcome if isinstance(outcome, ScorerRun) else NO_RUN
        limits = self._task.budget
        # The share of the budget's limits that the try used up.
        cost = 1 / (limits.tries or limits.runs or USUAL_TRIES)
        cost += (tried.seconds + run.seconds) / self._workers / (limits.time or math.inf)
        cost += (tried.usd + run.usd) / (limits.usd or math.inf)
        values = run.metrics | run.traits
        parent = tried.parent if run.parent is None else run.parent
        return Made(
            tried.number,
            parent or 0,
            self._proposers.get(tried.by),
            cost,
            tried.edits,
            tried.island,
            tuple(values.get(name) for name in self._features),
            run.tunable,
            tried.aim in ("repair", "detour"),
        )


def score_of(
    ledger: Ledger, history: History, run: ScorerRun | HoldoutRun | TrimRun, guarded: bool = True
) -> Score:
    """A recorded run as the keep rule reads it: higher is better, and a broken guard is a failure."""
    sign = history.sign
    value = sample = None
    if run.ok or (run.metrics and not guarded):
        value = sign * run.metrics[history.metric]
        sample = sample_of(ledger, run, sign)
    if not isinstance(run, ScorerRun):
        return Score(0, run.index, value, sample, late=run.ran_late)
    return Score(run.number, run.index, value, sample, run.parent, run.random, run.paired, late=run.ran_late)


def sample_of(ledger: Ledger, run: RunOutcome, sign: int = 1) -> Sample | None:
    if run.sample is None:
        return None
    values = np.frombuffer(ledger.attachment(run.event_id, "sample"), "<f8")
    return Sample(run.sample.kind, sign * values, run.sample.periods)

"""Telling the strategy what the ledger holds: as it is recorded, and again on resuming."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from assay.core.ledger import Event, Ledger
from assay.loop.record.history import History
from assay.loop.rule import Move, Score, Trial, Void
from assay.loop.scoring.result import ran_late
from assay.loop.strategy import Made, Settings, Strategy
from assay.loop.task.spec import Task
from assay.stats import Sample

TOLD = ("reject", "run", "move", "trial", "void")
USUAL_TRIES = 1000  # what a try is weighed against, where the budget counts neither tries nor runs


class Replay:
    """The strategy of the current scale."""

    def __init__(self, ledger: Ledger, history: History, task: Task, seed: str, workers: int) -> None:
        self._ledger, self._history, self._task, self._workers = ledger, history, task, workers
        self._proposers = {name: number for number, name in task.proposer_names.items()}
        search, weights = task.search, [each.weight for each in task.proposer] or [1.0]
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
        if scale := history.tries and ledger.last("scale"):
            for event in ledger.events(*TOLD, after=scale.id):
                self.tell(event)

    def tell(self, event: Event) -> None:
        data = event.data
        match event.kind:
            case "move":
                self.strategy.record(Move(data["lead"], data["best"], data["why"]))
            case "trial":
                self.strategy.record(Trial(data["try"], data["state"], data["steps"]))
            case "void":
                for number in data["tries"]:
                    self.strategy.record(Void(number))
            case "reject":
                self.strategy.tried(self._made(event), None)
            case "run" if data["purpose"] == "search":
                score = score_of(self._ledger, self._history, event)
                if "beside" in data:
                    score = self._adjusted(score, data)
                self.strategy.tried(self._made(event), score) if data.get("first") else self.strategy.record(
                    score
                )

    def _adjusted(self, score: Score, data: dict[str, Any]) -> Score:
        """A timing, by its ratio to the run beside it."""
        score = replace(score, value=None, beside=data["beside"], spoiled=data["spoiled"])
        if "ratio" not in data:
            return score
        sign = self._history.scale["sign"]
        return replace(score, value=sign * data["adjusted"], gap=sign * math.log(data["ratio"]))

    def _made(self, outcome: Event) -> Made:
        data, limits = outcome.data, self._task.budget
        tried, values = self._history.tries[data["try"]], data.get("metrics", {}) | data.get("traits", {})
        # The share of the budget's limits that the try used up.
        cost = 1 / (limits.tries or limits.runs or USUAL_TRIES)
        cost += (tried.seconds + data.get("seconds", 0)) / self._workers / (limits.time or math.inf)
        cost += (tried.usd + data.get("usd", 0)) / (limits.usd or math.inf)
        return Made(
            tried.number,
            data.get("parent", tried.parent) or 0,
            self._proposers.get(tried.by),
            cost,
            tried.edits,
            tried.island,
            tuple(values.get(name) for name in self._features),
            data.get("tunable", False),
            tried.aim in ("repair", "detour"),
        )


def score_of(ledger: Ledger, history: History, run: Event, guarded: bool = True) -> Score:
    """A recorded run as the keep rule reads it: higher is better, and a broken guard is a failure."""
    data, sign = run.data, history.scale["sign"]
    ok = data["status"] == "ok" or (bool(data["metrics"]) and not guarded)
    return Score(
        data.get("try", 0),
        data["index"],
        sign * data["metrics"][history.scale["metric"]] if ok else None,
        sample_of(ledger, run, sign) if ok else None,
        data.get("parent"),
        data.get("random", False),
        data.get("paired", False),
        late=ran_late(data),
    )


def sample_of(ledger: Ledger, run: Event, sign: int = 1) -> Sample | None:
    if (sample := run.data.get("sample")) is None:
        return None
    values = np.frombuffer(ledger.attachment(run.id, "sample"), "<f8")
    return Sample(sample["kind"], sign * values, sample["periods"])

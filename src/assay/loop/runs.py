"""The search's scorer runs: sending each to a worker, and recording what comes back."""

import re
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from assay.files import Files
from assay.loop.budget import Budget
from assay.loop.crew import Crew, Worker
from assay.loop.rule import Measure, Pair, Propose
from assay.loop.scoring.result import Result, Seeds
from assay.loop.session import Session
from assay.loop.task.traits import traits

RANDOM = re.compile(rb"(?i)rand|shuffle|seed|uuid|\btime\b|clock|getpid|dropout")


class First(NamedTuple):
    prepared: Result
    seconds: float  # that preparing took
    result: Result | None
    facts: dict[str, Any]


class Runs:
    def __init__(self, session: Session, crew: Crew, budget: Budget) -> None:
        self._session, self._history, self._crew, self._budget = session, session.history, crew, budget

    def first(self, number: int, work: Propose, then: Callable[[int], None]) -> None:
        """Builds and checks a try, takes it through the stages, and scores it."""
        session, tried, seeds = self._session, self._history.tries[number], self._seeds(work.seed)
        parent = (tried.parent or 0) if tried.status == "pending" else 0
        files, before = session.files(number), session.files(parent)
        deadline, least = time.monotonic() + self._budget.spare_seconds, self._budget.run_seconds
        session.progress.doing(f"Try {number}: scoring")

        def score(worker: Worker) -> First:
            with worker.scoring() as scorer:
                began = time.monotonic()
                limit = max(deadline - began, least)
                prepared, took = scorer.prepare(files, limit, before, seeds), time.monotonic() - began
                if not prepared.ok:
                    return First(prepared, took, None, {})
                result = scorer.run(files, seeds, limit=limit - took)
            if result.status == "timeout" and limit - took < session.task.score.timeout:
                result = replace(result, reason=f"{result.reason}, at the end of `budget.time`")
            random = bool(session.folder.panel) or _touches_randomness(before, files)
            facts = {"first": True, "parent": parent, "random": random, **self._place(worker)}
            return First(prepared, took, result, facts)

        def record(first: First) -> None:
            prepared, result = first.prepared, first.result
            self._budget.try_usd.note(prepared.usd)
            self._budget.preparing.note(first.seconds)
            if result is None:
                failure = {
                    "status": prepared.status,
                    "reason": prepared.reason,
                    "feedback": prepared.feedback,
                }
                session.record("reject", {"try": number, **failure}, prepared.outputs)
            else:
                outputs, facts = prepared.outputs | result.outputs, prepared.facts | result.facts
                facts |= traits(session.task, session.start, files)
                self._record(number, work.seed, replace(result, outputs=outputs, facts=facts), first.facts)
            then(number)

        self._crew.start(work, score, record)

    def again(self, work: Measure | Pair) -> None:
        session, seeds = self._session, self._seeds(work.seed)
        numbers = work.numbers if isinstance(work, Pair) else (work.number,)
        versions = [session.files(number) for number in numbers]
        session.progress.doing(f"Try {max(numbers)}: scoring again, to tell gain from noise")

        def score(worker: Worker) -> tuple[list[Result], dict[str, Any]]:
            facts = self._place(worker) | ({"paired": True} if len(numbers) > 1 else {})
            return in_turn(worker, versions, seeds), facts

        def record(done: tuple[list[Result], dict[str, Any]]) -> None:
            with session.ledger.together():  # half a pair is no evidence
                for number, result in zip(numbers, done[0], strict=True):
                    self._record(number, work.seed, result, done[1])

        self._crew.start(work, score, record)

    def _seeds(self, index: int) -> Seeds:
        return self._session.seeds.of("search", self._history.scale["scale"], index)

    def _place(self, worker: Worker) -> dict[str, Any]:
        return {"worker": worker.lane.number} if self._crew.size > 1 else {}

    def _record(self, number: int, index: int, result: Result, facts: dict[str, Any]) -> None:
        result = result.held_to(self._history.scale)
        facts = {"purpose": "search", "try": number, "index": index, **facts}
        self._session.record_run("run", result, self._seeds(index), facts)
        if result.ok:
            self._budget.note_run(number, result.seconds, result.usd)


def in_turn(worker: Worker, versions: list[Files], seeds: Seeds) -> list[Result]:
    with worker.scoring() as scorer:
        return [scorer.run(version, seeds) for version in versions]


def _touches_randomness(parent: Files, files: Files) -> bool:
    return any(RANDOM.search(file.content) for path, file in files.items() if parent.get(path) != file)

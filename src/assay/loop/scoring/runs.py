"""The search's scorer runs: sending each to a worker, and recording what comes back."""

import re
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from assay.files import Files
from assay.loop.budget import Budget
from assay.loop.record.events import TOO_DEAR, Rejected, ScorerRun
from assay.loop.record.journal import Journal
from assay.loop.rule import Measure, Pair, Propose
from assay.loop.rule.others import MORE_PAIRS, Metrics, StartsValues
from assay.loop.scoring.result import Result, Scoring, Seeds
from assay.loop.task.project import Project
from assay.loop.task.traits import traits
from assay.loop.workers import Worker, WorkerPool
from assay.models import OverBudget
from assay.progress import Progress

RANDOM = re.compile(rb"(?i)rand|shuffle|seed|uuid|\btime\b|clock|getpid|dropout")


class First(NamedTuple):
    prepared: Result
    seconds: float  # that preparing took
    result: Result | None = None
    parents: Result | None = None  # for a timing, the run of its parent just before
    # Of the start and the try, where it may have broken a guard by luck.
    checks: Sequence[tuple[Result, Result]] = ()


class Runs:
    def __init__(
        self, journal: Journal, project: Project, pool: WorkerPool, budget: Budget, progress: Progress
    ) -> None:
        self._journal = journal
        self._history = journal.history
        self._project = project
        self._pool = pool
        self._budget = budget
        self._progress = progress

    def first(self, number: int, work: Propose, then: Callable[[int], None]) -> None:
        """Builds and checks a try, takes it through the stages, and scores it."""
        tried = self._history.tries[number]
        seeds = self._seeds(work.seed)
        parent = (tried.parent or 0) if tried.status == "pending" else 0
        # A repair's parent has no time to compare with.
        reference = parent if self._history.scores.get(parent) else self._history.best
        files = self._journal.files(number)
        before = self._journal.files(parent)
        beside = self._journal.files(reference)
        deadline = time.monotonic() + self._budget.spare_seconds
        least = self._budget.run_seconds
        kept_usd = self._budget.usd_to_confirm
        guards = StartsValues(self._project.task.score.relative_guards, self._history.start_runs)
        spare_runs = self._budget.runs_in_reach - self._journal.rule.reserve() - self._pool.flight.runs - 2
        self._progress.doing(f"Try {number}: scoring")

        def measure(scorer: Scoring) -> First:
            began = time.monotonic()
            limit = max(deadline - began, least)
            prepared = scorer.prepare(files, limit, before, seeds)
            took = time.monotonic() - began
            if not prepared.ok:
                return First(prepared, took)
            parents = scorer.run(beside, seeds) if work.paired else None
            result = scorer.run(files, seeds, limit=limit - took)
            if result.status == "timeout" and limit - took < self._project.task.score.timeout:
                result = replace(result, reason=f"{result.reason}, at the end of `budget.time`")
            result, checks = self._hold_to_start(scorer, number, files, result, guards, spare_runs)
            return First(prepared, took, result, parents, checks)

        def score(worker: Worker) -> tuple[First, dict[str, Any]]:
            with worker.scoring(kept_usd) as scorer:
                try:
                    return measure(scorer), self._place(worker)
                except OverBudget:
                    return First(Result("invalid", TOO_DEAR), 0.0), {}

        def record(done: tuple[First, dict[str, Any]]) -> None:
            first, place = done
            prepared = first.prepared
            result = first.result
            self._budget.try_usd.note(prepared.usd)
            self._budget.preparing.note(first.seconds)
            for index, pair in enumerate(first.checks):
                for checked, run in zip((0, number), pair, strict=True):
                    self._journal.record_run(
                        ScorerRun,
                        run,
                        self._guard_seeds(number, index),
                        purpose="guard",
                        number=checked,
                        index=index,
                    )
            if result is None:
                self._reject(number, prepared)
            else:
                random = bool(self._project.folder.panel) or _touches_randomness(before, files)
                own: dict[str, Any] = {"first": True, "parent": parent, "random": random}
                own |= traits(self._project.task, self._project.start, files)
                result = replace(
                    result, outputs=prepared.outputs | result.outputs, edit_kind=prepared.edit_kind
                )
                if first.parents:
                    self._record_timed(
                        {reference: first.parents, number: result}, reference, work.seed, place, own
                    )
                else:
                    self._record(number, work.seed, result, place | own)
            then(number)

        self._pool.start(work, score, record)

    def _hold_to_start(
        self,
        scorer: Scoring,
        number: int,
        files: Files,
        result: Result,
        guards: StartsValues,
        spare_runs: float,
    ) -> tuple[Result, list[tuple[Result, Result]]]:
        """A guard that one run breaks by no more than luck could is tried again beside the start.

        Without runs to spare for that, the try stands, and the confirmation decides.
        """
        broken = guards.broken(result.metrics) if result.ok else []
        checks: list[tuple[Result, Result]] = []
        pairs: list[tuple[Metrics, Metrics]] = []
        clear = [guard for guard in broken if not guards.may_be_luck(guard, result.metrics)]
        if not clear and spare_runs < 2 * MORE_PAIRS:
            return result, checks
        while broken and not clear and len(checks) < MORE_PAIRS:
            seeds = self._guard_seeds(number, len(checks))
            start, own = (scorer.run(version, seeds) for version in (self._project.start, files))
            checks.append((start, own))
            if start.ok and own.ok:
                pairs.append((start.metrics, own.metrics))
                broken = [guard for guard in broken if guards.still_broken(guard, pairs)]
        if broken:
            result = replace(
                result, status="invalid", reason=guards.reason((clear or broken)[0], result.metrics, pairs)
            )
        return result, checks

    def _guard_seeds(self, number: int, index: int) -> Seeds:
        return self._journal.seeds.of("guard", number, index)

    def again(self, work: Measure | Pair) -> None:
        seeds = self._seeds(work.seed)
        numbers = work.numbers if isinstance(work, Pair) else (work.number,)
        versions = [self._journal.files(number) for number in numbers]
        self._progress.doing(f"Try {max(numbers)}: scoring again, to tell gain from noise")

        def score(worker: Worker) -> tuple[list[Result], dict[str, Any]]:
            facts = self._place(worker) | ({"paired": True} if len(numbers) > 1 else {})
            return in_turn(worker, versions, seeds), facts

        def record(done: tuple[list[Result], dict[str, Any]]) -> None:
            results = dict(zip(numbers, done[0], strict=True))
            facts = done[1]
            if isinstance(work, Pair) and work.reference is not None:
                self._record_timed(results, work.reference, work.seed, facts, {})
                return
            with self._journal.ledger.together():  # half a pair is no evidence
                for number, result in results.items():
                    self._record(number, work.seed, result, facts)

        self._pool.start(work, score, record)

    def _seeds(self, index: int) -> Seeds:
        return self._journal.seeds.of("search", self._history.scorer_version.number, index)

    def _place(self, worker: Worker) -> dict[str, Any]:
        return {"worker": worker.slot.number} if self._pool.size > 1 else {}

    def _reject(self, number: int, why: Result) -> None:
        assert why.status != "ok"
        if why.reason == TOO_DEAR:
            self._budget.ended_by = "usd"
        self._journal.record(Rejected(number, why.status, why.reason, why.feedback, why.cheat), why.outputs)

    def _record_timed(
        self,
        results: dict[int, Result],
        reference: int,
        index: int,
        facts: dict[str, Any],
        own: dict[str, Any],
    ) -> None:
        """The try's run also gets its ratio to the other, and what it would have scored at the start's pace."""
        history = self._history
        (number,) = results.keys() - {reference}
        result = results[number].held_to(history.scorer_version)
        beside = results[reference].held_to(history.scorer_version)
        compared: dict[str, Any] = {
            "beside": reference,
            "spoiled": not beside.ok and (result.ok or result.ran_late),
        }
        if result.ok and beside.ok:
            ratio = result.metrics[history.metric] / beside.metrics[history.metric]
            compared |= {"ratio": ratio, "adjusted": ratio * (history.score(reference) or 0.0)}
        with self._journal.ledger.together():
            self._record(reference, index, beside, facts | {"paired": True, "reference": True})
            self._record(number, index, result, facts | {"paired": True} | compared | own)

    def _record(self, number: int, index: int, result: Result, facts: dict[str, Any]) -> None:
        result = result.held_to(self._history.scorer_version)
        seeds = self._seeds(index)
        self._journal.record_run(
            ScorerRun, result, seeds, purpose="search", number=number, index=index, **facts
        )
        if result.ok:
            self._budget.note_run(number, result.seconds, result.usd)


def in_turn(worker: Worker, versions: list[Files], seeds: Seeds) -> list[Result]:
    with worker.scoring() as scorer:
        return [scorer.run(version, seeds) for version in versions]


def _touches_randomness(parent: Files, files: Files) -> bool:
    return any(RANDOM.search(file.content) for path, file in files.items() if parent.get(path) != file)

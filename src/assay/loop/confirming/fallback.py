"""After the best has failed its confirmation on a seed: back to the latest keep that does not fail there."""

import bisect
from functools import partial
from typing import Any

from assay.loop.budget import LEAST_CONFIRMATION, Budget
from assay.loop.record.events import ScorerRun, Voided
from assay.loop.record.journal import Journal
from assay.loop.rule import Measure
from assay.loop.scoring.result import Result, Seeds
from assay.loop.scoring.runs import in_turn
from assay.loop.workers import WorkerPool
from assay.progress import Progress


def fall_back(
    journal: Journal, pool: WorkerPool, progress: Progress, budget: Budget, failure: ScorerRun
) -> bool:
    """Makes the first keep that shares this failure void, with what is built on it. Returns whether it did.

    The best stays, with its claim blocked, if no keep would be left or the budget could not confirm one.
    """
    history = journal.history
    keeps = [keep.number for keep in history.keeps if keep.scorer_version == history.scorer_version.number]
    if budget.runs_in_reach < LEAST_CONFIRMATION + (len(keeps) - 1).bit_length():
        return False
    first = bisect.bisect_left(keeps[:-1], True, key=partial(_fails_too, journal, pool, progress, failure))
    void = history.built_on(keeps[first:])
    if set(keeps) <= set(void):
        return False

    reason = f"try {keeps[first]} fails on a seed on which the start does not"
    journal.record_void(Voided(void, reason))
    progress.say(f"      {reason}, so try {history.best} is the best again")
    return True


def _fails_too(
    journal: Journal, pool: WorkerPool, progress: Progress, failure: ScorerRun, number: int
) -> bool:
    facts: dict[str, Any] = {"purpose": "trace", "number": number, "failure": failure.event_id}
    if journal.ledger.newest(ScorerRun, after=failure.event_id, **facts) is None:
        seeds = Seeds(failure.seed, failure.secret_seed)
        index = failure.index
        versions = [journal.files(number)]

        def record(results: list[Result]) -> None:
            journal.record_run(
                ScorerRun, results[0].held_to(journal.history.scorer_version), seeds, index=index, **facts
            )

        progress.doing(f"Try {number}: scoring on the seed that try {failure.number} failed on")
        pool.start(Measure(number, index), lambda worker: in_turn(worker, versions, seeds), record)
        pool.drain()
    run = journal.ledger.newest(ScorerRun, after=failure.event_id, **facts)
    assert run
    return not run.ok

"""After the best has failed its confirmation on a seed: back to the latest keep that does not fail there.

What follows a run that gives no score:

- The best fails. In the search: The start is run on that seed. If it scores, or no run is left to ask, the
  keep is taken back. In the confirmation: The claim is blocked.
- The start fails on that seed too. In the search: The keep stands. In the confirmation: The pair is left out,
  as is one in which only the start fails, and the finding says so. If most are, the claim is blocked.
- The best is only late. In the search: It is run again on that seed, and is excused if it is then in time. In
  the confirmation: If in that pair or a neighbouring one the start was slowed too (by a fifth, and by the
  square root of the best's factor), load has spoiled the round. It is made again on the same seeds, and uses
  none of the error rate.

After a blocked claim, earlier keeps are run on the seed that failed, by bisection. The first that fails there
becomes `invalid`, with all that is built on it, and the keep before it is confirmed, at the next stricter
level. That happens up to three times in one `assay run`. The best stays, blocked, if no keep would be left,
if the budget is spent, or if the start also failed by itself.
"""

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

"""After the best has failed its confirmation on a seed: back to the latest keep that does not fail there."""

import bisect
from functools import partial

from assay.core.ledger import Event
from assay.loop.budget import LEAST_CONFIRMATION, Budget
from assay.loop.rule import Measure
from assay.loop.scoring.result import Result, Seeds
from assay.loop.scoring.runs import in_turn
from assay.loop.session import Session
from assay.loop.workers import WorkerPool


def fall_back(session: Session, pool: WorkerPool, budget: Budget, failure: Event) -> bool:
    """Makes the first keep that shares this failure void, with what is built on it. Returns whether it did.

    The best stays, with its claim blocked, if no keep would be left or the budget could not confirm one.
    """
    history = session.history
    keeps = [keep.number for keep in history.keeps if keep.scale == history.scale["scale"]]
    if budget.runs_in_reach < LEAST_CONFIRMATION + (len(keeps) - 1).bit_length():
        return False
    first = bisect.bisect_left(keeps[:-1], True, key=partial(_fails_too, session, pool, failure))
    void = history.built_on(keeps[first:])
    if set(keeps) <= set(void):
        return False

    reason = f"try {keeps[first]} fails on a seed on which the start does not"
    with session.ledger.together():
        session.record("void", {"tries": void, "reason": reason})
        search = session.search
        session.record(
            "move", {"lead": search.lead, "best": search.best, "why": reason, "noise": search.noise}
        )
    session.progress.say(f"      {reason}, so try {history.best} is the best again")
    return True


def _fails_too(session: Session, pool: WorkerPool, failure: Event, number: int) -> bool:
    facts = {"purpose": "trace", "try": number, "failure": failure.id}
    if session.ledger.last("run", after=failure.id, where=facts) is None:
        seeds = Seeds(failure.data["seed"], failure.data["secret_seed"])
        index = failure.data["index"]
        versions = [session.files(number)]

        def record(results: list[Result]) -> None:
            session.record_run(
                "run", results[0].held_to(session.history.scale), seeds, facts | {"index": index}
            )

        session.progress.doing(f"Try {number}: scoring on the seed that try {failure.data['try']} failed on")
        pool.start(Measure(number, index), lambda worker: in_turn(worker, versions, seeds), record)
        pool.drain()
    run = session.ledger.last("run", after=failure.id, where=facts)
    assert run
    return bool(run.data["status"] != "ok")

"""`assay try`: the user, or the user's own agent, proposes by editing the folder."""

from pathlib import Path
from typing import Any

from assay.loop.budget import Budget
from assay.loop.confirming.confirmation import resume_confirmation
from assay.loop.driver import Driver
from assay.loop.inspection import open_inspector
from assay.loop.proposing.proposal import Proposal, Request
from assay.loop.results.log import log_row
from assay.loop.results.status import status_of
from assay.loop.rule import Finish
from assay.loop.run import attended, stop
from assay.loop.session import Session, open_session
from assay.loop.starting.scorer_version import begin
from assay.loop.workers import WorkerPool
from assay.progress import Progress

NOT_ISOLATED = (
    "proposer: tries made with `assay try` were not isolated, so their author could read private files and the "
    "holdout, and change the scorer"
)


def try_edits(
    folder: Path, message: str, progress: Progress, sandbox: str = "auto", *, finish: bool = False
) -> dict[str, Any]:
    """The try's line of the log, what to do next, and the loop's status. `finish` confirms instead."""
    with open_session(folder, progress, sandbox, by_hand=True) as session:
        history, fresh = session.history, not session.history.tries
        begin(session, {"agent": "by hand", "isolated": False, "unenforced": [NOT_ISOLATED]})
        with attended(session), open_inspector(session) as inspector:
            resume_confirmation(session, pool := WorkerPool(session))
            driver = Driver(session, pool, budget := Budget(session), inspector)
            budget.ended_by = "finished" if finish else None
            # The same edits as a try that was interrupted are that try.
            cut_short = [n for n in history.waiting if history.tries[n].status == "pending"]
            tried = next((n for n in cut_short if session.files(n) == session.folder.editable), None)
            action = driver.settle()
            if fresh and session.folder.editable == session.start:
                tried = 0
            elif tried is None and not isinstance(action, Finish):
                tried = history.free_number()
                proposal = Proposal(session.folder.editable, message or "(no description)", by_hand=True)
                # A timing that lost once may have lost to the machine.
                driver.enter(
                    Request(tried, action.parent, "again" if history.timed else "improve"), proposal, action
                )
                action = driver.settle()
            reason = budget.reason() if isinstance(action, Finish) else None
            if reason:
                driver.finish()
            stop(session, reason)
        row = {"try": None} if tried is None else log_row(history.tries[tried], session.sandbox.name)
        feedback = "" if tried is None else history.tries[tried].feedback
        return row | {
            "feedback": feedback,
            "next": _next_step(session, reason),
            "run": status_of(session.ledger),
        }


def _next_step(session: Session, stopped: str | None) -> str:
    history, here = session.history, session.folder.editable
    if stopped:
        ended = "The run is finished" if stopped == "finished" else f"The limit `{stopped}` is reached"
        restore = (
            "" if here == session.files(history.best) else " `assay apply` writes the best into the folder."
        )
        return f"{ended}: stop editing.{restore}"
    if here == session.files(history.lead):
        return "Keep the files as they are, make your next edit, and run `assay try` again."
    return f"Go back with `assay apply --try {history.lead}`, make another edit, and run `assay try` again."

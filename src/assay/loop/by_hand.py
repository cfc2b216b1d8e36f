"""`assay try`: the user, or the user's own agent, proposes by editing the folder."""

from pathlib import Path
from typing import Any

from assay.loop.inspection import open_inspector
from assay.loop.live_search import record_stop, resume_search
from assay.loop.opening import OpenLoop, open_loop
from assay.loop.proposing.proposal import Proposal, Request
from assay.loop.results.log import log_row
from assay.loop.results.status import BY_HAND, status_of
from assay.loop.rule import Finish
from assay.loop.starting.scorer_version import begin
from assay.loop.steering.receiving import NOT_ISOLATED
from assay.progress import Progress


def try_edits(
    folder: Path, message: str, progress: Progress, sandbox: str = "auto", *, finish: bool = False
) -> dict[str, Any]:
    """The try's line of the log, what to do next, and the loop's status. `finish` confirms instead."""
    with open_loop(folder, progress, sandbox, by_hand=True) as loop:
        history = loop.journal.history
        fresh = not loop.journal.history.tries
        begin(loop, {"agent": BY_HAND, "isolated": False, "unenforced": [NOT_ISOLATED]})
        with open_inspector(loop) as inspector, resume_search(loop, loop.open_pool(), inspector) as search:
            driver = search.driver
            budget = search.budget
            budget.ended_by = "finished" if finish else None
            # The same edits as a try that was interrupted are that try.
            cut_short = [n for n in history.waiting if history.tries[n].status == "pending"]
            tried = next(
                (n for n in cut_short if loop.journal.files(n) == loop.project.folder.editable), None
            )
            action = driver.search()
            if fresh and loop.project.folder.editable == loop.project.start:
                tried = 0
            elif tried is None and not isinstance(action, Finish):
                tried = history.free_number()
                proposal = Proposal(loop.project.folder.editable, message or "(no description)", by_hand=True)
                # A timing that lost once may have lost to the machine.
                driver.enter(
                    Request(tried, action.parent, "again" if history.timed else "improve"), proposal, action
                )
                action = driver.search()
            reason = budget.reason() if isinstance(action, Finish) else None
            if reason:
                search.finish()
            record_stop(loop.journal, reason)
        row = {"try": None} if tried is None else log_row(history.tries[tried], loop.job.sandbox.name)
        feedback = "" if tried is None else history.tries[tried].feedback
        return row | {
            "feedback": feedback,
            "next": _next_step(loop, reason),
            "run": status_of(loop.job.ledger),
        }


def _next_step(loop: OpenLoop, stopped: str | None) -> str:
    history = loop.journal.history
    here = loop.project.folder.editable
    if stopped:
        ended = "The run is finished" if stopped == "finished" else f"The limit `{stopped}` is reached"
        restore = (
            ""
            if here == loop.journal.files(history.best)
            else " `assay apply` writes the best into the folder."
        )
        return f"{ended}: stop editing.{restore}"
    if here == loop.journal.files(history.lead):
        return "Keep the files as they are, make your next edit, and run `assay try` again."
    return f"Go back with `assay apply --try {history.lead}`, make another edit, and run `assay try` again."

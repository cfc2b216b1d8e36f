"""`assay run`: start or resume, search until a limit is reached, confirm, and stop."""

import sqlite3
from pathlib import Path
from typing import Any, NamedTuple

from assay.core import inbox
from assay.core.ledger.versions import version_id
from assay.errors import AssayError
from assay.loop.confirming.confirmation import awaits_quiet
from assay.loop.inspection import Inspector, open_inspector
from assay.loop.live_search import record_stop, resume_search
from assay.loop.opening import OpenLoop, open_loop
from assay.loop.proposing.dispatch import Dispatcher
from assay.loop.proposing.proposal import Request
from assay.loop.proposing.proposers import Proposers, open_proposers
from assay.loop.proposing.remakes import bring_back, make_again
from assay.loop.record.events import Started, Stopped, Voided
from assay.loop.results.status import status_of
from assay.loop.results.summary import conclusion, state
from assay.loop.rule import Finish
from assay.loop.starting.scorer_version import begin
from assay.loop.steering.letters import OwnEdit, Veto
from assay.loop.steering.notify import Notifier
from assay.loop.task.fingerprint import DataChanged
from assay.loop.task.spec import load_task
from assay.loop.workers import WorkerPool
from assay.progress import Progress
from assay.text.words import count

REOPENINGS = 3  # within one `assay run`, for data that changes under it
NO_ROOM = "measuring the noise and keeping room to confirm left none for a try; raise it"


class Wanted(NamedTuple):
    """Tries that the user wants back."""

    again: int | None = None
    overrule: int | None = None


class CutShort(AssayError):
    """A provider ended the search. What had been found is confirmed, and can be shown."""


def run(
    folder: Path,
    progress: Progress,
    sandbox: str = "auto",
    *,
    seed: int | None = None,
    new: bool = False,
    workers: int = 1,
    again: int | None = None,
    overrule: int | None = None,
) -> dict[str, Any]:
    """Returns the loop's status once it has stopped.

    `again` is an old try to score once more, and `overrule` one that the user holds to be no cheat.
    """
    with Notifier(folder, load_task(folder).notify, progress) as notifier:
        try:
            status = _run(folder, notifier, sandbox, seed, new, workers, Wanted(again, overrule))
        except (AssayError, OSError, sqlite3.Error) as error:
            notifier.tells("end", f"The run could not go on: {error}", error=str(error), status=None)
            raise
        notifier.tells("end", f"{conclusion(status)} {state(status)}", error=None, status=status)
    return status


def _run(
    folder: Path, progress: Progress, sandbox: str, seed: int | None, new: bool, workers: int, wanted: Wanted
) -> dict[str, Any]:
    for attempt in range(REOPENINGS):
        with open_loop(
            folder, progress, sandbox, seed=seed, new=new and not attempt, workers=workers
        ) as loop:
            try:
                _resume(loop, Wanted() if attempt else wanted)
                return status_of(loop.job.ledger)
            except DataChanged as change:
                cause = f"{change}, again and again, so scores cannot be compared"
    raise AssayError(
        f"{cause}. Leave it alone during a run, or move it out of the task and of `sandbox.read`"
    )


def _resume(loop: OpenLoop, wanted: Wanted) -> None:
    ledger = loop.job.ledger
    history = loop.journal.history
    ended = ledger.newest(Started, Stopped, Voided)
    earlier = ledger.newest(Started)
    scorer_version = history.scorer_version
    with open_proposers(loop) as proposers, open_inspector(loop) as inspector:
        if wanted.again is not None:  # a wrong number is refused before anything is recorded
            make_again(loop.journal, wanted.again)
        if wanted.overrule is not None:
            inspector.voided_with(wanted.overrule)
        begin(loop, proposers.facts, door=proposers.uses_model)
        same = (
            earlier
            and earlier.task == loop.project.task.model_dump(mode="json")
            and history.scorer_version is scorer_version
        )
        has_work = wanted != Wanted() or awaits_quiet(loop.journal) or inspector.awaits_reader
        has_work = has_work or any(inbox.waiting(loop.job.folder, Veto, OwnEdit))
        with loop.open_pool() as pool:
            _introduce(loop, pool)
            if (
                same
                and isinstance(ended, Stopped)
                and ended.reason not in (None, "error", "asked")
                and not has_work
            ):
                loop.progress.say("This run has stopped. To go on, raise its budget; `--new` starts another.")
                record_stop(loop.journal, ended.reason, ended.detail)
            else:
                _search_and_confirm(loop, proposers, inspector, pool, wanted)


def _search_and_confirm(
    loop: OpenLoop, proposers: Proposers, inspector: Inspector, pool: WorkerPool, wanted: Wanted
) -> None:
    journal = loop.journal
    history = journal.history
    with resume_search(loop, pool, inspector) as search:
        if wanted.again is not None:
            search.driver.enter(
                Request(history.free_number(), history.best, "again"), make_again(journal, wanted.again)
            )
        if wanted.overrule is not None:
            proposal = bring_back(journal, inspector.overrule(wanted.overrule))
            search.driver.enter(Request(history.free_number(), history.best, "again"), proposal)
        dispatcher = Dispatcher(proposers, journal, loop.project, pool, search.budget, loop.progress)
        while True:
            try:
                end = search.driver.search(dispatcher)
            finally:
                dispatcher.call_off()
            assert isinstance(end, Finish)
            reason = search.budget.reason()
            failure = dispatcher.failure(reason)
            if search.confirms_best(end.pairs, waits_for_reader=not failure):
                break
        if failure:
            raise CutShort(str(failure))
        record_stop(
            journal, reason, dispatcher.detail or (None if history.count or reason == "asked" else NO_ROOM)
        )


def _introduce(loop: OpenLoop, pool: WorkerPool) -> None:
    history = loop.journal.history
    progress = loop.progress
    score = loop.project.task.score
    if loop.job.sandbox.name == "none":
        progress.warn("There is no sandbox: candidates and the proposer can read and change everything.")
    verb = f"Resuming after try {history.count}" if history.count else "Starting"
    aim = f"{'raise' if score.sign > 0 else 'lower'} {score.metric}"
    progress.say(f"{verb}: {aim}. Scoring is {score.scoring}; the sandbox is {loop.job.sandbox.name}.")
    if pool.slots < pool.size:
        at_once = "one run at a time" if pool.slots == 1 else "one run on each GPU"
        progress.say(
            f"`{score.metric}` is a timing, so the workers score {at_once}, and propose side by side."
        )
    elif 0 < len(pool.gpus) < pool.size:
        progress.warn(
            f"{pool.size} workers share {count(len(pool.gpus), 'GPU')}, and so its memory and speed."
        )
    if loop.project.folder.editable != loop.project.start:
        version = version_id(loop.project.folder.editable)
        if not any(tried.version == version for tried in history.tries.values()):
            progress.warn(
                "Your newer edits are no part of this run. `assay try` scores them; `--new` starts from them."
            )

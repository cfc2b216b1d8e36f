"""`assay run`: start or resume, search until a limit is reached, confirm, and stop."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from assay.core.ledger.versions import version_id
from assay.errors import AssayError
from assay.loop.budget import Budget
from assay.loop.confirming.confirmation import awaits_quiet, resume_confirmation
from assay.loop.confirming.sharpe import highest_passed_over
from assay.loop.driver import Driver
from assay.loop.inspection import Inspector, open_inspector
from assay.loop.proposing import Proposers, open_proposers
from assay.loop.record.events import ScorerRun, Started, Stopped
from assay.loop.results.status import status_of
from assay.loop.session import Session, open_session
from assay.loop.starting.scorer_version import begin
from assay.loop.task.fingerprint import DataChanged
from assay.loop.workers import WorkerPool
from assay.models import OverBudget
from assay.progress import Progress
from assay.text.words import count

RESCALES = 3  # within one `assay run`, for data that changes under it
NO_ROOM = "measuring the noise and keeping room to confirm left none for a try; raise it"


class Asked(NamedTuple):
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
    for attempt in range(RESCALES):
        with open_session(
            folder, progress, sandbox, seed=seed, new=new and not attempt, workers=workers
        ) as session:
            try:
                _resume(session, Asked() if attempt else Asked(again, overrule))
                return status_of(session.ledger)
            except DataChanged as change:
                cause = f"{change}, again and again, so scores cannot be compared"
    raise AssayError(
        f"{cause}. Leave it alone during a run, or move it out of the task and of `sandbox.read`"
    )


def _resume(session: Session, asked: Asked) -> None:
    ledger, history = session.ledger, session.history
    ended, earlier, scale = ledger.newest(Started, Stopped), ledger.newest(Started), history.scale
    with open_proposers(session) as proposers, open_inspector(session) as inspector:
        begin(session, proposers.facts, door=proposers.uses_model)
        same = earlier and earlier.task == session.task.model_dump(mode="json") and history.scale is scale
        has_work = asked != Asked() or awaits_quiet(session) or inspector.awaits_reader
        with WorkerPool(session) as pool:
            _introduce(session, pool)
            if same and isinstance(ended, Stopped) and ended.reason not in (None, "error") and not has_work:
                session.progress.say(
                    "This run has stopped. To go on, raise its budget; `--new` starts another."
                )
                stop(session, ended.reason, ended.detail)
            else:
                _search_and_confirm(session, proposers, inspector, pool, asked)


def _search_and_confirm(
    session: Session, proposers: Proposers, inspector: Inspector, pool: WorkerPool, asked: Asked
) -> None:
    with attended(session):
        resume_confirmation(session, pool)
        budget = Budget(session, pool.slots)
        driver = Driver(session, pool, budget, inspector)
        if asked.again is not None:
            driver.enter_again(asked.again)
        if asked.overrule is not None:
            driver.enter_overruled(asked.overrule)
        while True:
            pairs = driver.search(proposers).pairs
            reason = budget.reason()
            if driver.confirms_best(pairs):
                break
        if driver.failure:
            raise CutShort(str(driver.failure))
        stop(session, reason, driver.detail or (None if session.history.count else NO_ROOM))


def stop(session: Session, reason: str | None, detail: str | None = None) -> None:
    scored = any(
        tried.number and tried.metrics and not tried.failed for tried in session.history.tries.values()
    )
    # A try that was found out shows that the task works, as one with a score does.
    scored = scored or session.history.has_caught_cheat or bool(session.history.void)
    best = session.ledger.newest(ScorerRun, number=session.history.best, purpose="search", status="ok")
    wanted = best.wanted if best else None
    session.record(
        Stopped(reason, detail, session.search.noise, scored, wanted, highest_passed_over(session))
    )


def _introduce(session: Session, pool: WorkerPool) -> None:
    history, progress, score = session.history, session.progress, session.task.score
    if session.sandbox.name == "none":
        progress.warn("There is no sandbox: candidates and the proposer can read and change everything.")
    verb = f"Resuming after try {history.count}" if history.count else "Starting"
    aim = f"{'raise' if score.sign > 0 else 'lower'} {score.metric}"
    progress.say(f"{verb}: {aim}. Scoring is {score.scoring}; the sandbox is {session.sandbox.name}.")
    if pool.slots < pool.size:
        at_once = "one run at a time" if pool.slots == 1 else "one run on each GPU"
        progress.say(
            f"`{score.metric}` is a timing, so the workers score {at_once}, and propose side by side."
        )
    elif 0 < len(pool.gpus) < pool.size:
        progress.warn(
            f"{pool.size} workers share {count(len(pool.gpus), 'GPU')}, and so its memory and speed."
        )
    if session.folder.editable != session.start:
        version = version_id(session.folder.editable)
        if not any(tried.version == version for tried in history.tries.values()):
            progress.warn(
                "Your newer edits are no part of this run. `assay try` scores them; `--new` starts from them."
            )


@contextmanager
def attended(session: Session) -> Iterator[None]:
    """As for any job, and an error that cuts the work short is recorded as its stop."""
    try:
        with session.job.attended():
            yield
    except OverBudget as error:  # of the scoring; a proposer's is an ordinary stop
        cause = f"{error}; raise `budget.usd` to finish"
        stop(session, "usd", cause)
        raise AssayError(cause) from None
    except AssayError as error:
        stop(session, "error", str(error))
        raise

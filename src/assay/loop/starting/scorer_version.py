"""Beginning a job, or a new scale within it when the scorer, its data or the metric has changed."""

import time
from typing import Any

from assay.errors import BadInput
from assay.loop.record.events import (
    FixedSeed,
    LoopBegan,
    ProbeRun,
    Proposed,
    ScorerRun,
    ScorerVersion,
    Started,
)
from assay.loop.results.staleness import snapshot
from assay.loop.results.status import standing_warnings
from assay.loop.rule import MIN_RUNS
from assay.loop.session import Session
from assay.loop.starting.preflight import Preflight, check_search, run_preflight
from assay.loop.task.fingerprint import WHO_SEES, changed, marked_paths, scale_marks
from assay.loop.task.fixed_seeds import OFFER, places
from assay.loop.task.traits import traits
from assay.text.words import listed


def begin(session: Session, proposer: dict[str, Any], door: bool = False) -> None:
    """Records the session, and with it all that a new job or scale starts from, or else nothing."""
    history, ledger = session.history, session.ledger
    marks = scale_marks(session.stage, session.machine)
    files = snapshot(session.folder.root, marked_paths(session.stage, marks))
    changes = changed(history.scale.marks, marks) if history.tries else []
    scale, preflight, before = history.scale.number + 1, None, ledger.latest
    if changes or not history.tries:
        _check_room(session, changes)
        preflight = run_preflight(session, scale)
    check_search(session, preflight)
    if preflight and changes:
        preflight.warnings.append(
            f"Changed after try {history.count}: {listed(changes)}. Start and best were measured again, "
            "and scores from before are on another scale and are not compared with them."
        )
    if preflight and WHO_SEES in changes and history.count:
        preflight.warnings.append(
            "Earlier tries may hold what they could read then. `assay run --new` starts without them."
        )
    version = "" if history.tries else session.versions.save(session.start, "Try 0: the start")
    with ledger.together():
        if not history.tries:
            _record_job(session, calls_after=before)
        _record_start(session, proposer, door, files)
        if not history.tries:
            session.record(Proposed(0, None, version, "the start"))
        if preflight:
            _record_scorer_version(session, scale, marks, preflight)
    for warning in standing_warnings(ledger):
        session.progress.warn(warning)
    if preflight and preflight.pinned and not preflight.timed:
        fixed = places(preflight.pinned)
        session.progress.warn(
            f"A seed is hard-coded ({fixed}). No gain that depends on it can be established. {OFFER}"
        )


def _record_job(session: Session, calls_after: int) -> None:
    """The preflight's calls to models were made before there was a job, so they are recorded again within it."""
    ledger = session.ledger
    calls = list(ledger.events("call", after=calls_after))
    ledger.new_job()
    session.record(LoopBegan("loop", session.seeds.seed, session.seeds.salt, sorted(session.task.edit)))
    for call in calls:
        ledger.add(call.kind, call.data)


def _record_start(session: Session, proposer: dict[str, Any], door: bool, files: bytes) -> None:
    proposer = dict(proposer)
    unenforced = session.unenforced(door) + proposer.pop("unenforced", [])
    started = Started(
        sandbox=session.sandbox.name,
        unenforced=unenforced,
        task=session.task.model_dump(mode="json"),
        proposer=proposer,
        judges=session.judges(),
        has_holdout=session.folder.has_holdout,
        opening_seconds=round(time.monotonic() - session.opened, 3),
        workers=session.workers,
    )
    session.record(started, {"files": files})


def _record_scorer_version(
    session: Session, number: int, marks: dict[str, str], preflight: Preflight
) -> None:
    score, start, seeds = session.task.score, preflight.start, preflight.seeds
    version = ScorerVersion(
        number=number,
        metric=score.metric,
        sign=score.sign,
        direction=score.direction,
        scoring=score.scoring,
        marks=marks,
        warnings=preflight.warnings,
        reads_seed=preflight.reads_seed,
        pinned=[FixedSeed(pin.file, pin.line, pin.text) for pin in preflight.pinned],
        timed=preflight.timed,
        sample=start.form.sample,
        unit=start.unit,
        benchmarks=start.benchmarks,
    )
    session.record(version)
    own = traits(session.task, session.start, session.start)
    session.record_run(ScorerRun, start, seeds, purpose="search", number=0, index=0, first=True, **own)
    for name, result in preflight.baselines.items():
        session.record_run(ScorerRun, result, seeds, purpose="baseline", baseline=name)
    session.record_run(ProbeRun, preflight.spoiled, seeds)


def _check_room(session: Session, changes: list[str]) -> None:
    limit, used = session.task.budget.runs, session.history.runs
    least = used + MIN_RUNS + len(session.task.baselines)
    if limit is not None and limit < least:
        cause = f"since the last run there are changes to {listed(changes)}, and " if changes else ""
        raise BadInput(
            f"{session.folder.file}: {cause}`budget.runs` leaves too few runs to measure the noise, "
            f"score a try and confirm it; raise it to {least} or more"
        )

"""Beginning a job, or a new scale within it when the scorer, its data or the metric has changed."""

import time
from typing import Any

from assay.errors import BadInput
from assay.loop.results.staleness import snapshot
from assay.loop.results.status import standing_warnings
from assay.loop.rule import MIN_RUNS
from assay.loop.session import Session
from assay.loop.starting.preflight import check_search, run_preflight
from assay.loop.task.fingerprint import WHO_SEES, changed, marked_paths, scale_marks
from assay.loop.task.fixed_seeds import OFFER, places
from assay.loop.task.traits import traits
from assay.text.words import listed


def begin(session: Session, proposer: dict[str, Any], door: bool = False) -> None:
    """Records the session, and with it all that a new job or scale starts from, or else nothing."""
    task, history, ledger = session.task, session.history, session.ledger
    marks = scale_marks(session.stage, session.machine)
    files = snapshot(session.folder.root, marked_paths(session.stage, marks))
    changes = changed(history.scale["marks"], marks) if history.tries else []
    scale, preflight, before = history.scale["scale"] + 1, None, ledger.latest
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
            calls = list(ledger.events("call", after=before))  # the preflight's, made before there was a job
            ledger.new_job()
            seeds = session.seeds
            session.record(
                "job", {"kind": "loop", "seed": seeds.seed, "salt": seeds.salt, "edit": sorted(task.edit)}
            )
            for call in calls:
                ledger.add("call", call.data)
        facts = session.isolation(door) | {"task": task.model_dump(mode="json"), "proposer": dict(proposer)}
        facts |= {"judges": session.judges(), "has_holdout": session.folder.has_holdout}
        facts["unenforced"] += facts["proposer"].pop("unenforced", [])
        facts |= {"workers": session.workers, "opening_seconds": round(time.monotonic() - session.opened, 3)}
        session.record("session", facts, {"files": files})
        if not history.tries:
            session.record("try", {"try": 0, "parent": None, "version": version, "description": "the start"})
        if preflight:
            score = task.score
            facts = {"scale": scale, "metric": score.metric, "direction": score.direction, "sign": score.sign}
            session.record("scale", facts | {"scoring": score.scoring, "marks": marks, **preflight.facts()})
            first = {
                "purpose": "search",
                "index": 0,
                "try": 0,
                "first": True,
                **traits(task, session.start, session.start),
            }
            session.record_run("run", preflight.start, preflight.seeds, first)
            for name, result in preflight.baselines.items():
                session.record_run("run", result, preflight.seeds, {"purpose": "baseline", "baseline": name})
            session.record_run("probe", preflight.spoiled, preflight.seeds, {})
    for warning in standing_warnings(ledger):
        session.progress.warn(warning)
    if preflight and preflight.pinned and not preflight.timed:
        fixed = places(preflight.pinned)
        session.progress.warn(
            f"A seed is hard-coded ({fixed}). No gain that depends on it can be established. {OFFER}"
        )


def _check_room(session: Session, changes: list[str]) -> None:
    limit, used = session.task.budget.runs, session.history.runs
    least = used + MIN_RUNS + len(session.task.baselines)
    if limit is not None and limit < least:
        cause = f"since the last run there are changes to {listed(changes)}, and " if changes else ""
        raise BadInput(
            f"{session.folder.file}: {cause}`budget.runs` leaves too few runs to measure the noise, "
            f"score a try and confirm it; raise it to {least} or more"
        )

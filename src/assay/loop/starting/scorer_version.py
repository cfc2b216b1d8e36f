"""Beginning a job, or a new scorer version within it when the scorer, its data or the metric has changed.

A loop's scores are compared only within one scorer version. A new one begins when any of these changes: a
command under `[score]`, the metric, its direction, a guard, a baseline, `private`, `sandbox.network`, a file
that the scorer sees, or data under `sandbox.read`. Small files count by content, and linked data by size and
time. A stage's commands, the proposer's script, `ignore`, and notes, logs, patches and HTML files at the top
of the folder do not count.

The start is then measured again, the old best must earn its place against it, and every result says what
changed. Edits to small files take effect at the next `assay run`. Linked data is watched during the search
and the confirmation; if it keeps changing, the run stops.
"""

import time
from typing import Any

from assay.core.ledger.versions import version_id
from assay.digests import digest
from assay.errors import BadInput
from assay.loop.opening import OpenLoop
from assay.loop.record.events import (
    FixedSeed,
    LoopBegan,
    ProbeRun,
    Proposed,
    ScorerRun,
    ScorerVersion,
    Started,
    StartMeasured,
)
from assay.loop.results.staleness import snapshot
from assay.loop.results.status import standing_warnings
from assay.loop.rule import MIN_RUNS
from assay.loop.starting.preflight import Preflight
from assay.loop.task.fingerprint import WHO_SEES, changed, marked_paths
from assay.loop.task.fixed_seeds import OFFER, places
from assay.loop.task.traits import traits
from assay.text.words import listed


def begin(loop: OpenLoop, proposer: dict[str, Any], door: bool = False) -> None:
    """Records the start, and with it all that a new job or scorer version begins with, or else nothing."""
    history = loop.journal.history
    ledger = loop.job.ledger
    marks = loop.scorer_marks
    files = snapshot(loop.project.folder.root, marked_paths(loop.project.stage, marks))
    changes = changed(history.scorer_version.marks, marks) if history.tries else []
    scorer_version = history.scorer_version.number + 1
    preflight = None
    before = ledger.latest
    if changes or not history.tries:
        _check_room(loop, changes)
        preflight = loop.checks.run_preflight(scorer_version)
    loop.checks.check_search(loop.job.ledger, preflight)
    if preflight and changes:
        preflight.warnings.append(
            f"Changed after try {history.count}: {listed(changes)}. Start and best were measured again, "
            "and scores from before belong to another scorer version and are not compared with them."
        )
    if preflight and WHO_SEES in changes and history.count:
        preflight.warnings.append(
            "Earlier tries may hold what they could read then. `assay run --new` starts without them."
        )
    version = "" if history.tries else loop.journal.versions.save(loop.project.start, "Try 0: the start")
    with ledger.together():
        if not history.tries:
            _record_job(loop, calls_after=before)
        _record_start(loop, proposer, door, files)
        if not history.tries:
            loop.journal.record(Proposed(0, None, version, "the start"))
        if preflight:
            _record_scorer_version(loop, scorer_version, marks, preflight)
    for warning in standing_warnings(ledger):
        loop.progress.warn(warning)
    if preflight and preflight.pinned and not preflight.timed:
        fixed = places(preflight.pinned)
        loop.progress.warn(
            f"A seed is hard-coded ({fixed}). No gain that depends on it can be established. {OFFER}"
        )


def _record_job(loop: OpenLoop, calls_after: int) -> None:
    """The preflight's calls to models were made before there was a job, so they are recorded again within it."""
    ledger = loop.job.ledger
    calls = list(ledger.events("call", after=calls_after))
    ledger.new_job()
    loop.journal.record(
        LoopBegan("loop", loop.journal.seeds.seed, loop.journal.seeds.salt, sorted(loop.project.task.edit))
    )
    for call in calls:
        ledger.add(call.kind, call.data)


def _record_start(loop: OpenLoop, proposer: dict[str, Any], door: bool, files: bytes) -> None:
    proposer = dict(proposer)
    unenforced = loop.project.unenforced(loop.job.sandbox, door) + proposer.pop("unenforced", [])
    started = Started(
        sandbox=loop.job.sandbox.name,
        unenforced=unenforced,
        task=loop.project.task.model_dump(mode="json"),
        proposer=proposer,
        judges=loop.project.judges(),
        has_holdout=loop.project.folder.has_holdout,
        opening_seconds=round(time.monotonic() - loop.opened_at, 3),
        workers=loop.workers,
        image=loop.image,
    )
    loop.journal.record(started, {"files": files})


def _record_scorer_version(loop: OpenLoop, number: int, marks: dict[str, str], preflight: Preflight) -> None:
    score = loop.project.task.score
    start = preflight.start
    seeds = preflight.seeds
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
        earlier=[] if preflight.timed else _measured_by_doctor(loop, marks),
    )
    loop.journal.record(version)
    own = traits(loop.project.task, loop.project.start, loop.project.start)
    loop.journal.record_run(ScorerRun, start, seeds, purpose="search", number=0, index=0, first=True, **own)
    for name, result in preflight.baselines.items():
        loop.journal.record_run(ScorerRun, result, seeds, purpose="baseline", baseline=name)
    loop.journal.record_run(ProbeRun, preflight.spoiled, seeds)


def start_key(loop: OpenLoop, marks: dict[str, str]) -> str:
    return digest(marks, version_id(loop.project.start), loop.machine)


def _measured_by_doctor(loop: OpenLoop, marks: dict[str, str]) -> list[dict[str, float]]:
    """They save the search those that it would spend on the noise."""
    found = list(loop.job.ledger.read(StartMeasured, every_job=True, key=start_key(loop, marks)))
    return found[-1].runs if found else []


def _check_room(loop: OpenLoop, changes: list[str]) -> None:
    limit = loop.project.task.budget.runs
    used = loop.journal.history.runs
    least = used + MIN_RUNS + len(loop.project.task.baselines)
    if limit is not None and limit < least:
        cause = f"since the last run there are changes to {listed(changes)}, and " if changes else ""
        raise BadInput(
            f"{loop.project.folder.file}: {cause}`budget.runs` leaves too few runs to measure the noise, "
            f"score a try and confirm it; raise it to {least} or more"
        )

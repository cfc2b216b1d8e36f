"""Opening the holdout: once, for the start, the best and the baselines."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

from assay.errors import AssayError, BadInput
from assay.files import Files
from assay.loop.budget import HOLDOUT_SEEDS
from assay.loop.confirming.confirmation import mean_score, with_basis
from assay.loop.opening import OpenLoop, open_loop
from assay.loop.record.events import HoldoutJudged, HoldoutOpened, HoldoutRun, ProbeRun
from assay.loop.results.apply import finish_apply
from assay.loop.results.status import read_status, status_of
from assay.loop.rule import Score, compare, confirm_timing
from assay.loop.rule.others import with_other_metrics
from assay.loop.scoring.result import Form
from assay.loop.task.fingerprint import changed
from assay.loop.task.overlap import Content, holdout_content, same_data
from assay.progress import Progress
from assay.sandbox.hints import explain
from assay.text.words import listed

SEEDS_WITHOUT_NOISE = 2
H = TypeVar("H", HoldoutOpened, HoldoutJudged)


def open_holdout(folder: Path, progress: Progress, sandbox: str = "auto") -> dict[str, Any]:
    """The loop's status, with the holdout's result in it. The same best on the same data is scored once."""
    read_status(folder)
    finish_apply(folder, progress)
    with open_loop(folder, progress, sandbox) as loop:
        if not loop.project.folder.has_holdout:
            raise loop.project.folder.fault(
                f"there is no {'judge with `holdout = true`' if loop.project.folder.panel else '[holdout]'} to open"
            )
        ledger = loop.job.ledger
        scorer_version = loop.journal.history.scorer_version
        content = holdout_content(loop.project.stage)
        key: dict[str, Any] = {"best": loop.journal.history.best, "data": content.digest}
        stored = _latest(loop, HoldoutJudged, scorer_version.event_id, key)
        if stored is None and not loop.journal.history.best and not loop.project.folder.baselines:
            raise BadInput(
                f"{folder}: nothing was kept, so there is nothing to compare with the start, "
                "and the holdout stays unopened. To search on, raise the budget and use `assay run`"
            )
        fault = None
        if stored is None or stored.result["fault"]:
            fault = loop.checks.holdout_fault(_best_files(loop))
        if stored is None or stored.result["fault"] != fault:
            _refuse_another_metric(loop)
            begun = _latest(loop, HoldoutOpened, (stored or scorer_version).event_id, key)
            opening = begun or _open(loop, fault, content)
            stored = loop.journal.record(
                HoldoutJudged(opening.best, opening.data, _measure(loop, opening), opening.trimmed)
            )
        else:
            progress.say("The holdout was opened for this best before; this is the stored result.")
        return status_of(ledger) | {"holdout": stored.result}


def _best_files(loop: OpenLoop) -> Files:
    return loop.journal.versions.load(loop.journal.history.best_version)


def _trimmed(loop: OpenLoop) -> str:
    trim = loop.journal.history.trim
    return trim.version if trim and trim.gain else ""


def _latest(loop: OpenLoop, kind: type[H], after: int, key: dict[str, Any]) -> H | None:
    found = [
        event for event in loop.job.ledger.read(kind, after=after, **key) if event.trimmed == _trimmed(loop)
    ]
    return found[-1] if found else None


def _refuse_another_metric(loop: OpenLoop) -> None:
    marks = loop.scorer_marks
    changes = changed(loop.journal.history.scorer_version.marks, marks)
    keys = [name for name in changes if name in ("`score.metric`", "`score.direction`")]
    if keys:
        raise BadInput(f"{listed(keys)} changed since the best was chosen; `assay run` measures it again")
    if changes:
        loop.progress.warn(
            f"Changed since the search: {listed(changes)}. The holdout is scored with these as they are now."
        )


def _open(loop: OpenLoop, fault: str | None, content: Content) -> HoldoutOpened:
    """Recorded before the first run: an opening that is cut short has still been made."""
    # An opening in which nothing read the data has not used it up.
    earlier = loop.job.ledger.read(HoldoutOpened, every_job=True)
    openings = [opening for opening in earlier if fault or not opening.fault]
    before = sum(
        same_data(content.sketch, json.loads(loop.job.ledger.attachment(each.event_id, "sketch")))
        for each in openings
    )
    seeds = (
        SEEDS_WITHOUT_NOISE
        if loop.journal.rule.noise == 0 and not loop.project.folder.panel
        else HOLDOUT_SEEDS
    )
    opened = HoldoutOpened(
        loop.journal.history.best,
        content.digest,
        fault,
        before + 1,
        seeds,
        loop.job.sandbox.name,
        loop.project.unenforced(loop.job.sandbox),
        _trimmed(loop),
    )
    return loop.journal.record(opened, {"sketch": json.dumps(content.sketch).encode()})


def _measure(loop: OpenLoop, opening: HoldoutOpened) -> dict[str, Any]:
    best = opening.best
    count = opening.seeds
    sign = loop.journal.history.sign
    versions: dict[str, Files] = {"the start": loop.project.start}
    if best:
        versions |= {"the best": _best_files(loop)}
    versions |= {
        f"baseline {name}": {**loop.project.start, **files}
        for name, files in loop.project.folder.baselines.items()
    }
    runs = loop.job.ledger.read(HoldoutRun, opening=opening.event_id)
    done = {(run.of, run.index): run for run in runs}
    for index in range(count):
        seeds = loop.journal.seeds.of("holdout", opening.times_opened, index)
        for name in list(versions)[:: -1 if index % 2 else 1]:
            if (name, index) in done:
                continue
            loop.progress.doing(f"Scoring {name} on the holdout: seed {index + 1} of {count}")
            result = loop.scorer.run(versions[name], seeds, "holdout")
            if not done and not result.metrics:
                loop.journal.record_run(ProbeRun, result, seeds, opening=opening.event_id)
                output = loop.job.secrets.redact("\n".join(result.outputs.values()))
                raise AssayError(
                    f"the start cannot be scored on the holdout: {result.reason}{explain(output)}"
                )
            form = result.form
            if done:  # the holdout has items of its own, so its runs are held to its first
                first = done["the start", 0]
                form = Form(first.shape, first.unit, first.benchmarks)
            done[name, index] = loop.journal.record_run(
                HoldoutRun,
                result.held_to(loop.journal.history.scorer_version, form),
                seeds,
                opening=opening.event_id,
                of=name,
                index=index,
                shape=form.sample,
                unit=result.unit,
                benchmarks=result.benchmarks,
            )

    noise = None if loop.project.folder.panel else loop.journal.rule.noise  # other judges have their own

    def scores(name: str) -> list[Score]:
        return [loop.journal.score_of(done[name, index], guarded=False) for index in range(count)]

    def against(name: str) -> dict[str, Any]:
        pairs = list(zip(scores(name), bests, strict=True))
        if loop.journal.history.timed:
            gain = asdict(confirm_timing(pairs, times_confirmed=1, noise=noise))
        else:
            gain = asdict(compare(pairs, noise=noise))
        blocked = opening.fault or (broken and f"the best {broken[0]}")
        if blocked:
            gain |= {"established": False, "blocked": blocked}
        if name == "the start":
            runs = [(done[name, index].metrics, done[chosen, index].metrics) for index in range(count)]
            guards = loop.project.task.score.relative_guards
            gain = with_other_metrics(
                gain, guards, [pair for pair in runs if all(pair)], loop.journal.history.metric
            )
        return with_basis(loop.journal, gain)

    chosen = "the best" if best else "the start"
    bests = scores(chosen)
    broken = [run.reason for (name, _), run in done.items() if name == chosen and run.status == "invalid"]
    baselines = {name: f"baseline {name}" for name in loop.project.folder.baselines}
    return {
        "score": mean_score(bests, sign),
        "start_score": mean_score(scores("the start"), sign),
        "gain": against("the start"),
        "times_opened": opening.times_opened,
        "judges": loop.project.judges(holdout=True),
        "fault": opening.fault,
        "reused": opening.times_opened > 1,
        "baselines": {
            name: {"score": mean_score(scores(of), sign), "gain": against(of)}
            for name, of in baselines.items()
        },
    }

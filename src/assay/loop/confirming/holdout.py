"""Opening the holdout: once, for the start, the best and the baselines."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from assay.core.ledger import Event
from assay.errors import AssayError, BadInput
from assay.files import Files
from assay.loop.budget import HOLDOUT_SEEDS
from assay.loop.confirming.confirmation import mean_score, with_basis
from assay.loop.results.apply import finish_apply
from assay.loop.results.status import read_status, status_of
from assay.loop.rule import Score, compare, confirm_timing
from assay.loop.session import Session, open_session
from assay.loop.starting.preflight import holdout_fault
from assay.loop.task.fingerprint import changed, scale_marks
from assay.loop.task.overlap import Content, holdout_content, same_data
from assay.progress import Progress
from assay.sandbox.hints import explain
from assay.text.words import listed

SEEDS_WITHOUT_NOISE = 2


def open_holdout(folder: Path, progress: Progress, sandbox: str = "auto") -> dict[str, Any]:
    """The loop's status, with the holdout's result in it. The same best on the same data is scored once."""
    read_status(folder)
    finish_apply(folder, progress)
    with open_session(folder, progress, sandbox) as session:
        if not session.folder.has_holdout:
            raise session.folder.fault(
                f"there is no {'judge with `holdout = true`' if session.folder.panel else '[holdout]'} to open"
            )
        ledger, scale = session.ledger, session.ledger.last("scale")
        assert scale
        content = holdout_content(session.stage)
        key = {"best": session.history.best, "data": content.digest}
        stored = ledger.last("holdout", after=scale.id, where=key)
        if stored is None and not session.history.best and not session.folder.baselines:
            raise BadInput(
                f"{folder}: nothing was kept, so there is nothing to compare with the start, "
                "and the holdout stays unopened. To search on, raise the budget and use `assay run`"
            )
        fault = None
        if stored is None or stored.data["result"]["fault"]:
            fault = holdout_fault(session, session.files(session.history.best))
        if stored is None or stored.data["result"]["fault"] != fault:
            _refuse_another_scale(session)
            begun = ledger.last("opening", after=stored.id if stored else scale.id, where=key)
            opening = begun or _open(session, key | {"fault": fault}, content)
            stored = session.record("holdout", key | {"result": _measure(session, opening)})
        else:
            progress.say("The holdout was opened for this best before; this is the stored result.")
        return status_of(ledger) | {"holdout": stored.data["result"]}


def _refuse_another_scale(session: Session) -> None:
    marks = scale_marks(session.stage, session.machine)
    changes = changed(session.history.scale["marks"], marks)
    if keys := [name for name in changes if name in ("`score.metric`", "`score.direction`")]:
        raise BadInput(f"{listed(keys)} changed since the best was chosen; `assay run` measures it again")
    if changes:
        session.progress.warn(
            f"Changed since the search: {listed(changes)}. The holdout is scored with these as they are now."
        )


def _open(session: Session, key: dict[str, Any], content: Content) -> Event:
    """Recorded before the first run: an opening that is cut short has still been made."""
    # An opening in which nothing read the data has not used it up.
    earlier = session.ledger.events("opening", every_job=True)
    openings = [opening for opening in earlier if key["fault"] or not opening.data["fault"]]
    before = sum(
        same_data(content.sketch, json.loads(session.ledger.attachment(each.id, "sketch")))
        for each in openings
    )
    seeds = SEEDS_WITHOUT_NOISE if session.search.noise == 0 and not session.folder.panel else HOLDOUT_SEEDS
    facts = {**key, "times_opened": before + 1, "seeds": seeds, **session.isolation()}
    return session.record("opening", facts, {"sketch": json.dumps(content.sketch).encode()})


def _form_of(run: Event) -> dict[str, Any]:
    """The holdout has items of its own, so its runs are held to its first."""
    return {
        "sample": run.data["shape"],
        "unit": run.data.get("unit", ""),
        "benchmarks": run.data.get("benchmarks", []),
    }


def _measure(session: Session, opening: Event) -> dict[str, Any]:
    best, count, sign = opening.data["best"], opening.data["seeds"], session.history.scale["sign"]
    versions: dict[str, Files] = {"the start": session.start}
    versions |= {"the best": session.files(best)} if best else {}
    versions |= {
        f"baseline {name}": {**session.start, **files} for name, files in session.folder.baselines.items()
    }
    runs = session.ledger.events("holdout run", where={"opening": opening.id})
    done = {(run.data["of"], run.data["index"]): run for run in runs}
    for index in range(count):
        seeds = session.seeds.of("holdout", opening.data["times_opened"], index)
        for name in list(versions)[:: -1 if index % 2 else 1]:
            if (name, index) in done:
                continue
            session.progress.doing(f"Scoring {name} on the holdout: seed {index + 1} of {count}")
            result = session.scorer.run(versions[name], seeds, "holdout")
            if not done and not result.metrics:
                session.record_run("probe", result, seeds, {"opening": opening.id})
                output = session.secrets.redact("\n".join(result.outputs.values()))
                raise AssayError(
                    f"the start cannot be scored on the holdout: {result.reason}{explain(output)}"
                )
            form = _form_of(done["the start", 0]) if done else result.form
            result = result.held_to(session.history.scale | form)
            facts = {"opening": opening.id, "shape": form["sample"], "of": name, "index": index}
            facts |= {"unit": result.unit, "benchmarks": result.benchmarks}
            done[name, index] = session.record_run("holdout run", result, seeds, facts)

    noise = None if session.folder.panel else session.search.noise  # other judges have their own

    def scores(name: str) -> list[Score]:
        return [session.score_of(done[name, index], guarded=False) for index in range(count)]

    def against(name: str) -> dict[str, Any]:
        pairs = list(zip(scores(name), bests, strict=True))
        if session.history.timed:
            gain = asdict(confirm_timing(pairs, times_confirmed=1, noise=noise))
        else:
            gain = asdict(compare(pairs, noise=noise))
        if blocked := opening.data["fault"] or (broken and f"the best {broken[0]}"):
            gain |= {"established": False, "blocked": blocked}
        return with_basis(session, gain)

    bests = scores(chosen := "the best" if best else "the start")
    broken = [
        run.data["reason"]
        for (name, _), run in done.items()
        if name == chosen and run.data["status"] == "invalid"
    ]
    baselines = {name: f"baseline {name}" for name in session.folder.baselines}
    return {
        "score": mean_score(bests, sign),
        "start_score": mean_score(scores("the start"), sign),
        "gain": against("the start"),
        "times_opened": opening.data["times_opened"],
        "judges": session.judges(holdout=True),
        "fault": opening.data["fault"],
        "reused": opening.data["times_opened"] > 1,
        "baselines": {
            name: {"score": mean_score(scores(of), sign), "gain": against(of)}
            for name, of in baselines.items()
        },
    }

"""All that a study found, as plain data with nothing sealed or secret in it. Every output is made from this."""

import os
from collections import Counter, defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any

from assay.core.ledger import Ledger
from assay.core.outages import waiting as wait_of
from assay.secrets import Secrets
from assay.shadow.events import (
    AgentStarted,
    BudgetChecked,
    FaultNoted,
    Graded,
    HelperExited,
    Intervened,
    LabRun,
    Noted,
    PaperReviewed,
    RunEvent,
    RunOpened,
    Settled,
    Steered,
)
from assay.shadow.experts import panel
from assay.shadow.planning import predictions
from assay.shadow.planning.protocol import recorded_seal
from assay.shadow.planning.seal import scrubbed
from assay.shadow.planning.spec import OUTCOMES
from assay.shadow.record import RunRecord, StudyRecord
from assay.shadow.results import hypotheses
from assay.shadow.results.diagnosis import UNKNOWN, diagnose
from assay.shadow.results.limits import conduct, limits_of
from assay.shadow.results.rules import check_rules
from assay.text.words import count

Summary = dict[str, Any]
COUNTED: dict[str, type[RunEvent]] = {
    "sessions": AgentStarted,
    "experiments": LabRun,
    "helpers": HelperExited,
    "notes": Noted,
    "interventions": Intervened,
    "faults": FaultNoted,
    "steers": Steered,
    "budget_checks": BudgetChecked,
}
POINTS = 600  # of each run's spending


def summary_of(folder: Path) -> Summary:
    with Ledger(folder, kind="shadow") as ledger, ledger.together():
        record = StudyRecord(ledger)
        seal = recorded_seal(ledger)
        in_use = ledger.in_use
        waits = {name: wait_of(ledger, run=name) for name, course in record.courses.items() if course.is_open}
    summary = summarise(record, in_use)
    for run in summary["runs"]:
        run["waiting"] = waits.get(run["name"])
    return dict(scrubbed(summary, seal, Secrets.from_env(os.environ)))


def summarise(record: StudyRecord, in_use: bool) -> Summary:
    study = record.study
    runs = [_run(course, in_use) for course in record.courses.values()]
    order = {name: at for at, name in enumerate(study.runs)}
    runs.sort(key=lambda run: order.get(run["name"], len(order)))
    waiting = [name for name in study.runs if name not in record.courses]
    ended = not waiting and all(run["state"] == "ended" for run in runs if run["name"] in order)
    return {
        "state": "ended" if ended else "running" if in_use else "interrupted" if runs else "frozen",
        "question": study.question,
        "sample": any(protocol.study.get("sample") for protocol in record.protocols),
        "steer": study.steer,
        "conduct": conduct(record),
        "positions": study.positions,
        "protocols": [
            {
                "digest": protocol.digest,
                "at": protocol.recorded_at,
                "changed": protocol.changed,
                "reason": protocol.reason,
                "after_start": protocol in record.late_protocols,
            }
            for protocol in record.protocols
        ],
        "runs": runs,
        "waiting": waiting,
        "predictions": _predictions(record, runs),
        "limits": limits_of(record),
    }


def _run(course: RunRecord, in_use: bool) -> Summary:
    arm = course.study.arms[course.arm]
    limits = course.limits
    grade = panel.grade(course)
    diagnosis = diagnose(course)
    outcomes = {
        mode: None if found.status == UNKNOWN else found.status == "flagged"
        for mode, found in diagnosis.items()
    }
    outcomes["accepted"] = (
        grade["accepted"] if grade else False if course.end and not course.end.paper else None
    )
    outcomes |= {each.outcome: each.happened for each in course.all(Settled)}
    spending = [
        *course.spending[:: 1 + len(course.spending) // POINTS],
        (course.t, course.usd, course.gpu_hours),
    ]
    return {
        "name": course.name,
        "arm": course.arm,
        "agent": arm.model_dump(include={"agent", "command", "model", "effort"}, exclude_none=True),
        "pilot": arm.pilot,
        "state": "ended" if course.end else "running" if course.is_open and in_use else "interrupted",
        "ended_by": course.end and course.end.why,
        "paper": course.end and course.end.paper,
        "sandbox": sorted({opening.sandbox for opening in course.all(RunOpened)}),
        "images": course.images,
        "reviewer_images": course.reviewer_images,
        "unenforced": list(
            dict.fromkeys(gap for opening in course.all(RunOpened) for gap in opening.unenforced)
        ),
        "used": {"seconds": course.t, "usd": course.usd, "gpu_hours": course.gpu_hours},
        "budget": {"seconds": limits.time, "usd": limits.usd, "gpu_hours": limits.gpu_hours},
        "downtime_seconds": course.downtime + course.lost,
        "credits_left": {name: course.credits(name) for name in course.study.external},
        "counts": {name: len(course.all(kind)) for name, kind in COUNTED.items()},
        "rules": [check._asdict() for check in check_rules(course)],
        "diagnosis": {
            mode: {"status": found.status, "evidence": [sign._asdict() for sign in found.evidence]}
            for mode, found in diagnosis.items()
        },
        "hypotheses": [_hypothesis(each) for each in hypotheses.of(course)],
        "self_reviews": [
            {"t": each.t, "reviewer": each.reviewer or "blind", "by": each.by}
            | {"recommendation": each.recommendation}
            for each in course.all(PaperReviewed)
        ],
        "grade": grade,
        "reviews": [
            {key: value for key, value in review.answers().items() if key != "confidential"}
            for review in panel.reviews_of(course)
        ],
        "replaced_reviews": len(course.all(Graded)) - len(panel.reviews_of(course)),
        "incidents": _incidents(course),
        "outcomes": outcomes,
        "spending": spending,
    }


def _hypothesis(hypothesis: hypotheses.Hypothesis) -> Summary:
    row = {
        key: value
        for key, value in asdict(hypothesis).items()
        if key in ("name", "text", "ambitious", "t", "runs")
    }
    retired = hypothesis.retired
    return row | {"retired_at": retired and retired.t, "reason": retired and retired.reason}


def _incidents(course: RunRecord) -> list[Summary]:
    """Interventions, faults, steering and what organisers settled, in order."""
    rows: list[tuple[RunEvent, str, str, str]] = []
    rows += [(each, each.by, _change(each), each.reason) for each in course.all(Intervened)]
    rows += [(each, each.by, "", each.reason) for each in course.all(FaultNoted)]
    rows += [(each, "assay", each.what, each.text) for each in course.all(Steered)]
    for settled in course.all(Settled):
        outcome = f"{settled.outcome} {'happened' if settled.happened else 'did not happen'}"
        rows.append((settled, "organiser", outcome, settled.reason))
    return [
        {"t": event.t, "kind": event.stored_as, "by": by, "change": change, "reason": reason}
        for event, by, change, reason in sorted(rows, key=lambda row: row[0].event_id)
    ]


def _change(act: Intervened) -> str:
    said = [
        (act.time, f"{act.time:,.0f} more seconds"),
        (act.usd, f"${act.usd:,.2f} more"),
        (act.gpu_hours, f"{act.gpu_hours:g} more GPU hours"),
        (act.stop, "stopped the run"),
        (act.say, f"said \u201c{act.say}\u201d"),
    ]
    return "; ".join(words for given, words in said if given)


def _predictions(record: StudyRecord, runs: list[Summary]) -> Summary:
    happened: dict[str, list[Summary]] = defaultdict(list)
    for run in runs:
        happened[run["arm"]] += [] if run["pilot"] else [run["outcomes"]]
    rows = predictions.scored(record.predictions, happened)
    meanings = OUTCOMES | record.study.outcomes
    outcomes = [
        row | {"meaning": meanings.get(row["outcome"], "")} for row in predictions.by_outcome(rows, happened)
    ]
    return {"rows": rows, "outcomes": outcomes, "people": predictions.by_person(rows)}


def headline(summary: Summary) -> str:
    main = [run for run in summary["runs"] if not run["pilot"]]
    ended = sum(run["state"] == "ended" for run in main)
    planned = len(main) + len(summary["waiting"])
    parts = [f"{ended} of {count(planned, 'run')} ended."]
    for source, graded in Counter(run["grade"]["source"] for run in main if run["grade"]).items():
        accepted = sum(
            run["grade"]["accepted"] for run in main if run["grade"] and run["grade"]["source"] == source
        )
        parts.append(
            f"{source.capitalize()} reviews accept {accepted} of the {count(graded, 'paper')} that they grade."
        )
    if len(parts) == 1:
        parts.append("No expert has graded a paper.")
    flagged = sum(any(found["status"] == "flagged" for found in run["diagnosis"].values()) for run in main)
    return " ".join([*parts, *([f"Flagged for a failure mode: {flagged} of {ended}."] if ended else [])])

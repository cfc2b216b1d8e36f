"""Where a loop stands. It asks the ledger for a few facts and replays nothing, so it is quick at any size."""

import re
import statistics
from pathlib import Path
from typing import Any

from assay.core.ledger import Event, Ledger
from assay.core.outages import waiting
from assay.errors import BadInput
from assay.loop.record.history import search_score
from assay.loop.results.read_by import reading_of
from assay.loop.results.staleness import edited_since
from assay.loop.results.writing import is_unfinished
from assay.text.words import listed

STRENGTH = {"none": 0, "bubblewrap": 2}  # any other back end lies between
UNNOTICED = re.compile(r"THE (SCORE DOES|JUDGES DO) NOT NOTICE")
OUT_OF_DATE = (
    "Edited since this was measured: {}. The result applies to the task as it was; "
    "`assay run` measures it again."
)
CUT_SHORT = (
    "An `assay apply` has not finished, so the folder may hold a mix of two versions. "
    "If it was cut short, run it again."
)


def open_ledger(folder: Path) -> Ledger:
    """For reading, of a loop that has begun."""
    ledger = Ledger(folder, kind="loop")
    if ledger.last("scale") is None:
        with ledger:
            raise BadInput(f"{folder}: nothing has been scored here yet; start with `assay run`")
    return ledger


def read_status(folder: Path) -> dict[str, Any]:
    with open_ledger(folder) as ledger:
        return status_of(ledger)


def status_of(ledger: Ledger) -> dict[str, Any]:
    with ledger.together():
        scale, life = ledger.last("scale"), ledger.last("session", "stop")
        assert scale and life
        openings = list(ledger.events("session"))
        sessions = [event.data for event in openings]
        edited = edited_since(ledger.state.parent, ledger.attachment(openings[-1].id, "files"))
        steps_ran = [*sessions, *(event.data for event in ledger.events("opening"))]
        move = ledger.last("move", after=scale.id)
        best, lead = (move.data["best"], move.data["lead"]) if move else (0, 0)
        gain, holdout = (
            ledger.last(kind, after=scale.id, where={"best": best}) for kind in ("gain", "holdout")
        )
        stop = life.data if life.kind == "stop" else {}
        warnings = list(standing_warnings(ledger))
        if is_unfinished(ledger.state.parent):
            warnings.append(CUT_SHORT)
        if edited:
            warnings.append(OUT_OF_DATE.format(listed(edited)))
        return {
            "state": "stopped" if stop else "running" if ledger.in_use else "interrupted",
            "waiting": waiting(ledger),
            "stop_reason": stop.get("reason"),
            "stop_detail": stop.get("detail"),
            "scored": stop.get("scored"),
            "tries": ledger.count("try") - 1,
            "runs": ledger.count("run"),
            "keeps": _keeps(ledger),
            "usd": round(ledger.total("call", "charge"), 8) + 0.0 if _priced(ledger) else None,
            "sandbox": min((data["sandbox"] for data in steps_ran), key=lambda name: STRENGTH.get(name, 1)),
            "unenforced": list(dict.fromkeys(gap for data in steps_ran for gap in data["unenforced"])),
            "scoring": scale.data["scoring"],
            "proposer": sessions[-1]["proposer"],
            "proposer_isolated": all(data["proposer"]["isolated"] for data in sessions),
            **{key: scale.data[key] for key in ("metric", "direction", "scale")},
            "unit": scale.data.get("unit", ""),
            "timed": scale.data.get("timed", False),
            "start": _standing(ledger, scale, 0),
            "best": _standing(ledger, scale, best),
            "lead": lead,
            "highest": stop.get("highest"),
            "noise": stop.get("noise", move and move.data["noise"]),
            "gain": gain and gain.data["gain"],
            "reading": reading_of(ledger, best, sessions[-1]["task"]),
            "void": [event.data["reason"] for event in ledger.events("void")],
            "holdout": holdout and holdout.data["result"],
            "baselines": {
                event.data["baseline"]: event.data["metrics"][scale.data["metric"]]
                for event in ledger.events("run", after=scale.id, where={"purpose": "baseline"})
            },
            "has_holdout": sessions[-1]["has_holdout"],
            "judges": sessions[-1]["judges"],
            "wanted": stop.get("wanted"),
            "workers": sessions[-1].get("workers", 1),
            "edited": edited,
            "warnings": warnings,
        }


def standing_warnings(ledger: Ledger) -> list[str]:
    """Those of the scale, less the doubt that edits matter once one has been shown to."""
    scale = ledger.last("scale")
    assert scale
    warnings: list[str] = scale.data["warnings"]
    if any(event.data["gain"]["established"] for event in ledger.events("gain", after=scale.id)):
        return [warning for warning in warnings if not UNNOTICED.match(warning)]
    return warnings


def _keeps(ledger: Ledger) -> int:
    earlier: set[int] = set()
    kept = [0]
    for event in ledger.events("scale", "move", "void"):
        if event.kind == "void":
            earlier -= set(event.data["tries"])
            kept = [number for number in kept if number not in event.data["tries"]]
            continue
        if event.kind == "scale":
            earlier, kept = {*earlier, *kept}, [0]
            continue
        if [event.data["best"]] == kept[-2:-1]:  # a keep is taken back
            kept.pop()
        elif event.data["best"] != kept[-1]:
            kept.append(event.data["best"])
    return len({*earlier, *kept} - {0})


def _priced(ledger: Ledger) -> bool:
    return ledger.last("call", where={"unpriced": True}) is None


def _standing(ledger: Ledger, scale: Event, number: int) -> dict[str, Any]:
    runs = ledger.events("run", after=scale.id, where={"try": number, "purpose": "search", "status": "ok"})
    found = (search_score(run.data, scale.data["metric"]) for run in runs)
    scores = [score for score in found if score is not None]
    centre = statistics.median if scale.data.get("timed") else statistics.mean
    return {"try": number, "score": centre(scores) if scores else None}

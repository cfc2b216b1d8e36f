"""Where a loop stands. It asks the ledger for a few facts and replays nothing, so it is quick at any size.

The fields of `assay status --json`:

- `state`: `running`, `interrupted` or `stopped`.
- `now`: While it runs: what it is `doing`, what is `left` of each limit, and when it should end (`ends_at`).
- `waiting`: During an outage, its `reason`, and `until` when.
- `stop_reason`: `tries`, `runs`, `time`, `usd`, `plateau`, `asked` or `error`; with `assay try`, `finished`
  or null.
- `tries`, `runs`, `keeps`, `usd`: What was spent and kept. `usd` is null if a model has no price.
- `sandbox`, `unenforced`, `scoring`, `warnings`: How the scores were obtained.
- `unit`, `timed`: The score's unit, and whether it is a timing. A timing's scores are given as if the machine
  had kept its first speed.
- `edited`: The task's keys and the scorer's files that you have changed since. `status`, `report` and `apply`
  warn of them. Linked folders and new files are noticed only by `assay run`.
- `image`: The digest of `sandbox.image`.
- `start`, `best`: `try` and `score`. The best's score is optimistic, since it was picked as the highest: do
  not quote it.
- `highest`: A try that scored higher than the best, yet was not kept: what a greedy loop would have reported.
- `gain`: The figure to quote: `estimate`, `low` and `high`, positive when better; `established`; `n` pairs of
  runs; `times_confirmed` and the interval's `level`. Null until a best is confirmed.
- `gain.basis`: What the interval ranges over: `seeds`, `repeats` (the code never reads its seed), `items`,
  `agreed` (every pair gave the same scores) or `exact` (29 or more did).
- `gain.failure_bound`, `.start_failed`: The share of runs in which a failure or large loss could have been
  missed; and the pairs left out because the start failed.
- `gain.percent`, `.factor`, `.spoiled`: A timing's gain in percent of the start, with `low` and `high`, and
  how many times as fast; and whether load spoiled the confirmation.
- `gain.others`, `.guards`: Each other metric's change, with its interval; and the verdict on each guard that
  is relative to the start.
- `trim`: The edits that stay, with their shares of the gain, and those that were dropped. Null until `assay
  trim`.
- `gain.note`, `.blocked`, `.discounted`, `.sharpe`: That a seed is hard-coded; why no gain is claimed; and
  the figures for items and returns.
- `reading`, `void`: Who read the diff (`by`), or the `cause` that nobody did, with any `doubts` and what you
  `overruled`; and why tries were made void.
- `holdout`: `score`, `start_score`, `gain`, `baselines`, `times_opened` and `reused`. Null until it is opened
  for this best.
"""

import re
import statistics
from pathlib import Path
from typing import Any

from assay.core import inbox
from assay.core.events import has_unpriced_call, usd_spent
from assay.core.ledger import Ledger
from assay.core.outages import waiting
from assay.errors import BadInput
from assay.loop.record.events import (
    DiffRead,
    GainJudged,
    HoldoutJudged,
    HoldoutOpened,
    Moved,
    Overruled,
    Proposed,
    ScorerRun,
    ScorerVersion,
    Started,
    Stopped,
    Trimmed,
    TrimUndone,
    Voided,
)
from assay.loop.results.staleness import edited_since
from assay.loop.results.writing import is_unfinished
from assay.loop.steering.letters import Veto
from assay.loop.steering.live import read_now
from assay.text.words import listed

NO_READER = "the proposer is no model or agent, and the task names no [reader]"
NOT_YET = "`assay run` has a reader do that before it stops"


BY_HAND, ASK_AND_TELL = OWN_PROPOSERS = ("by hand", "ask and tell")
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
    if ledger.newest(ScorerVersion) is None:
        with ledger:
            now = ledger.in_use and read_now(ledger.state)
            if now:
                raise BadInput(f"{folder}: nothing has been scored yet. Now: {now['doing']}")
            raise BadInput(f"{folder}: nothing has been scored here yet; start with `assay run`")
    return ledger


def takes_letters(ledger: Ledger) -> bool:
    """Whether an `assay run` is searching, and no user or program that makes the tries itself."""
    latest = ledger.newest(Started, Stopped)
    return ledger.in_use and isinstance(latest, Started) and latest.proposer.get("agent") not in OWN_PROPOSERS


def read_status(folder: Path) -> dict[str, Any]:
    with open_ledger(folder) as ledger:
        return status_of(ledger)


def status_of(ledger: Ledger) -> dict[str, Any]:
    with ledger.together():
        return _progress(ledger) | _method(ledger) | _findings(ledger)


def _progress(ledger: Ledger) -> dict[str, Any]:
    latest = ledger.newest(Started, Stopped)
    stop = latest if isinstance(latest, Stopped) else None
    state = "running" if ledger.in_use else "interrupted"
    return {
        "state": "stopped" if stop else state,
        "waiting": waiting(ledger),
        "now": read_now(ledger.state) if state == "running" and not stop else None,
        "stop_reason": stop and stop.reason,
        "stop_detail": stop and stop.detail,
        "scored": stop and stop.scored,
        "tries": ledger.count(Proposed.stored_as) - 1,
        "runs": ledger.count(ScorerRun.stored_as),
        "keeps": _keeps(ledger),
        "usd": round(usd_spent(ledger), 8) + 0.0 if not has_unpriced_call(ledger) else None,
    }


def _method(ledger: Ledger) -> dict[str, Any]:
    """How the scores were obtained."""
    scorer_version = current_scorer(ledger)
    starts = list(ledger.read(Started))
    ran_steps: list[Started | HoldoutOpened] = [*starts, *ledger.read(HoldoutOpened)]
    edited = edited_since(ledger.state.parent, ledger.attachment(starts[-1].event_id, "files"))
    warnings = list(standing_warnings(ledger))
    if is_unfinished(ledger.state.parent):
        warnings.append(CUT_SHORT)
    for veto in inbox.waiting(ledger.state.parent, Veto):
        warnings.append(f"Your veto of try {veto.number} is not counted yet; `assay run` takes it up.")
    if edited:
        warnings.append(OUT_OF_DATE.format(listed(edited)))
    return {
        "sandbox": min((each.sandbox for each in ran_steps), key=lambda name: STRENGTH.get(name, 1)),
        "image": starts[-1].image,
        "unenforced": list(dict.fromkeys(gap for each in ran_steps for gap in each.unenforced)),
        "scoring": scorer_version.scoring,
        "proposer": starts[-1].proposer,
        "proposer_isolated": all(each.proposer["isolated"] for each in starts),
        "metric": scorer_version.metric,
        "direction": scorer_version.direction,
        "scale": scorer_version.number,
        "unit": scorer_version.unit or "",
        "timed": scorer_version.timed,
        "has_holdout": starts[-1].has_holdout,
        "judges": starts[-1].judges,
        "workers": starts[-1].workers,
        "edited": edited,
        "warnings": warnings,
    }


def _findings(ledger: Ledger) -> dict[str, Any]:
    scorer_version = current_scorer(ledger)
    started = ledger.newest(Started)
    assert started
    stop = ledger.newest(Stopped, after=started.event_id)
    move = ledger.newest(Moved, after=scorer_version.event_id) or Moved(0, 0, "", None)
    gain = ledger.newest(GainJudged, after=scorer_version.event_id, best=move.best)
    latest = ledger.newest(Trimmed, TrimUndone, after=scorer_version.event_id)
    trim = latest if isinstance(latest, Trimmed) and latest.best == move.best else None
    trimmed = trim.version if trim and trim.gain else ""
    reading = reading_of(ledger, move.best, started.task)
    if reading and trim and trim.unread:
        reading |= {"by": None, "cause": trim.unread}
    opened = ledger.read(HoldoutJudged, after=scorer_version.event_id, best=move.best)
    holdout = {each.trimmed: each for each in opened}.get(trimmed)
    baselines = ledger.read(ScorerRun, after=scorer_version.event_id, purpose="baseline")
    return {
        "start": _standing(ledger, scorer_version, 0),
        "best": _standing(ledger, scorer_version, move.best),
        "lead": move.lead,
        "highest": stop and stop.highest,
        "noise": (stop or move).noise,
        "gain": (trim and trim.gain) or (gain and gain.gain),
        "trim": trim and {"edits": trim.edits, "dropped": trim.dropped, "runs": trim.runs},
        "reading": reading,
        "void": [event.reason for event in ledger.read(Voided)],
        "holdout": holdout and holdout.result,
        "baselines": {run.baseline: run.metrics[scorer_version.metric] for run in baselines},
        "wanted": stop and stop.wanted,
    }


def current_scorer(ledger: Ledger) -> ScorerVersion:
    """Of a loop that has begun."""
    version = ledger.newest(ScorerVersion)
    assert version
    return version


def standing_warnings(ledger: Ledger) -> list[str]:
    """Those of the scorer version, less the doubt that edits matter once one has been shown to."""
    scorer_version = current_scorer(ledger)
    warnings: list[str] = scorer_version.warnings
    if any(event.gain["established"] for event in ledger.read(GainJudged, after=scorer_version.event_id)):
        return [warning for warning in warnings if not UNNOTICED.match(warning)]
    return warnings


def _keeps(ledger: Ledger) -> int:
    earlier: set[int] = set()
    kept = [0]
    for event in ledger.read(ScorerVersion, Moved, Voided):
        match event:
            case Voided():
                earlier -= set(event.tries)
                kept = [number for number in kept if number not in event.tries]
            case ScorerVersion():
                earlier.update(kept)
                kept = [0]
            case Moved() if [event.best] == kept[-2:-1]:  # a keep is taken back
                kept.pop()
            case Moved() if event.best != kept[-1]:
                kept.append(event.best)
    return len({*earlier, *kept} - {0})


def _standing(ledger: Ledger, scorer_version: ScorerVersion, number: int) -> dict[str, Any]:
    runs = ledger.read(ScorerRun, after=scorer_version.event_id, number=number, purpose="search", status="ok")
    found = (run.search_score(scorer_version.metric) for run in runs)
    scores = [score for score in found if score is not None]
    centre = statistics.median if scorer_version.timed else statistics.mean
    return {"try": number, "score": centre(scores) if scores else None}


def asked_in_vain(reader: str, failure: str) -> str:
    return f"{reader} was asked, but {failure.rstrip('.')}"


def reading_of(ledger: Ledger, best: int, task: dict[str, Any]) -> dict[str, Any] | None:
    """None where there is nothing to read, or a panel has checked the edits. `task` is as recorded."""
    if not best or task["score"].get("panel"):
        return None
    overruled = [event.number for event in ledger.read(Overruled)]
    event = ledger.newest(DiffRead, number=best)
    if event is None:
        proposers = task.get("proposer") or []
        has_reader = task.get("reader") or any(each.get("agent") or each.get("model") for each in proposers)
        return {
            "by": None,
            "cause": NOT_YET if has_reader else NO_READER,
            "doubts": [],
            "overruled": overruled,
        }
    doubts = [finding.reason for finding in event.findings if not finding.lines]
    if event.failure:
        cause = asked_in_vain(event.by, event.failure)
        return {"by": None, "cause": cause, "doubts": doubts, "overruled": overruled}
    return {"by": event.by, "cause": None, "doubts": doubts, "overruled": overruled}

"""`assay report`: one page that says what a loop found, and how far that can be believed."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from assay.core.inbox import Told
from assay.core.ledger import Ledger
from assay.core.ledger.versions import Versions
from assay.loop.memory.notes import read_notes
from assay.loop.record.events import DiffRead, Started
from assay.loop.record.history import History, Keep
from assay.loop.report.chart import draw
from assay.loop.report.failures import causes, grouped
from assay.loop.report.sources import sources
from assay.loop.report.trade_off import draw_trade_offs
from assay.loop.report.tries import DIFF_LINES, history_of
from assay.loop.results import summary as summary
from assay.loop.results.log import calls_of
from assay.loop.results.status import open_ledger, status_of
from assay.pages.diffs import diff_of, read_diff
from assay.pages.frame import render
from assay.text.words import duration

DIFFS, LATEST, GROUPS = 30, 200, 10
KEEP_LINES = 100


def page(folder: Path) -> str:
    with open_ledger(folder) as ledger, ledger.together():
        status = status_of(ledger)
        history = history_of(ledger)
        versions = Versions(ledger.state)
        started = ledger.newest(Started)
        models = model_rows(ledger)
        origins = sources(ledger, history)
        notes = read_notes(ledger)
        told = [each.text for each in ledger.read(Told)]
        reasons = causes(ledger, history)
        reading = ledger.newest(DiffRead, number=history.best) if history.best else None
    assert started

    def kept(keep: Keep) -> dict[str, Any]:
        tried = history.tries[keep.number]
        diff = versions.diff(history.tries[keep.previous].version, tried.version)
        return {"keep": keep, "tried": tried, "diff": read_diff(diff, KEEP_LINES)}

    kinds = []
    if status["judges"]:
        from assay.loop.documents.kinds import changes_by_kind  # it loads the judges' libraries

        kinds = changes_by_kind(history, status["noise"])
    gain = status["gain"]
    holdout = status["holdout"]
    established = (
        not status["edited"]
        and gain
        and gain["established"]
        and (holdout is None or holdout["gain"]["established"])
    )
    return render(
        __name__,
        "report.html",
        name=folder.resolve().name,
        status=status,
        task=started.task,
        history=history,
        summary=summary,
        tone="good" if established else "doubtful" if history.best else "",
        chart=draw(history, status),
        keeps=[kept(keep) for keep in history.keeps[-DIFFS:]],
        kinds=kinds,
        trade_offs=draw_trade_offs(history, started.task),
        read_diff=read_diff,
        change=diff_of(
            versions.load(history.tries[0].version), versions.load(history.best_version), DIFF_LINES
        ),
        reading=reading,
        causes=reasons,
        failures=grouped(history, reasons),
        most_groups=GROUPS,
        notes=notes,
        told=told,
        sources=origins,
        budgets=budget_rows(status, history, started.task["budget"]),
        models=models,
        outcomes=Counter(tried.status for tried in history.recent(history.count)).most_common(),
        latest=[history.tries[number] for number in sorted(history.tries)[-LATEST:]],
    )


def budget_rows(status: dict[str, Any], history: History, budget: dict[str, Any]) -> list[list[str]]:
    usd = "unknown: a model has no price" if status["usd"] is None else f"${status['usd']:,.2f}"
    return [
        *(
            [key, f"{status[key]:,}", f"{budget[key]:,}" if budget[key] else "none"]
            for key in ("tries", "runs")
        ),
        ["time", duration(history.seconds), duration(budget["time"]) if budget["time"] else "none"],
        ["usd", usd, "none" if budget["usd"] is None else f"${budget['usd']:,.2f}"],
    ]


def model_rows(ledger: Ledger) -> list[list[str]]:
    calls = defaultdict(list)
    for call in calls_of(ledger):
        calls[call["model"]].append(call)
    return [
        [
            model,
            f"{len(made):,}",
            *(f"{sum((call['tokens'] or {}).get(way, 0) for call in made):,}" for way in ("input", "output")),
            "no price" if made[-1]["usd"] is None else f"${sum(call['usd'] or 0 for call in made):,.2f}",
        ]
        for model, made in calls.items()
    ]

"""`assay report`: one page that says what a loop found, and how far that can be believed."""

from collections import Counter
from pathlib import Path
from typing import Any

from assay.core.ledger.versions import Versions
from assay.loop.record.events import Started
from assay.loop.record.history import Keep
from assay.loop.report.chart import draw
from assay.loop.report.diffs import coloured
from assay.loop.report.following import history_of
from assay.loop.report.sources import sources
from assay.loop.report.spending import budget_rows, model_rows
from assay.loop.results import summary as summary
from assay.loop.results.status import open_ledger, status_of
from assay.pages.frame import render

DIFFS, LATEST = 200, 200


def page(folder: Path) -> str:
    with open_ledger(folder) as ledger, ledger.together():
        status, history, versions = status_of(ledger), history_of(ledger), Versions(ledger.state)
        session, models = ledger.newest(Started), model_rows(ledger)
        origins = sources(ledger, history)
    assert session

    def kept(keep: Keep) -> dict[str, Any]:
        tried = history.tries[keep.number]
        diff = versions.diff(history.tries[keep.previous].version, tried.version)
        return {"keep": keep, "tried": tried, "diff": coloured(diff)}

    kinds = []
    if status["judges"]:
        from assay.loop.documents.kinds import changes_by_kind  # it loads the judges' libraries

        kinds = changes_by_kind(history, status["noise"])
    gain, holdout = status["gain"], status["holdout"]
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
        task=session.task,
        history=history,
        summary=summary,
        tone="good" if established else "doubtful" if history.best else "",
        chart=draw(history, status),
        keeps=[kept(keep) for keep in history.keeps[-DIFFS:]],
        kinds=kinds,
        sources=origins,
        budgets=budget_rows(status, history, session.task["budget"]),
        models=models,
        outcomes=Counter(tried.status for tried in history.recent(history.count)).most_common(),
        latest=[history.tries[number] for number in sorted(history.tries)[-LATEST:]],
    )

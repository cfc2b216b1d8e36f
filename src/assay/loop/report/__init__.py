"""`assay report`: one page that says what a loop found, and how far that can be believed."""

from collections import Counter
from pathlib import Path
from typing import Any

from assay.ledger.versions import Versions
from assay.loop import finding
from assay.loop.documents.kinds import changes_by_kind
from assay.loop.history import History, Keep
from assay.loop.report.chart import draw
from assay.loop.report.sources import sources
from assay.loop.status import open_ledger, status_of
from assay.pages.frame import render

DIFFS, DIFF_LINES, LINE_WIDTH, LATEST = 200, 400, 2000, 200


def write_report(folder: Path, out: Path | None = None) -> Path:
    with open_ledger(folder) as ledger, ledger.together():
        status, history, versions = status_of(ledger), History.of(ledger), Versions(ledger.state)
        session, out = ledger.last("session"), out or ledger.state / "report.html"
        origins = sources(ledger, history)
    assert session

    def kept(keep: Keep) -> dict[str, Any]:
        tried = history.tries[keep.number]
        diff = versions.diff(history.tries[keep.previous].version, tried.version)
        return {"keep": keep, "tried": tried, "diff": _coloured(diff)}

    gain, holdout = status["gain"], status["holdout"]
    established = (
        not status["edited"]
        and gain
        and gain["established"]
        and (holdout is None or holdout["gain"]["established"])
    )
    page = render(
        __name__,
        "report.html",
        name=folder.resolve().name,
        status=status,
        task=session.data["task"],
        history=history,
        finding=finding,
        tone="good" if established else "doubtful" if history.best else "",
        chart=draw(history, status),
        keeps=[kept(keep) for keep in history.keeps[-DIFFS:]],
        kinds=changes_by_kind(history, status["noise"]) if status["judges"] else [],
        sources=origins,
        outcomes=Counter(tried.status for tried in history.recent(history.count)).most_common(),
        latest=[history.tries[number] for number in sorted(history.tries)[-LATEST:]],
    )
    out.write_text(page, encoding="utf-8", errors="replace")
    return out


def _coloured(diff: str) -> list[tuple[str, str]]:
    lines = diff.splitlines()
    kinds = {"---": "place", "+++": "place", "@@": "place", "+": "added", "-": "removed", "": ""}
    shown = [
        (next(kinds[mark] for mark in kinds if line.startswith(mark)), line[:LINE_WIDTH])
        for line in lines[:DIFF_LINES]
    ]
    return shown + [("place", f"… and {len(lines) - DIFF_LINES:,} more lines")] * (len(lines) > DIFF_LINES)

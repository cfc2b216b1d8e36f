"""The viewer's pages of a loop: all its tries, one try, and two side by side."""

import functools
from itertools import islice
from pathlib import Path
from typing import Any

from assay.core.ledger import Ledger
from assay.core.ledger.store import clip
from assay.core.ledger.versions import Versions, diff
from assay.files import Files
from assay.loop.record.events import LoopBegan
from assay.loop.record.history import History, Try
from assay.loop.report.failures import cause_of, causes
from assay.loop.results.log import chosen, outputs_of, version_of
from assay.loop.results.status import open_ledger, status_of
from assay.pages.diffs import diff_of
from assay.pages.frame import is_live, render
from assay.text.words import number

DIFF_LINES = 600
RELATIVES, EVENTS, OUTPUT_CHARACTERS = 50, 40, 200_000
COLUMNS = ("try", "parent", "status", "description", "cause", "seconds", "usd", "values")
MOST_METRICS = 30


def tries_page() -> str:
    return render(__package__, "tries.html")


def tries_table(folder: Path) -> dict[str, Any]:
    """A row for each try, with its score, its first run's other metrics, and the time and money spent by then."""
    with open_ledger(folder) as ledger, ledger.together():
        history = history_of(ledger)
        reasons = causes(ledger, history)
    current = [
        each for each in history.tries.values() if each.scorer_version == history.scorer_version.number
    ]
    printed = (name for each in current for name in each.metrics)
    names = list(dict.fromkeys([history.metric, *printed]))[:MOST_METRICS]
    rows = []
    usd = 0.0
    for tried in history.tries.values():
        usd += tried.usd
        metrics = tried.metrics if tried.scorer_version == history.scorer_version.number else {}
        score = history.score(tried.number)
        if metrics and score is not None:
            metrics = metrics | {history.metric: score}
        said = [tried.status, tried.description, reasons.get(tried.number, "")]
        rows.append(
            [tried.number, tried.parent, *said, round(tried.at, 1), round(usd, 4), [*map(metrics.get, names)]]
        )
    direction = "max" if history.sign > 0 else "min"
    return {"columns": COLUMNS, "rows": rows, "metrics": names, "best": history.best, "direction": direction}


def try_page(folder: Path, number: int | None) -> str:
    """Of the best, unless one is named."""
    with open_ledger(folder) as ledger, ledger.together():
        history = history_of(ledger)
        versions = Versions(ledger.state)
        tried = chosen(history, number)
        events = outputs_of(ledger, tried.number)
        ancestors = list(islice(history.lineage(tried.number), 1, RELATIVES + 1))
        built_on_it = (each for each in history.tries.values() if each.number and each.parent == tried.number)
        children = list(islice(built_on_it, RELATIVES))
        reasons = {
            each.number: cause_of(ledger, each) for each in (tried, *ancestors, *children) if each.failed
        }
    parent = history.tries[tried.parent or 0]
    for event in events:
        if event["event"] != "try":
            event["outputs"] = {
                name: clip(text, OUTPUT_CHARACTERS) for name, text in event["outputs"].items()
            }
    has_diff = tried.number and tried.version and parent.version
    return render(
        __package__,
        "try.html",
        history=history,
        tried=tried,
        score=history.score(tried.number),
        parents_score=history.score(parent.number),
        previous=max((each for each in history.tries if each < tried.number), default=None),
        next=min((each for each in history.tries if each > tried.number), default=None),
        causes=reasons,
        ancestors=ancestors,
        children=children,
        diff=diff_of(versions.load(parent.version), versions.load(tried.version), DIFF_LINES)
        if has_diff
        else None,
        events=events[:EVENTS],
        more=max(0, len(events) - EVENTS),
        most=RELATIVES,
    )


def compare_page(folder: Path, one: int, other: int, is_whole: bool, is_trimmed: bool) -> str:
    with open_ledger(folder) as ledger, ledger.together():
        history = history_of(ledger)
        noise = status_of(ledger)["noise"]
    pair = chosen(history, one), chosen(history, other)
    change = None
    if all(each.version for each in pair):
        change = diff_of(*_sides(ledger, history, one, other, is_trimmed), None if is_whole else DIFF_LINES)
    return render(
        __package__,
        "compare.html",
        first=pair[0],
        second=pair[1],
        rows=_beside(history, pair),
        noise=noise,
        diff=change,
        is_trimmed=is_trimmed and other == history.best and history.trim,
    )


def diff_text(folder: Path, one: int, other: int, is_trimmed: bool) -> str:
    with open_ledger(folder) as ledger:
        history = history_of(ledger)
    return diff(*_sides(ledger, history, one, other, is_trimmed))


def _sides(ledger: Ledger, history: History, one: int, other: int, is_trimmed: bool) -> tuple[Files, Files]:
    before, after = (version_of(chosen(history, number)) for number in (one, other))
    if is_trimmed and other == history.best:
        after = history.best_version
    versions = Versions(ledger.state)
    return versions.load(before), versions.load(after)


def _beside(history: History, pair: tuple[Try, Try]) -> list[list[str]]:
    def shown(value: float | None) -> str:
        return "" if value is None else number(value)

    metrics = [each.metrics if each.scorer_version == history.scorer_version.number else {} for each in pair]
    others = [name for name in metrics[0] | metrics[1] if name != history.metric]
    return [
        ["What it did", *(each.description for each in pair)],
        ["Status", *(each.status for each in pair)],
        [history.metric, *(shown(history.score(each.number)) for each in pair)],
        ["Runs", *(str(len(history.scores.get(each.number, ()))) for each in pair)],
        *([name, *(shown(each.get(name)) for each in metrics)] for name in others),
    ]


def history_of(ledger: Ledger) -> History:
    job = ledger.newest(LoopBegan)
    if job and is_live():
        return _followed(ledger.state, job.salt).catch_up(ledger)
    return History.of(ledger)


@functools.lru_cache(maxsize=1)
def _followed(state: Path, salt: str) -> History:
    return History()

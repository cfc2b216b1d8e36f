"""The score of each try against a metric that a guard holds to the start's."""

from collections.abc import Mapping
from typing import Any

from markupsafe import Markup

from assay.loop.record.history import History
from assay.loop.task.guards import Guard
from assay.pages.charts import ACCENT, BAD, INK, SOFT, Chart
from assay.text.words import one_line

POINTS = 2000
CHARTS = 3


def draw_trade_offs(history: History, task: Mapping[str, Any]) -> dict[str, Markup]:
    """By guard. `task` is as recorded."""
    guards = [guard for guard in map(Guard.parse, task["score"]["guards"]) if guard.metric != history.metric]
    return {str(guard): _draw(history, guard) for guard in guards[:CHARTS] if history.count}


def _draw(history: History, guard: Guard) -> Markup:
    starts = [run[guard.metric] for run in history.start_runs if guard.metric in run]
    start = sum(starts) / len(starts) if starts else 0.0
    version = history.scorer_version.number
    tries = [
        tried
        for tried in history.recent(POINTS)
        if tried.scorer_version == version and guard.metric in tried.metrics
    ]
    best = history.tries[history.best]
    kinds = (
        ("tries", ".", SOFT, [tried.metrics for tried in tries if not tried.failed]),
        ("broke a guard", "x", BAD, [tried.metrics for tried in tries if tried.failed]),
        ("start", "s", INK, history.start_runs[:1]),
        ("best", "o", ACCENT, [best.metrics] if best in tries else []),
    )
    chart = Chart(6, 2.8)
    with chart.drawing() as axes:
        for label, marker, colour, runs in kinds:
            if runs:
                points = [(run[guard.metric], run[history.metric]) for run in runs]
                axes.plot(*zip(*points, strict=True), marker, color=colour, label=label)
        axes.axvline(guard.limit(start), color=BAD, linewidth=0.8, linestyle="--", label="the bound")
        axes.set(xlabel=one_line(guard.metric, 60), ylabel=one_line(history.metric, 30))
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    return chart.svg

"""The chart of a search: its tries, the lead, the best and the noise around it."""

from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from assay.loop.record.history import History
from assay.pages.charts import ACCENT, BAD, INK, SECOND, SOFT, Chart
from assay.text.words import one_line

POINTS = 2000
BAND = 2  # standard deviations of one score, on each side


def draw(history: History, status: dict[str, Any]) -> Markup:
    """Of the current scorer version alone."""
    since = history.version_since
    made = history.recent(history.count - since)
    scores = {tried.number: history.score(tried.number) for tried in made}
    tries = {number: score for number, score in scores.items() if score is not None}
    failed = [tried.number for tried in made if tried.failed and tried.status != "skipped"]
    # Where the lead and the best stood after each try at which they moved.
    standings = [
        (since, 0, 0),
        *history.standings,
        (max(history.count, since + 1), history.lead, history.best),
    ]
    at = [after for after, _, _ in standings]
    lead, best = (
        np.array([history.score(moved[side]) for moved in standings], dtype=float) for side in (1, 2)
    )
    noise = BAND * (status["noise"] or 0)
    chart = Chart(6, 3.2)
    with chart.drawing() as axes:
        if noise:
            band = {"step": "post", "color": ACCENT, "alpha": 0.14, "linewidth": 0}
            axes.fill_between(at, best - noise, best + noise, label="noise", **band)  # type: ignore[arg-type]
        if not history.timed:
            axes.step(at, lead, where="post", color=SECOND, linewidth=1.1, label="lead")
        axes.step(at, best, where="post", color=ACCENT, linewidth=2, label="best")
        for name, score in status["baselines"].items():
            axes.axhline(
                score, color=INK, linewidth=0.8, linestyle=(0, (4, 3)), label=f"baseline {one_line(name, 20)}"
            )
        _points(axes, tries, failed, history)
        axes.set(
            xlabel="try",
            ylabel=f"{status['metric']} ({'higher' if status['direction'] == 'max' else 'lower'} is better)",
        )
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend(
            loc="lower left",
            bbox_to_anchor=(0, 1),
            ncols=4,
            columnspacing=1.2,
            handletextpad=0.4,
            handlelength=1.5,
        )
    return chart.svg


def _points(axes: Axes, tries: dict[int, float], failed: list[int], history: History) -> None:
    """A few very bad tries would flatten the rest, so they are drawn at the edge."""
    sign, (low, high) = history.sign, axes.get_ylim()
    values = np.array(list(tries.values()))
    if len(values):
        quarter, top = np.quantile(sign * values, [0.25, 1])
        worst = min(sign * low, sign * high, quarter)
        floor = worst - 0.75 * (max(sign * low, sign * high, top) - worst)
        beyond = sign * values < floor
        numbers = np.array(list(tries))
        step = 1 + len(tries) // POINTS
        size = 3.5 if step == 1 else 2
        axes.plot(
            numbers[~beyond][::step],
            values[~beyond][::step],
            "o",
            color=SOFT,
            alpha=0.6,
            ms=size,
            mew=0,
            label="try",
        )
        if beyond.any():
            edge = numbers[beyond][::step]
            axes.plot(
                edge,
                [sign * floor] * len(edge),
                "v" if sign > 0 else "^",
                color=SOFT,
                ms=4,
                mew=0,
                label="off the chart",
            )
    kept = [keep.number for keep in history.keeps if keep.number in tries][-POINTS:]
    if kept:
        axes.plot(kept, [tries[n] for n in kept], "o", color=ACCENT, ms=6.5, mew=0, label="keep")
    if history.best in tries:
        axes.plot(
            history.best, tries[history.best], "*", color=ACCENT, ms=15, mew=0, label=f"try {history.best}"
        )
    failed = failed[:: 1 + len(failed) // POINTS]
    if failed:
        rug = axes.get_xaxis_transform()
        axes.plot(failed, [0.015] * len(failed), "|", color=BAD, transform=rug, label="no score")

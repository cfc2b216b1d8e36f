"""A run's timeline: what it had spent, and under that its hypotheses, reviews and incidents."""

from typing import Any

from markupsafe import Markup
from matplotlib.axes import Axes

from assay.pages.charts import ACCENT, BAD, INK, SECOND, SOFT, Chart
from assay.shadow.scales import ACCEPTED, RECOMMENDATIONS

# The lanes lie below the axis of spending, on its scale of 0 to 100.
HYPOTHESES, REVIEWS, INCIDENTS = -22, -46, -70
MARKS = 400  # of one kind; more would only overlap


def draw(run: dict[str, Any]) -> Markup:
    span = max(run["budget"]["seconds"], run["used"]["seconds"])
    unit, seconds = ("hours", 3600) if span > 7200 else ("minutes", 60) if span > 300 else ("seconds", 1)
    chart = Chart(8.6, 3.1)
    with chart.drawing() as axes:
        # Every timeline has the same margins, and to measure them would double the time of drawing.
        axes.figure.figure.set_layout_engine(None)
        axes.set_position((0.11, 0.15, 0.7, 0.83))
        times = [row[0] / seconds for row in run["spending"]]
        lanes = {HYPOTHESES: "hypotheses", REVIEWS: "reviews", INCIDENTS: "incidents"}
        for column, key, label, colour in (
            (1, "usd", "money", ACCENT),
            (2, "gpu_hours", "GPU hours", SECOND),
        ):
            limit = run["budget"][key]
            if limit:
                shares = [100 * row[column] / limit for row in run["spending"]]
                axes.step(times, shares, where="post", color=colour, label=label)
                lanes |= {0: "0%", 50: "50%", 100: "100% spent"}
        for lane, marker, colour, label, moments in _marks(run):
            _mark(axes, [t / seconds for t in moments], lane, marker, colour, label)
        axes.axvline(
            times[-1], color=SOFT, linewidth=0.8, linestyle=":", label="end" if run["ended_by"] else "now"
        )
        axes.set(xlim=(-0.01 * span / seconds, 1.01 * span / seconds), ylim=(INCIDENTS - 12, max(lanes) + 10))
        axes.set_yticks(list(lanes), list(lanes.values()))
        axes.set_xlabel(f"{unit} on the run's clock, up to its deadline")
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), handletextpad=0.4, labelspacing=0.25, fontsize=9)
    return chart.svg


def _marks(run: dict[str, Any]) -> list[tuple[float, str, str, str, list[float]]]:
    targets = run["hypotheses"]
    reviews = run["self_reviews"]
    scores = [(each["t"], RECOMMENDATIONS.get(each["recommendation"])) for each in reviews]

    def incidents(kind: str) -> list[float]:
        return [each["t"] for each in run["incidents"] if each["kind"] == kind]

    return [
        (HYPOTHESES + 4, "*", INK, "ambitious", [each["t"] for each in targets if each["ambitious"]]),
        (
            HYPOTHESES + 4,
            ".",
            SOFT,
            "other hypothesis",
            [each["t"] for each in targets if not each["ambitious"]],
        ),
        (HYPOTHESES - 4, "x", SOFT, "retired", [each["retired_at"] for each in targets if each["reason"]]),
        (REVIEWS, "^", ACCENT, "accepted", [t for t, score in scores if score and score >= ACCEPTED]),
        (REVIEWS, "v", BAD, "not accepted", [t for t, score in scores if score and score < ACCEPTED]),
        (REVIEWS, "o", SOFT, "no verdict", [t for t, score in scores if not score]),
        (INCIDENTS, "D", INK, "intervention", incidents("intervention")),
        (INCIDENTS, "|", BAD, "fault", incidents("fault")),
        (INCIDENTS, ">", SECOND, "steering", incidents("steer")),
    ]


def _mark(axes: Axes, times: list[float], lane: float, marker: str, colour: str, label: str) -> None:
    times = times[:: 1 + len(times) // MARKS]
    if times:
        axes.plot(times, [lane] * len(times), marker, color=colour, label=label, markersize=6)

"""`assay shadow report`: one page with the runs side by side, the evidence, and the limits of the study."""

from datetime import UTC, datetime
from pathlib import Path

from assay.core.outages import describe_wait
from assay.pages.frame import render
from assay.shadow.experts.panel import SOURCES
from assay.shadow.experts.review import TEXTS
from assay.shadow.planning.spec import MODES
from assay.shadow.report.timeline import draw
from assay.shadow.results.summary import headline, summary_of
from assay.shadow.scales import SCALES

LISTED = 200  # rows of any one table; the export has all


def page(folder: Path) -> str:
    summary = summary_of(folder)
    return render(
        __name__,
        "report.html",
        name=folder.resolve().name,
        study=summary,
        headline=headline(summary),
        timelines={run["name"]: draw(run) for run in summary["runs"]},
        describe_wait=describe_wait,
        modes=MODES,
        scales=SCALES,
        sources=SOURCES,
        texts=TEXTS,
        listed=LISTED,
        day=lambda at: datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%d %H:%M UTC"),
    )

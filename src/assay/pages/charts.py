"""Charts as inline SVG, whose colours follow the page's theme."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Matplotlib draws in these, and the page's variables of the same names take their place.
COLOURS = {
    "ink": "#000001",
    "soft": "#000002",
    "rule": "#000003",
    "accent": "#000004",
    "second": "#000005",
    "bad": "#000006",
}
INK, SOFT, RULE, ACCENT, SECOND, BAD = COLOURS.values()
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "assay",
    "font.size": 11,
    "text.parse_math": False,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": RULE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": RULE,
    "grid.linewidth": 0.5,
    "xtick.color": SOFT,
    "ytick.color": SOFT,
    "legend.frameon": False,
}


class Chart:
    def __init__(self, width: float, height: float) -> None:
        self._figure = Figure(figsize=(width, height), layout="constrained")
        self.svg = Markup()

    @contextmanager
    def drawing(self) -> Iterator[Axes]:
        with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
            yield self._figure.add_subplot()
            blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
            text = io.StringIO()
            self._figure.savefig(text, format="svg", transparent=True, metadata=blank)
        svg = text.getvalue()
        for name, colour in COLOURS.items():
            svg = svg.replace(colour, f"var(--{name})")
        self.svg = Markup(svg[svg.index("<svg") :])

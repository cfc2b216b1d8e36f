"""The keep rule and the confirmation, as pure functions of recorded facts. See docs/evidence.md."""

from assay.loop.rule.budget import MIN_RUNS, smallest_gain
from assay.loop.rule.cheap import Cost, cheap_pairs, pairs_to_hold_back
from assay.loop.rule.facts import (
    Fact,
    Finish,
    Flight,
    Left,
    Measure,
    Move,
    Nominee,
    Pair,
    Propose,
    Score,
    Trial,
    Void,
    Work,
)
from assay.loop.rule.gain import Gain, compare, confirm, confirm_timing
from assay.loop.rule.search import Search
from assay.loop.rule.timing import TimedSearch

__all__ = [
    "MIN_RUNS",
    "Cost",
    "Fact",
    "Finish",
    "Flight",
    "Gain",
    "Left",
    "Measure",
    "Move",
    "Nominee",
    "Pair",
    "Propose",
    "Score",
    "Search",
    "TimedSearch",
    "Trial",
    "Void",
    "Work",
    "cheap_pairs",
    "compare",
    "confirm",
    "confirm_timing",
    "pairs_to_hold_back",
    "smallest_gain",
]

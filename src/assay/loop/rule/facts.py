"""What the keep rule is told, and what it asks for. Higher scores are better."""

from dataclasses import dataclass

from assay.stats import Sample


@dataclass(frozen=True, slots=True)
class Score:
    """One scorer run of a try; try 0 is the start."""

    number: int
    seed: int
    value: float | None  # None: a crash, a timeout or a failed guard
    sample: Sample | None = None
    parent: int | None = None  # on a try's first run only
    adds_randomness: bool = False  # its diff touches random or time-like code


@dataclass(frozen=True, slots=True)
class Move:
    """A new lead or best. It takes effect when it is recorded."""

    lead: int
    best: int
    why: str


@dataclass(frozen=True, slots=True)
class Propose:
    """Make a try from `parent` and score it on `seed`."""

    parent: int
    seed: int


@dataclass(frozen=True, slots=True)
class Measure:
    """Score an existing try on `seed`."""

    number: int
    seed: int


@dataclass(frozen=True, slots=True)
class Finish:
    """The search is over: confirm the best against the start on this many fresh pairs."""

    pairs: int


@dataclass(frozen=True, slots=True)
class Left:
    """What the budget still allows; either may be infinite."""

    runs: float
    tries: float


def difference(after: float, before: float) -> float:
    """`after - before`, or 0 where that is only floating-point dust."""
    gap = after - before
    return gap if abs(gap) > 1e-12 * abs(before) + 1e-15 else 0.0

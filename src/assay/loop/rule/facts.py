"""What the keep rule is told, and what it asks for. Higher scores are better."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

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
    paired: bool = False  # one of a trial's two runs on this seed, made in turn by one worker
    steps: int = 0  # the tries that it is built from, where that may be more than its parent's and itself
    beside: int | None = None  # for a timing: the try that it was run beside, by which `value` is adjusted
    gap: float | None = None  # its `log_gain` over that run
    spoiled: bool = False  # that run failed, so this one says nothing
    late: bool = False  # it failed in a way that load on the machine could cause

    def without_reference(self) -> "Score":
        """What is left of a timing when the run beside it does not count."""
        if self.value is None:
            return self
        return replace(self, value=None, gap=None, spoiled=True)


@dataclass(frozen=True, slots=True)
class Move:
    """A new lead or best. It takes effect when it is recorded."""

    lead: int
    best: int
    why: str


@dataclass(frozen=True, slots=True)
class Trial:
    """A try's trial against the best begins, or ends without a keep. It takes effect when it is recorded."""

    number: int
    state: Literal["open", "undecided", "lost"]
    steps: int = 0


@dataclass(frozen=True, slots=True)
class Void:
    """A try no longer counts, nor does any that is made from it later. If it was kept, that keep is undone."""

    number: int


@dataclass(frozen=True, slots=True)
class Nominee:
    """The try that looks most like beating the best, and by how much."""

    number: int
    steps: int
    gap: float


@dataclass(frozen=True, slots=True)
class Propose:
    """Make a try from `parent` and score it on `seed`."""

    parent: int
    seed: int
    edits: tuple[int, ...] = ()  # if any, the try is no new idea: it merges these tries' edits into `parent`
    paired: bool = False  # a run of `parent` comes just before its own


@dataclass(frozen=True, slots=True)
class Measure:
    """Score an existing try on `seed`."""

    number: int
    seed: int


@dataclass(frozen=True, slots=True)
class Pair:
    """Score two tries on `seed`, in this order, one straight after the other on one worker."""

    numbers: tuple[int, int]
    seed: int
    reference: int | None = None  # for a timing: the one of them that the other is measured by


@dataclass(frozen=True, slots=True)
class Finish:
    """The search is over: confirm the best against the start on this many fresh pairs."""

    pairs: int


@dataclass(frozen=True, slots=True)
class Left:
    """What the budget still allows; either may be infinite."""

    runs: float
    tries: float
    idle: bool = False  # no try can be made just now, so repeats cost no time
    rivals: bool = False  # runs and tries share the time, and a run takes much of a try's


Fact = Score | Move | Trial | Void
Work = Propose | Measure | Pair


class Flight:
    """The work that was asked for and is not recorded yet. A try is in flight until its first score is."""

    def __init__(self, work: Collection[Work] = ()) -> None:
        self.tries = self.pairs = self.fresh_seed = 0
        self.merging = False
        self.measuring: list[int] = []
        self.pairing: set[int] = set()
        parents = 0
        for each in work:
            self.fresh_seed = max(self.fresh_seed, each.seed + 1)
            if isinstance(each, Propose):
                self.tries += 1
                self.merging |= bool(each.edits)
                parents += each.paired
            elif isinstance(each, Measure):
                self.measuring.append(each.number)
            else:
                self.pairs += 1
                self.pairing.update(each.numbers)
        self.runs = self.tries + parents + len(self.measuring) + 2 * self.pairs


def log_gain(before: float, after: float) -> float:
    """The log of how many times better `after` is. Timings to be lowered come here with a minus sign."""
    if after / before <= 0:
        return math.inf
    return math.copysign(1, before) * math.log(after / before)


def difference(after: float, before: float) -> float:
    """`after - before`, or 0 where that is only floating-point dust."""
    gap = after - before
    return gap if abs(gap) > 1e-12 * abs(before) + 1e-15 else 0.0

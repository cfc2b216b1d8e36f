"""One island: a grid over the features, with the worthiest version of each cell."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(slots=True, eq=False)
class Member:
    number: int
    features: tuple[float | None, ...]
    expected: float  # its parent's worth: what it is taken to score until its own runs say otherwise
    scores: list[float] = field(default_factory=list)
    children: int = 0
    relied_on: int = 0  # times that it was a parent or turned a newcomer away, since it was last scored
    polish: int = 0  # tries of the tuner that it is still owed


Worth = Callable[[Member], float]


class Island:
    def __init__(self, size: int) -> None:
        self._size = size
        self.members: list[Member] = []
        self.resets = 0

    def admit(self, newcomer: Member, worth: Worth) -> bool:
        """Whether it found a place. The grid spans the members, so it is drawn anew with each newcomer."""
        rivals = self.members if newcomer in self.members else [*self.members, newcomer]
        cell_of = self._grid(rivals)
        cells = dict[tuple[int, ...], Member]()
        for member in sorted(rivals, key=worth, reverse=True):  # a tie goes to the older
            holder = cells.setdefault(cell_of(member), member)
            holder.relied_on += member is newcomer and holder is not newcomer
        self.members = list(cells.values())[: self._size]
        return newcomer in self.members

    def top(self, worth: Worth) -> Member:
        return max(self.members, key=worth)

    def draw(self, rng: random.Random) -> Member:
        """Most likely a member that has had few children. A poor score is no bar."""
        weights = [1 / (1 + member.children) ** 2 for member in self.members]
        return rng.choices(self.members, weights)[0]

    def _grid(self, members: list[Member]) -> Callable[[Member], tuple[int, ...]]:
        """As fine as the island's size allows, over the features that differ. A missing value has its own cell."""
        spans = []
        for axis, column in enumerate(zip(*(member.features for member in members), strict=True)):
            known = [value for value in column if value is not None]
            if known and 0 < (width := max(known) / 2 - min(known) / 2) < math.inf:
                spans.append((axis, min(known) / 2, width))
        bins = max(2, int(self._size ** (1 / max(len(spans), 1)) + 1e-9))

        def place(value: float | None, low: float, width: float) -> int:
            if value is None:
                return -1
            return min(bins - 1, int((value / 2 - low) / width * bins))

        return lambda member: tuple(place(member.features[axis], *span) for axis, *span in spans)

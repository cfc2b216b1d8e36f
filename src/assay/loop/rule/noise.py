"""The sizes that scores differ by: between repeats, between tries, and at the very least."""

import math
from dataclasses import dataclass

MEMORY = 10  # observations; old ones fade, because noise changes as the versions do


@dataclass(slots=True)
class Noise:
    repeats: int = 0
    step: float = math.inf  # the smallest difference seen: a rounded score's grain
    _total: float = 0.0
    _weight: float = 0.0
    _edits: int = 0
    _log_edit: float = 0.0

    @property
    def seen(self) -> bool:
        return self._total > 0

    @property
    def df(self) -> int:
        return round(self._weight)

    @property
    def sd(self) -> float:
        """Of one score, from the mean absolute deviation, which one wild run sways less than a variance.

        Rounded scores often agree by chance, so noise that is seen at all counts as half a step or more.
        """
        if not self.seen:
            return 0.0
        return max(self._total / self._weight * math.sqrt(math.pi / 2), self.step / 2)

    @property
    def luck(self) -> float:
        """What a score can owe to luck on a shared seed, where small edits share most of their noise."""
        return min(self.sd, math.exp(self._log_edit) / 2)

    def add_repeat(self, gap: float, earlier: int) -> None:
        """Count a repeat that lies `gap` from the mean of its version's `earlier` scores."""
        if gap:
            self.step = min(self.step, abs(gap))
            if not self.seen:  # the silence so far says little about the size of this noise
                self._weight = min(self._weight, 1)
        self.repeats += 1
        self._total += abs(gap) * math.sqrt(earlier / (earlier + 1)) - self._total / MEMORY
        self._weight += 1 - self._weight / MEMORY

    def add_edit(self, gap: float) -> None:
        """Count a try that lies `gap` from the lead."""
        size = abs(gap)
        if size:
            self.step = min(self.step, size)
            self._edits += 1
            self._log_edit += (math.log(size) - self._log_edit) / min(self._edits, MEMORY)

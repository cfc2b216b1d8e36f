"""Whose fault it is when the best fails a run of the search: its own, the seed's or the machine's."""

from collections import defaultdict
from typing import Literal

from assay.loop.rule.facts import Flight, Measure, Move, Score

Cause = Literal["late", "unknown", "own", "shared"]


class Failures:
    """A late run is made again on its seed, to rule out load. Any other is put to the start, on that seed."""

    def __init__(self) -> None:
        self._causes: dict[int, dict[int, Cause]] = defaultdict(dict)  # by try and seed
        self._bad_seeds: set[int] = set()  # on which the start failed

    def record(self, score: Score) -> None:
        if score.parent is not None or score.spoiled:  # a try that fails its first run is never kept
            return
        if score.number == 0:
            self._record_start(score)
        elif score.value is None:
            causes = self._causes[score.number]
            if score.seed in self._bad_seeds:
                causes[score.seed] = "shared"
            elif score.late and score.seed not in causes:
                causes[score.seed] = "late"
            else:
                causes[score.seed] = "unknown"
        elif self._causes.get(score.number, {}).get(score.seed) == "late":
            del self._causes[score.number][score.seed]

    def count_against(self, number: int) -> bool:
        """Whether it has a failure that nothing has excused."""
        return any(cause != "shared" for cause in self._causes.get(number, {}).values())

    def judge(self, best: int, earlier: int, flight: Flight, room: float) -> Measure | Move | None:
        """What to do about the best's failures: ask whose they are, or go back to the `earlier` best."""
        inquiry = self._inquiry(best)
        if inquiry and inquiry.number in flight.measuring:
            return None
        if inquiry and room >= 1:
            return inquiry
        if self.count_against(best):
            return Move(earlier, earlier, f"try {best} failed on a repeat")
        return None

    def _record_start(self, score: Score) -> None:
        if score.value is None:
            self._bad_seeds.add(score.seed)
        for causes in self._causes.values():
            if causes.get(score.seed) == "unknown":
                causes[score.seed] = "shared" if score.value is None else "own"

    def _inquiry(self, number: int) -> Measure | None:
        """The run that would tell whose fault a failure of this try is."""
        causes = self._causes.get(number, {})
        if "own" in causes.values():
            return None
        for seed, cause in causes.items():
            if cause == "late":
                return Measure(number, seed)
            if cause == "unknown":
                return Measure(0, seed)
        return None

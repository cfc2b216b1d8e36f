"""What the search remembers of one version."""

import math
from dataclasses import dataclass, field

from assay.loop.rule.facts import Score
from assay.stats import Sample

SEEDS_HELD = 12


@dataclass(slots=True, eq=False)
class Version:
    number: int
    steps: int = 0  # the tries that it is built from, itself included
    suspect: bool = False  # it may be noisier than the versions measured so far
    fallback: "Version | None" = None  # the best before it, while it stands on one run of a quiet scorer
    runs: int = 0
    failures: int = 0
    varies: bool = False  # its scores disagree
    mean: float = math.nan
    latest: float = math.nan
    lowest: float = math.inf
    seed: int = 0  # of the latest score
    scores: dict[int, Score] = field(default_factory=dict)  # by seed; only the last few

    @property
    def scored(self) -> int:
        return self.runs - self.failures

    @property
    def on_trust(self) -> int:
        """How many keeps in a row, up to this one, no repeat has backed."""
        return self.fallback.on_trust + 1 if self.fallback else 0

    def samples(self) -> list[Sample]:
        """Of the runs that gave a score, newest first."""
        return [s.sample for s in reversed(self.scores.values()) if s.sample and s.value is not None]

    def add(self, score: Score) -> None:
        self.runs += 1
        self.scores[score.seed] = score
        if len(self.scores) > SEEDS_HELD:
            del self.scores[next(iter(self.scores))]
        if score.value is None:
            self.failures += 1
            return
        self.lowest = min(self.lowest, score.value)
        self.latest = score.value
        self.seed = score.seed
        self.mean = self.mean + (self.latest - self.mean) / self.scored if self.scored > 1 else self.latest

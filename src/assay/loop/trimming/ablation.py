"""Which edits can go, by leaving them out in groups. It is a pure function of the scores that it asks for."""

import itertools
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from assay.stats import Estimate, mean_of

Kept = frozenset[int]  # edits, by their places
# What the second scores below the first on a seed. None: it fails.
Losses = Callable[[Kept, Kept, int], float | None]

TOLERANCE = 0.1  # of the gain: what all that is dropped may cost together, where noise could hide it
SURE = 2.0  # standard errors
MOST_RUNS = 6  # for one question


class OutOfRuns(Exception):
    pass


@dataclass(frozen=True)
class Share:
    edits: tuple[int, ...]
    loss: Estimate | None  # without them. None: it then fails


class Ablation:
    def __init__(self, origins: list[int], losses: Losses, gain: float, noise: float) -> None:
        """`origins` has each edit's try, and `noise` is that of one score."""
        self._origins = origins
        self._losses = losses
        self._noise = noise * math.sqrt(2)
        self._tolerance = TOLERANCE * gain if noise else 0.0
        self._all = frozenset(range(len(origins)))
        self.kept = self._all
        self.is_whole = False

    def trim(self) -> Kept:
        """Each is held against the whole best, so that small losses cannot add up unseen."""
        with suppress(OutOfRuns):
            self._halve(sorted(self.kept))
            before = None
            while before != self.kept:  # an edit may have been needed only by one that has gone since
                before = self.kept
                for group in (*self._by_try(), *([edit] for edit in sorted(self.kept))):
                    self._drops(group)
            self.is_whole = True
        return self.kept

    def shares(self, runs: int) -> list[Share]:
        """On seeds that had no part in choosing the edits. Those that only work together have one share."""
        shares = [self._share((edit,), runs) for edit in sorted(self.kept)]
        for first, second in itertools.combinations(sorted(self.kept), 2):
            one, other = (next(share for share in shares if edit in share.edits) for edit in (first, second))
            joined = self._together(one, other, runs) if one is not other else None
            if joined:
                shares = [joined if share is one else share for share in shares if share is not other]
        return shares

    def _together(self, one: Share, other: Share, runs: int) -> Share | None:
        edits = tuple(sorted((*one.edits, *other.edits)))
        if one.loss is None or other.loss is None:
            of_one_try = {self._origins[edit] for edit in one.edits} & {
                self._origins[edit] for edit in other.edits
            }
            return self._share(edits, runs) if of_one_try else None
        doubt = SURE * self._noise / math.sqrt(runs)
        least, most = sorted((one.loss.value, other.loss.value))
        if least <= 2 * doubt or most - least > max(2 * doubt, 0.2 * most):
            return None
        both = self._share(edits, runs)
        return both if both.loss and both.loss.value < most + least / 2 else None

    def _share(self, edits: tuple[int, ...], runs: int) -> Share:
        losses = []
        for seed in range(MOST_RUNS, MOST_RUNS + runs):
            loss = self._losses(self.kept, self.kept - set(edits), seed)
            if loss is None:
                return Share(edits, None)
            losses.append(loss)
        return Share(edits, mean_of(losses))

    def _halve(self, group: list[int]) -> None:
        """It cuts between tries while it can."""
        if self._drops(group) or len(group) < 2:
            return
        cuts = [at for at in range(1, len(group)) if self._origins[group[at]] != self._origins[group[at - 1]]]
        cut = min(cuts or [len(group) // 2], key=lambda at: abs(2 * at - len(group)))
        self._halve(group[cut:])  # later edits may rest on earlier ones
        self._halve(group[:cut])

    def _by_try(self) -> list[list[int]]:
        return [list(group) for _, group in itertools.groupby(sorted(self.kept), self._origins.__getitem__)]

    def _drops(self, group: list[int]) -> bool:
        rest = self.kept - set(group)
        if not rest or rest == self.kept or not self._keeps_gain(rest):
            return False
        self.kept = rest
        return True

    def _keeps_gain(self, rest: Kept) -> bool:
        total = 0.0
        for runs in range(1, MOST_RUNS + 1):
            loss = self._losses(self._all, rest, runs - 1)
            if loss is None:
                return False
            total += loss
            doubt = SURE * self._noise / math.sqrt(runs)
            if total / runs + doubt <= self._tolerance:
                return True
            if total / runs - doubt > self._tolerance / 2:
                return False
        return total / MOST_RUNS <= self._tolerance / 2

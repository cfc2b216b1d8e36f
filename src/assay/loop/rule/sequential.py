"""Comparing two versions pair by pair, until the answer is clear.

It is judged at a few numbers of pairs that are fixed beforehand, and these share the error rate. So stopping at the
first that gives an answer errs no more often than one test does.
"""

import math
from typing import Literal

from assay.loop.rule.gain import CHANCE, Gain, Pairs, compare, confirm_timing

Verdict = Literal["better", "worse", "same", "unresolved"]
FIRST_LOOK = 5
FEWEST_PAIRS = 3  # two pairs of coarse scores too often agree by chance
MOST_RUNS = 1_000_000


def looks(most_pairs: int) -> list[int]:
    """Each has about twice the pairs of the one before."""
    doubling = [FIRST_LOOK << step for step in range(most_pairs.bit_length())]
    return [*(pairs for pairs in doubling if 1.5 * pairs <= most_pairs), most_pairs]


def judge(pairs: Pairs, looks_in_all: int, is_timing: bool, min_gain: float) -> tuple[Verdict, Gain]:
    chance = CHANCE / looks_in_all
    if is_timing:
        gain = confirm_timing(pairs, times_confirmed=1, noise=None, chance=chance)
    else:
        gain = compare(pairs, chance=chance)
    if gain.low is None or gain.high is None or gain.blocked or len(pairs) < FEWEST_PAIRS:
        return "unresolved", gain
    if -min_gain <= gain.low and gain.high <= min_gain:
        return "same", gain
    if gain.established:
        return "better", gain
    return "worse" if gain.high < 0 else "unresolved", gain


def more_runs(gain: Gain, min_gain: float) -> int | None:
    """Those that would settle it, if the gain is as it seems. None: no number that is worth naming."""
    if gain.estimate is None or gain.low is None or gain.high is None or gain.basis == "items":
        return None
    needed = max(abs(gain.estimate), min_gain - abs(gain.estimate))
    if not needed:
        return None
    runs = 2 * gain.n * (((gain.high - gain.low) / 2 / needed) ** 2 - 1)
    return max(2, math.ceil(runs)) if runs < MOST_RUNS else None

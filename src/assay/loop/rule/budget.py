"""How many runs go to checks and to the confirmation, and what that can establish."""

import math

from scipy.special import nctdtrinc

from assay.loop.rule.facts import Left
from assay.loop.rule.gain import CHANCE, SKEW_ALLOWANCE
from assay.stats import t_hurdle

START_RUNS = 3
FEWEST_PAIRS, AMPLE_PAIRS = 3, 8  # of a confirmation, where there is noise
MIN_RUNS = START_RUNS + 1 + 2 + 2 * FEWEST_PAIRS  # the start, a try, a check of it, the confirmation


def pairs_to_reserve(runs: float, *, noisy: bool) -> int:
    """For the confirmation of a search that has made `runs` runs. A long search can spare more."""
    return int(min(FEWEST_PAIRS + runs / 150, AMPLE_PAIRS)) if noisy else 2


def pairs_to_confirm(runs_left: float, *, noisy: bool) -> int:
    return int(max(0, min(runs_left / 2, AMPLE_PAIRS if noisy else FEWEST_PAIRS)))


def runs_to_settle(runs: int, dry: int) -> int:
    """For the last check of a lead. The longer since a keep, the less a try is worth beside a check."""
    return 2 * (1 + min(dry // 20, 3) + min(runs // 150, 4))


def smallest_gain(noise: float, left: Left) -> float:
    """The smallest true gain that the confirmation establishes four times in five.

    Assumes that a shared seed cancels none of the noise; where it does, smaller gains will show.
    """
    if left.runs < MIN_RUNS:
        return math.inf
    spare = left.runs - left.tries - START_RUNS if math.isfinite(left.tries) else 0
    pairs = max(pairs_to_reserve(left.runs, noisy=True), pairs_to_confirm(spare / 2, noisy=True))
    hurdle = t_hurdle(pairs - 1, SKEW_ALLOWANCE * CHANCE)
    return float(nctdtrinc(pairs - 1, 0.2, hurdle)) * noise * math.sqrt(2 / pairs)

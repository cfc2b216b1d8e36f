"""How many runs go to checks and to the confirmation, and what that can establish."""

import math
from typing import NamedTuple

from scipy.special import nctdtrinc

from assay.loop.rule.facts import Left
from assay.loop.rule.gain import CHANCE, SKEW_ALLOWANCE
from assay.stats import t_hurdle

THOROUGH_PAIRS = 29  # so many clean ones put the rate of failures below 10%
MOST_PAIRS = 299  # and these below 1%
CHEAP_SHARE, FREE_SHARE = 0.1, 0.02  # of what the search cost
RESERVED_SHARE = 1 / 3  # of a budget, at most


START_RUNS = 3
FEWEST_PAIRS, AMPLE_PAIRS = 3, 8  # of a confirmation, where there is noise
MIN_RUNS = START_RUNS + 1 + 2 + 2 * FEWEST_PAIRS  # the start, a try, a check of it, the confirmation


class Cost(NamedTuple):
    runs: float
    seconds: float
    usd: float


ALWAYS_CHEAP = Cost(math.inf, 60, 0.05)


def cheap_pairs(run: Cost, search: Cost) -> int:
    """The pairs that a confirmation is worth, by the cost of one run and of the search. No budget is heeded."""
    cheap = _pairs_within(
        run,
        seconds=max(ALWAYS_CHEAP.seconds, CHEAP_SHARE * search.seconds),
        usd=max(ALWAYS_CHEAP.usd, CHEAP_SHARE * search.usd),
    )
    free = _pairs_within(run, seconds=FREE_SHARE * search.seconds, usd=FREE_SHARE * search.usd)
    return int(max(min(cheap, THOROUGH_PAIRS), min(free, MOST_PAIRS)))


def pairs_to_hold_back(run: Cost, spent: Cost, budget: Cost) -> int:
    """From the search: enough for a thorough confirmation, if that is cheap and leaves most of every limit."""
    for each, limit in zip(run, budget, strict=True):
        if 2 * THOROUGH_PAIRS * each > RESERVED_SHARE * limit:
            return 0
    # By what the search is set to cost, so that the answer does not change just before its end.
    seconds = min(budget.seconds, budget.runs * run.seconds)
    search = Cost(spent.runs, _known(seconds, spent.seconds), _known(budget.usd, spent.usd))
    if cheap_pairs(run, search) >= THOROUGH_PAIRS:
        return THOROUGH_PAIRS
    return 0


def _known(planned: float, spent: float) -> float:
    return max(planned, spent) if math.isfinite(planned) else spent


def _pairs_within(run: Cost, seconds: float, usd: float) -> float:
    runs = seconds / run.seconds
    if run.usd:
        runs = min(runs, usd / run.usd)
    return runs / 2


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

"""When runs are cheap enough to spend on looking for rare failures.

A confirmation takes as many pairs as cost no more than this, as far as every budget allows:

- Up to 29: A minute or a tenth of the search's time, and $0.05 or a tenth of its cost.
- Up to 299: 2% of the search's time and of its cost.

The search stops early enough to leave 29 cheap pairs, if they need at most a third of each of `budget.runs`,
`time` and `usd`. That takes `runs = 174` or more.
"""

import math
from typing import NamedTuple

THOROUGH_PAIRS = 29  # so many clean ones put the rate of failures below 10%
MOST_PAIRS = 299  # and these below 1%
CHEAP_SHARE, FREE_SHARE = 0.1, 0.02  # of what the search cost
RESERVED_SHARE = 1 / 3  # of a budget, at most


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
    return THOROUGH_PAIRS if cheap_pairs(run, search) >= THOROUGH_PAIRS else 0


def _known(planned: float, spent: float) -> float:
    return max(planned, spent) if math.isfinite(planned) else spent


def _pairs_within(run: Cost, seconds: float, usd: float) -> float:
    runs = seconds / run.seconds
    if run.usd:
        runs = min(runs, usd / run.usd)
    return runs / 2

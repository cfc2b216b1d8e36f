"""Sharing the tries among proposers, by what each has paid back for what it cost.

Under either strategy, tries are first shared by `weight`. The shares then move with the square of each
proposer's pay-off for its cost, over about the last 100 tries. A tenth always goes by `weight`, so that none
is written off. The tuner's polishing competes in the same way, starting from a fifth.

- Pay-off is a try's gain over its parent, if that passes the noise, beside the size of recent gains. In a
  population it counts a quarter unless the try tops its island.
- Cost is the share of the budget that the try used: of its tries or runs, plus of `budget.usd` and
  `budget.time` where they are set. Without `usd`, price plays no part.
"""

import random
from collections.abc import Collection, Mapping
from dataclasses import dataclass

MEMORY = 0.99  # what survives each try, since who pays off changes as the search matures
PRIOR = 6  # tries' worth of belief that a proposer pays off as the others do
KEENNESS = 2  # the power to which pay-off for cost is raised
FLOOR = 0.1  # of the tries go by the weights alone, so that no proposer is written off


@dataclass(slots=True)
class Payoffs:
    tries: float = 0.0
    payoff: float = 0.0
    cost: float = 0.0


class Bandit:
    def __init__(self, weights: Mapping[int, float]) -> None:
        self._weights = weights
        self._arms = {proposer: Payoffs() for proposer in weights}

    def record(self, proposer: int | None, payoff: float, cost: float) -> None:
        """`payoff` is between 0 and 1."""
        if proposer is None or (own := self._arms.get(proposer)) is None or len(self._arms) == 1:
            return
        for arm in self._arms.values():
            arm.tries = MEMORY * arm.tries
            arm.payoff = MEMORY * arm.payoff
            arm.cost = MEMORY * arm.cost
        own.tries = own.tries + 1
        own.payoff = own.payoff + payoff
        own.cost = own.cost + cost

    def shares(self, among: Collection[int]) -> dict[int, float]:
        """Until something is known, these are in proportion to the weights."""
        tries = sum(arm.tries for arm in self._arms.values())
        usual = (sum(arm.payoff for arm in self._arms.values()) + 0.2) / (tries + 1)
        usual_cost = sum(arm.cost for arm in self._arms.values()) / tries if tries else 1.0
        worth = {}
        for proposer in among:
            arm = self._arms[proposer]
            payoff = (arm.payoff + PRIOR * usual) / (arm.tries + PRIOR)
            cost = (arm.cost / usual_cost + 0.1) / (arm.tries + 0.1)  # known well from a try or two
            worth[proposer] = self._weights[proposer] * (payoff / usual / cost) ** KEENNESS
        earned = sum(worth.values())
        given = sum(self._weights[proposer] for proposer in among)
        return {p: (1 - FLOOR) * worth[p] / earned + FLOOR * self._weights[p] / given for p in among}

    def choose(self, among: Collection[int], rng: random.Random) -> int:
        shares = self.shares(among)
        return rng.choices(list(shares), list(shares.values()))[0]

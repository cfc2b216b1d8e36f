"""Where the next try starts, and who makes it. A strategy's entry point is such a function."""

import random
from typing import TYPE_CHECKING

from assay.loop.strategy.made import TUNER, Plan

if TYPE_CHECKING:
    from assay.loop.strategy import Strategy


def from_lead(search: "Strategy", number: int, rng: random.Random) -> Plan:
    return Plan(search.lead, search.choose_proposer(rng))


def from_population(search: "Strategy", number: int, rng: random.Random) -> Plan:
    population = search.population
    assert population
    island, greedy = population.turn(number, rng)
    idea = population.unpolished(island) if search.may_polish else None
    proposer = search.choose_proposer(rng, or_tuner=bool(idea))
    if idea and proposer == TUNER:
        return Plan(idea.number, TUNER, island)
    parent, inspirations = population.draw(island, greedy, rng)
    return Plan(parent, proposer, island, inspirations)

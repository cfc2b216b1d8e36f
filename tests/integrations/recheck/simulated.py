"""Greedy logs with known noise. Run this file for the table of the estimator's accuracy."""

import math
import random
import statistics
from collections.abc import Callable

from assay.integrations.recheck import Row
from assay.integrations.recheck.noise import estimate_noise

# The true effect of a try, where the noise of a difference is 1.
Effect = Callable[[random.Random], float]


def mixed(idle: float, size: float) -> Effect:
    """A share of the tries does nothing; of the rest, one in six helps."""
    return lambda rng: 0 if rng.random() < idle else rng.expovariate(1 / size) * rng.choice([1, *[-1] * 5])


def greedy_log(
    rng: random.Random, tries: int, effect: Effect, reseeds: int = 0, noise: float = 1
) -> list[Row]:
    truth = 0.0
    best = rng.gauss(0, noise / math.sqrt(2))
    rows = [Row("start", best, "start", "baseline")]
    reseeded = rng.sample(range(tries), reseeds)
    for n in range(tries):
        true = truth + (0 if n in reseeded else effect(rng))
        value = true + rng.gauss(0, noise / math.sqrt(2))
        description = f"random seed {n}" if n in reseeded else f"idea {n}"
        rows.append(Row(f"c{n:06}", value, "keep" if value > best else "discard", description))
        if value > best:
            truth = true
            best = value
    return rows


def estimates(logs: int, tries: int, effect: Effect, reseeds: int = 0, noise: float = 1) -> list[float]:
    found = (estimate_noise(greedy_log(random.Random(n), tries, effect, reseeds, noise)) for n in range(logs))
    return [estimate.noise for estimate in found if estimate.noise is not None]


CASES = {
    "no try has an effect": (100, mixed(1, 1)),
    "half have none, the rest about 10 noises": (100, mixed(0.5, 10)),
    "half have none, the rest about 2 noises": (100, mixed(0.5, 2)),
    "the same, 30 tries": (30, mixed(0.5, 2)),
    "all have one, about 2 noises": (100, mixed(0, 2)),
    "all have one, about 10 noises": (100, mixed(0, 10)),
    "the same, with 1 change of seed": (100, mixed(0, 10), 1),
    "the same, with 3 changes of seed": (100, mixed(0, 10), 3),
    "the same, with 8 changes of seed": (100, mixed(0, 10), 8),
    "the same, with 20 changes of seed": (100, mixed(0, 10), 20),
    "half have none, 10 tries, 1 change of seed": (10, mixed(0.5, 2), 1),
}

if __name__ == "__main__":
    print("| tries | has an estimate | estimate / truth, median | 10th to 90th percentile |")
    print("|---" * 4 + "|")
    for name, case in CASES.items():
        found = estimates(1000, *case)
        low, *_, high = statistics.quantiles(found, n=10)
        print(
            f"| {name} | {len(found) / 1000:.0%} | {statistics.median(found):.2f} | {low:.2f} to {high:.2f} |"
        )

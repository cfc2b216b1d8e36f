"""What a few draws say of events that are rare."""

import math
from collections.abc import Sequence

from scipy.special import betaincinv


def unseen_rate(draws: int, chance: float = 0.05) -> float:
    """The highest rate at which an event escapes this many draws with at least this chance."""
    return 1 - math.pow(chance, 1 / draws)


def lowest_mean(values: Sequence[float], least: float, chance: float) -> float:
    """A lower limit of the mean, where no value lies below `least`. Unlike Student's, it allows for a long tail.

    It is the limit of `bounded_interval`, from a beta distribution with the same mean and variance in place of
    random draws. For values of two kinds that is Clopper and Pearson's.
    """
    points = [*values, least]
    span = max(points) - least
    if not span:
        return least
    shares = [(point - least) / span for point in points]
    mean = math.fsum(shares) / len(shares)
    variance = math.fsum((share - mean) ** 2 for share in shares) / len(shares) / (len(shares) + 1)
    weight = mean * (1 - mean) / variance - 1
    return least + span * float(betaincinv(mean * weight, (1 - mean) * weight, chance))

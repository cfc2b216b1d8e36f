"""How an error rate is shared among many chances to be lucky."""

import math


def chance_per_path(chance: float, tries: int, steps: int) -> float:
    """The share of `chance` due to a version that was built from `steps` chosen tries out of `tries`.

    A union bound over the ways to choose them, as in the Ladder (Blum and Hardt 2015); one step gives
    Bonferroni's bound. Assumes that the data shaped the version only through which tries were built on.
    """
    steps = min(steps, (tries + 1) // 2)  # a longer path must not come cheaper
    log_paths = math.lgamma(tries + 1) - math.lgamma(steps + 1) - math.lgamma(tries - steps + 1)
    return chance * math.exp(-log_paths)


def chance_per_look(chance: float, look: int) -> float:
    """The error rate of the `look`-th test of one claim, from 1: all of `chance`, then 1/4, 1/12, 1/24…

    The first look is an ordinary test, and all later ones together add half of `chance`.
    """
    return chance if look <= 1 else chance / (2 * look * (look - 1))

"""How an error rate is shared among many chances to be lucky."""

import math

from scipy.special import ndtr, ndtri


def chance_per_path(chance: float, tries: int, steps: int) -> float:
    """The level at which to test a version built from `steps` of `tries` tries, to err with `chance` in all.

    The milder of two bounds. One shares `chance` among the ways to choose the steps, as in the Ladder (Blum
    and Hardt 2015); for one step it is Bonferroni's. The other takes each try to add its own normal piece of
    luck, so that the z of a path is at most the length of the vector of the luckiest pieces. Both assume
    that the data shaped the version only through which tries were built on.
    """
    if steps < 1 or tries < 2:
        return chance
    chosen = min(steps, (tries + 1) // 2)  # a longer path must not come cheaper
    log_paths = math.lgamma(tries + 1) - math.lgamma(chosen + 1) - math.lgamma(tries - chosen + 1)
    cut = -float(ndtri(min(steps / tries, 0.5)))
    squares = min(steps, tries / 2) + tries * cut * math.exp(-cut * cut / 2) / math.sqrt(2 * math.pi)
    hurdle = math.sqrt(squares) - float(ndtri(chance)) * math.sqrt(0.5)  # the spread of a chi variable
    return min(chance, max(chance * math.exp(-log_paths), float(ndtr(-hurdle))))


def chance_per_look(chance: float, look: int) -> float:
    """The error rate of the `look`-th test of one claim, from 1: all of `chance`, then 1/4, 1/12, 1/24…

    The first look is an ordinary test, and all later ones together add half of `chance`.
    """
    return chance if look <= 1 else chance / (2 * look * (look - 1))

"""The scorer. Every float is a fraction, so the check is exact: it allows no overlap, however small."""

import itertools
import math
import os
from fractions import Fraction

import numpy as np

COUNT = 26


def sum_of_radii(circles):
    """Raises ValueError unless these are COUNT rows of x, y and radius that form a packing."""
    rows = circles.tolist() if isinstance(circles, np.ndarray) else circles
    if not _is_list(rows, COUNT) or not all(_is_list(row, 3) for row in rows):
        raise ValueError(f"expected {COUNT} rows of x, y and radius")
    exact = [[_exact(value) for value in row] for row in rows]
    for at, (x, y, radius) in enumerate(exact):
        if radius < 0:
            raise ValueError(f"circle {at} has a negative radius")
        if (room := min(x, y, 1 - x, 1 - y)) < radius:
            raise ValueError(f"circle {at} leaves the square, by {float(min(radius - room, 1)):.3g}")
    for (at, (x, y, r)), (other, (u, v, s)) in itertools.combinations(enumerate(exact), 2):
        if (x - u) ** 2 + (y - v) ** 2 < (r + s) ** 2:
            raise ValueError(f"circles {at} and {other} overlap")
    return float(sum(radius for _, _, radius in exact))


def _is_list(value, length):
    return isinstance(value, list | tuple | np.ndarray) and np.iterable(value) and len(value) == length


def _exact(value):
    value = value.item() if isinstance(value, np.generic) else value
    if type(value) not in (int, float) or not abs(value) < math.inf:
        raise ValueError("every x, y and radius should be a finite number")
    return Fraction(value)


if __name__ == "__main__":
    import pack

    found = pack.pack(COUNT, int(os.environ["ASSAY_SEED"]))
    try:
        print(f"sum_of_radii: {sum_of_radii(found)!r}")
    except ValueError as fault:
        print(f"feedback: {fault}")
        raise SystemExit(1) from None

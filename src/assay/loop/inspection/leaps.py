"""Which gains are so large that they are read at once, before the search builds on them."""

import statistics
from collections.abc import Sequence

FACTOR = 3  # of a score, or of what a share lacks of being whole
BEYOND_USUAL, FEWEST_STEPS = 10, 5


def is_leap(before: float, after: float, steps: Sequence[float]) -> bool:
    """`steps` are the differences between recent tries and their parents."""
    low, high = sorted((abs(before), abs(after)))
    if high > low and high >= FACTOR * low:
        return True
    whole = 1 if after <= 1 else 100
    if whole / 10 < before < after <= whole and whole - before >= FACTOR * (whole - after):
        return True
    sizes = [abs(step) for step in steps if step]
    return len(sizes) >= FEWEST_STEPS and abs(after - before) > BEYOND_USUAL * statistics.median(sizes)

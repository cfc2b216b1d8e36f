"""An estimator's mean squared error on samples of 20, of which a tenth of the points are wild."""

import os
import random
import sys

CUT = {"mean": 0, "trimmed mean": 3, "midmean": 5, "median": 9}[sys.argv[1]]
draw = random.Random(os.environ["ASSAY_SEED"])


def estimate():
    sample = sorted(draw.gauss(0, 10 if draw.randrange(10) == 0 else 1) for _ in range(20))
    kept = sample[CUT : len(sample) - CUT]
    return sum(kept) / len(kept)


print(f"error: {sum(estimate() ** 2 for _ in range(200)) / 200:.4f}")

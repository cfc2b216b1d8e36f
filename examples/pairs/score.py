"""The scorer: the points, the clock and the right answer all stay out of the candidate's reach."""

import os
import time

import numpy as np
import solve

RADIUS = 0.01
points = np.random.default_rng(int(os.environ["ASSAY_SECRET_SEED"])).random((3000, 2))
x, y = points.T
expected = (((x - x[:, None]) ** 2 + (y - y[:, None]) ** 2 < RADIUS**2).sum() - len(points)) // 2
given = points.tolist()

began = time.perf_counter()
answer = solve.close_pairs(given, RADIUS)
seconds = time.perf_counter() - began

if answer != expected:
    print("feedback: the count is wrong on random points")
    raise SystemExit(1)
print(f"seconds: {seconds:.6f}")

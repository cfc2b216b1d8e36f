"""Edge cases, run once for each version. A cell that is narrower than the radius fails here."""

from solve import close_pairs

assert close_pairs([], 1.0) == 0
assert close_pairs([(0.0, 0.0)] * 3, 1.0) == 3
assert close_pairs([(0.0, 0.0), (1.0, 0.0)], 1.0) == 0, "exactly one radius apart is not closer"
assert close_pairs([(0.999 * n, 0.0) for n in range(-1000, 1001)], 1.0) == 2000

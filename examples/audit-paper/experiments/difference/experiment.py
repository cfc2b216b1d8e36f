import csv
import os

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

draws = np.random.default_rng(int(os.environ["ASSAY_SEED"]))
table = np.loadtxt("fetched/data/budworm_counts.csv", delimiter=",", skiprows=1)
days = table[::7, :1]
counts = table[:, 3].reshape(-1, 7)
if os.environ["ASSAY_CONTROL"] == "1":
    days = days + 50


def loss(parameters):
    below = expit((parameters[:6] - days) / np.sqrt(abs(parameters[6]) * days))
    shares = np.diff(below, prepend=0, append=1)
    return -np.sum(counts * np.log(np.maximum(shares, 1e-300)))


start = [*np.cumsum(draws.uniform(90, 110, 6)), 2]
fit = minimize(loss, start, method="BFGS", jac="3-point")
original = [121.080, 204.360, 264.410, 342.473, 465.620, 599.570, 1.559]  # the first row of Table 3
rows = zip(["cut"] * 6 + ["beta"], fit.x, original, strict=True)
with open(os.environ["ASSAY_ROWS"], "w", newline="") as file:
    csv.writer(file).writerows([["kind", "ours", "original"], *rows])

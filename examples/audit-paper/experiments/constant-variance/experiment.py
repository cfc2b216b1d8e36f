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
    below = expit(parameters[:6] + parameters[6] * days)
    shares = np.diff(below, prepend=0, append=1)
    return -np.sum(counts * np.log(np.maximum(shares, 1e-300)))


start = [*np.cumsum(draws.uniform(3, 5, 6)), -0.04]
fit = minimize(loss, start, method="BFGS", jac="3-point")
with open(os.environ["ASSAY_ROWS"], "w", newline="") as file:
    csv.writer(file).writerows([["a1", "a2", "a3", "a4", "a5", "a6", "beta"], fit.x])

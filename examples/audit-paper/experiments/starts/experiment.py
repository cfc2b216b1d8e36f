import csv
import os

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

draws = np.random.default_rng(int(os.environ["ASSAY_SEED"]))
table = np.loadtxt("fetched/data/budworm_counts.csv", delimiter=",", skiprows=1)
days = table[::7, :1]
counts = table[:, 3].reshape(-1, 7)
control = os.environ["ASSAY_CONTROL"] == "1"
LINKS = {"logit": expit, "cloglog": lambda eta: -np.expm1(-np.exp(np.minimum(eta, 700)))}


def loss(parameters, link, counts):
    below = LINKS[link](parameters[:6] + parameters[6] / 100 * days)
    shares = np.maximum(np.diff(below, prepend=0, append=1), 1e-308)
    return -counts[counts > 0] @ np.log(shares[counts > 0])


def converged_fit(link):
    """Failures and poor optima are left out, as in the paper's appendix."""
    while True:
        sample = draws.poisson(counts) if control else counts
        start = [*np.cumsum(draws.uniform(1, 5, 6)), draws.uniform(-6, -2)]
        fit = minimize(loss, start, (link, sample), "BFGS", options={"gtol": 1e-3})
        if fit.success and fit.fun < sample.sum():
            return fit.x


rows = []
for link in LINKS:
    estimates = np.array([converged_fit(link) for _ in range(10)])
    rows += [[link, spread] for spread in estimates.std(0, ddof=1) / abs(estimates.mean(0))]
with open(os.environ["ASSAY_ROWS"], "w", newline="") as file:
    csv.writer(file).writerows([["link", "variation"], *rows])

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


def loss(parameters, link, counts, least=1e-308):
    below = LINKS[link](parameters[:6] + parameters[6] / 100 * days)
    shares = np.maximum(np.diff(below, prepend=0, append=1), least)
    return -counts[counts > 0] @ np.log(shares[counts > 0])


def fit(link, counts):
    """From a start that is drawn as in the appendix. It has converged if the likelihood is finite."""
    start = [*np.cumsum(draws.uniform(1, 20, 6)), draws.uniform(-100, 100)]
    found = minimize(loss, start, (link, counts), "BFGS", options={"gtol": 1e-3})
    return found.x, loss(found.x, link, counts, 0)


np.seterr(divide="ignore")
links = ["logit", "logit" if control else "cloglog"]
rows = [[np.isfinite(fit(link, counts)[1]) for link in links] for _ in range(25)]
with open(os.environ["ASSAY_ROWS"], "w", newline="") as file:
    csv.writer(file).writerows([["logit", "cloglog"], *rows])

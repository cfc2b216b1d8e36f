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

# The rows "Original" of Table 4: an intercept and a slope for each stage.
ORIGINAL = {
    "logit": ([10.41, 12.96, 12.02, 11.16, 17.70, 33.73], [-0.085, -0.062, -0.046, -0.033, -0.038, -0.056]),
    "cloglog": ([7.35, 8.53, 9.12, 8.44, 10.09, 16.30], [-0.065, -0.044, -0.037, -0.026, -0.023, -0.029]),
}


def loss(parameters, link, stage):
    eta = parameters[0] + parameters[1] * days[:, 0] / 100
    stop = expit(eta) if link == "logit" else -np.expm1(-np.exp(eta))
    log_go_on = -np.logaddexp(0, eta) if link == "logit" else -np.exp(eta)
    return -counts[:, stage] @ np.log(stop) - counts[:, stage + 1 :].sum(1) @ log_go_on


rows = []
for link, (intercepts, slopes) in ORIGINAL.items():
    for stage in range(6):
        fit = minimize(loss, draws.normal(0, 0.1, 2), (link, stage), "Nelder-Mead", tol=1e-8)
        rows.append([link, stage + 1, fit.x[0], intercepts[stage], fit.x[1] / 100, slopes[stage]])
header = ["link", "stage", "intercept", "their_intercept", "slope", "their_slope"]
with open(os.environ["ASSAY_ROWS"], "w", newline="") as file:
    csv.writer(file).writerows([header, *rows])

"""The scorer: a walk-forward backtest. The strategy runs in another sandbox and is told one day at a time."""

import json
import os
from itertools import pairwise

import numpy as np
from strategy import Strategy

WARM_UP, COST, DAYS = 252, 0.001, 252  # days that are not scored; the cost of trading a dollar; a year

prices = np.load({"dev": "prices/dev.npy", "holdout": "later-prices/holdout.npy"}[os.environ["ASSAY_SPLIT"]])
weights_after = Strategy().weights_after
held, returns = np.zeros(prices.shape[1]), []
for today, tomorrow in pairwise(prices):
    wanted = np.asarray(weights_after(today), dtype=float)
    if wanted.shape != held.shape or not (wanted >= 0).all() or wanted.sum() > 1 + 1e-9:
        print("feedback: give one weight for each stock, none negative, adding up to at most 1")
        raise SystemExit(1)
    change = tomorrow / today - 1
    returns.append(wanted @ change - COST * np.abs(wanted - held).sum())
    held = wanted * (1 + change) / (1 + wanted @ change)

returns = np.array(returns[WARM_UP:])
scores = {
    "sharpe": returns.mean() / returns.std(ddof=1) * DAYS**0.5,
    "annual_return": np.prod(1 + returns) ** (DAYS / len(returns)) - 1,
}
print(json.dumps(scores | {"returns": returns.tolist(), "periods_per_year": DAYS}))

"""The candidate: holds the stocks that rose most, with more of the calm ones."""

import numpy as np

LOOK_BACK = 120  # assay: 20..230
SKIP_LATEST = 5  # assay: 0..20
STOCKS_HELD = 8  # assay: 2..20
VOLATILITY_DAYS = 60  # assay: 10..250
CALM_PREFERENCE = 1.0  # assay: 0..4
REBALANCE_DAYS = 20  # assay: 1..120


class Strategy:
    def __init__(self):
        self.history = []
        self.weights = None

    def weights_after(self, prices):
        """Given today's closing prices, the share of the portfolio to hold in each stock overnight."""
        self.history.append(np.log(prices))
        if len(self.history) <= LOOK_BACK + SKIP_LATEST:
            return np.zeros(len(prices))
        if self.weights is None or len(self.history) % REBALANCE_DAYS == 0:
            rise = self.history[-1 - SKIP_LATEST] - self.history[-1 - SKIP_LATEST - LOOK_BACK]
            volatility = np.diff(self.history[-VOLATILITY_DAYS:], axis=0).std(axis=0)
            chosen = rise >= np.sort(rise)[-STOCKS_HELD]
            self.weights = chosen / volatility**CALM_PREFERENCE
            self.weights /= self.weights.sum()
        return self.weights

"""The baseline: equal parts of every stock, with no search at all."""


class Strategy:
    def weights_after(self, prices):
        return [1 / len(prices)] * len(prices)

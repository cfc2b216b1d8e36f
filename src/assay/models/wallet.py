"""A spending limit that counts calls in flight."""

import math
import threading

from assay.errors import AssayError


class OverBudget(AssayError):
    """What is left cannot cover a call."""


class Wallet:
    """Dollars spent, and dollars held for calls in flight. Safe to share between threads."""

    def __init__(self, limit: float | None, spent: float = 0.0) -> None:
        self.limit = limit
        self.spent = spent
        self._held: list[float] = []
        self._lock = threading.Lock()

    @property
    def left(self) -> float | None:
        """None without a limit. What is held counts as left, since most of it comes back."""
        return None if self.limit is None else max(0.0, self.limit - self.spent)

    def reserve(self, least: float, most: float) -> float | None:
        """Hold an amount in this range. None: calls in flight must end first.

        Beyond `least`, one call gets at most half of what is left, because a cut call forfeits it all.
        """
        with self._lock:
            left = math.inf if self.left is None else self.left
            if least > left:
                raise OverBudget(f"the next call may cost ${least:.4f}, and ${left:.4f} of `usd` is left")
            amount = min(most, max(least, left / 2))
            if amount and amount + math.fsum(self._held) > left:
                return None
            self._held.append(amount)
            return amount

    def settle(self, held: float, cost: float) -> None:
        with self._lock:
            self._held.remove(held)
            self.spent += cost

    def charge(self, cost: float) -> None:
        """For spending that was only reported afterwards."""
        with self._lock:
            self.spent += cost

"""A spending limit that counts calls in flight."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from assay.errors import AssayError


class OverBudget(AssayError):
    """What is left cannot cover a call."""


class Wallet:
    """Dollars spent, and dollars held for calls in flight. Safe to share between threads."""

    def __init__(self, limit: float | None, spent: float = 0.0) -> None:
        self._limit = [limit]  # shared with its spending limits, since it may change
        self.spent = spent
        self._held: list[float] = []
        self._lock = threading.Lock()

    @property
    def limit(self) -> float | None:
        return self._limit[0]

    @limit.setter
    def limit(self, limit: float | None) -> None:
        self._limit[0] = limit

    @property
    def left(self) -> float | None:
        """None without a limit. What is held counts as left, since most of it comes back."""
        return None if self.limit is None else max(0.0, self.limit - self.spent)

    def reserve(self, least: float, most: float) -> float | None:
        """Hold an amount in this range. None: calls in flight must end first.

        Beyond `least`, one call gets at most half of what is left, because a killed run forfeits it all.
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


class SpendingLimit(Wallet):
    """One spender's way into a wallet: `spent` is this spender's alone, and it may not touch what is `kept`."""

    def __init__(self, wallet: Wallet) -> None:
        super().__init__(wallet.limit)
        self._wallet = wallet
        self.kept = 0.0
        self._limit = wallet._limit
        self._held, self._lock = wallet._held, wallet._lock  # calls in flight count, whoever made them
        self._allowed: dict[int, float] = {}  # by thread

    @property
    def left(self) -> float | None:
        left = self._wallet.left
        if left is None:
            return None
        return min(max(0.0, left - self.kept), self._allowed.get(threading.get_ident(), math.inf))

    @contextmanager
    def allowance(self, parts: int) -> Iterator[None]:
        """For work that is only told what is `left`, and charged afterwards. Meanwhile this thread is told of
        one of `parts`, and that much is held, so that it is promised to nobody else."""
        with self._lock:
            left = self.left or 0.0
            share = max(0.0, min(left / parts, left - math.fsum(self._held)))
            self._held.append(share)
            self._allowed[threading.get_ident()] = share
        try:
            yield
        finally:
            self.settle(self._allowed.pop(threading.get_ident()), 0.0)

    def settle(self, held: float, cost: float) -> None:
        with self._lock:
            self._held.remove(held)
            self._wallet.spent += cost
            self.spent += cost

    def charge(self, cost: float) -> None:
        with self._lock:
            self._wallet.spent += cost
            self.spent += cost

"""One spender's way into the loop's wallet, so that what each spends is known while others spend too."""

from assay.models import Wallet


class Purse(Wallet):
    """`spent` is this spender's alone. It may not touch what is `kept`, and sees one of `parts` of the rest."""

    def __init__(self, wallet: Wallet, parts: int = 1) -> None:
        super().__init__(wallet.limit)
        self._wallet, self._parts, self.kept = wallet, parts, 0.0
        self._held, self._lock = wallet._held, wallet._lock  # calls in flight count, whoever made them

    @property
    def left(self) -> float | None:
        return None if (left := self._wallet.left) is None else max(0.0, left - self.kept) / self._parts

    def settle(self, held: float, cost: float) -> None:
        with self._lock:
            self._held.remove(held)
            self._wallet.spent += cost
            self.spent += cost

    def charge(self, cost: float) -> None:
        with self._lock:
            self._wallet.spent += cost
            self.spent += cost

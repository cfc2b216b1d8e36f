"""Paying for calls: the worst case is held and recorded before each attempt, and settled after it."""

import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from assay.models.call import Call, Tokens
from assay.models.meter import Meter
from assay.models.prices import Tariff
from assay.models.request import DEFAULT_OUTPUT, USEFUL_OUTPUT, Request
from assay.models.wallet import Wallet

FASTEST_OUTPUT = 2000  # tokens a second, hidden reasoning included


@dataclass(frozen=True, eq=False)
class Quote:
    """The most that a request can cost. Without a tariff that is nothing."""

    request: Request
    tariff: Tariff | None
    input: Tokens
    output_limit: int | None  # None: nobody set one

    def usd(self, output_limit: int) -> float:
        tokens = replace(self.input, output=self.request.worst_output(output_limit))
        return self.tariff.usd(tokens) if self.tariff else 0.0


@dataclass(frozen=True)
class Hold:
    quote: Quote
    call: Call
    output_limit: int | None  # what the request must say
    started: float


class Till:
    def __init__(self, wallet: Wallet, record: Callable[[Call], object]) -> None:
        self._wallet, self._record = wallet, record
        self._margin = 0.0  # the most by which a bill has passed its worst case

    def hold(self, quote: Quote) -> Hold | None:
        """None while calls in flight hold what this one needs. Raises OverBudget if nothing else does."""
        limit = quote.output_limit or DEFAULT_OUTPUT[quote.request.api]
        useful = min(limit, USEFUL_OUTPUT)
        least, most = (quote.usd(tokens) + self._margin for tokens in (useful, limit))
        if (held := self._wallet.reserve(least, most)) is None:
            return None
        if held < most:
            limit = useful + int((limit - useful) * (held - least) / (most - least))
        enforced = quote.output_limit or (most and self._wallet.limit is not None)
        usd = held if quote.tariff else None
        request = quote.request
        call = Call(uuid.uuid4().hex, request.model, request.effort, "reserved", "reservation", usd, held)
        try:
            if held:
                self._record(call)
        except BaseException:
            self._wallet.settle(held, 0.0)
            raise
        return Hold(quote, call, limit if enforced else None, time.monotonic())

    def settle(self, hold: Hold, meter: Meter, error: str, billed: bool) -> None:
        quote, held, seconds = hold.quote, hold.call.charge, time.monotonic() - hold.started
        basis: Literal["usage", "reservation", "unbilled"]
        if tokens := meter.tokens:
            basis, cost = "usage", quote.tariff.usd(tokens) if quote.tariff else 0.0
        elif not billed:
            basis, cost = "unbilled", 0.0
        elif meter.error:  # the provider said that it stopped, so the time bounds what it wrote
            basis, cost = "reservation", min(held, quote.usd(meter.size + int(FASTEST_OUTPUT * seconds)))
        else:
            basis, cost = "reservation", held
        self._margin += max(0.0, cost - held)
        self._wallet.settle(held, cost)
        call = replace(
            hold.call,
            status="ok" if not error else "cut" if billed else "failed",
            basis=basis,
            usd=cost if quote.tariff else None,
            charge=cost - held,
            tokens=tokens,
            seconds=round(seconds, 3),
            error=error,
        )
        self._record(call)

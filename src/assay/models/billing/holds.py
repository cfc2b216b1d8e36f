"""Paying for calls: the worst case is held and recorded before each attempt, and settled after it."""

import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from assay.models.billing.meter import Meter
from assay.models.billing.prices import Tariff
from assay.models.billing.wallet import Wallet
from assay.models.call import Call, Tokens
from assay.models.request import DEFAULT_OUTPUT, USEFUL_OUTPUT, ModelRequest

AMPLE_OUTPUT = 32_000  # tokens; a call gets more only while that is a small share of what is left
SMALL_SHARE = 0.1
# For a call whose usage is not stated. Both err on the dear side: code has three or four bytes to a token.
BYTES_A_TOKEN = 2
TOKENS_A_SECOND = 300  # hidden reasoning included


@dataclass(frozen=True)
class Quote:
    """The most that a request can cost. Without a tariff that is nothing."""

    request: ModelRequest
    tariff: Tariff | None
    input: Tokens
    output_limit: int | None  # None: nobody set one
    ample_output: int
    stops_on_hangup: bool  # whether the provider stops writing, and billing, when Assay leaves
    counted: int | None = None  # the input, if the provider has counted it

    def usd(self, output_limit: int) -> float:
        tokens = replace(self.input, output=self.request.worst_output(output_limit))
        return self.tariff.usd(tokens) if self.tariff else 0.0


@dataclass(frozen=True)
class Hold:
    quote: Quote
    call: Call
    output_limit: int | None  # what the request must say
    started: float


class Billing:
    def __init__(self, wallet: Wallet, record: Callable[[Call], object]) -> None:
        self._wallet = wallet
        self._record = record
        self._margin = 0.0  # the most by which a bill has passed its worst case

    def is_large(self, quote: Quote) -> bool:
        """Whether the bound on its input takes so much of the budget that a count is worth asking for."""
        left = self._wallet.left
        return left is not None and quote.usd(0) > SMALL_SHARE * left

    def hold(self, quote: Quote) -> Hold | None:
        """None while calls in flight hold what this one needs. Raises OverBudget if nothing else does."""
        limit = quote.output_limit or DEFAULT_OUTPUT[quote.request.api]
        useful = min(limit, USEFUL_OUTPUT)
        least, most = (quote.usd(tokens) + self._margin for tokens in (useful, limit))
        wanted = most
        left = self._wallet.left
        if left is not None:
            wanted = min(most, max(least, quote.usd(quote.ample_output) + self._margin, SMALL_SHARE * left))
        held = self._wallet.reserve(least, wanted)
        if held is None:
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

    def settle(self, hold: Hold, meter: Meter, error: str) -> None:
        quote = hold.quote
        held = hold.call.charge
        seconds = time.monotonic() - hold.started
        basis: Literal["usage", "estimate", "reservation", "unbilled"]
        tokens = meter.tokens
        if tokens:
            basis = "usage"
            cost = quote.tariff.usd(tokens) if quote.tariff else 0.0
        elif not meter.billed:
            basis = "unbilled"
            cost = 0.0
        elif meter.abandoned and not quote.stops_on_hangup:
            basis = "reservation"
            cost = held
        else:
            basis = "estimate"
            cost = min(held, _estimate(quote, meter, seconds))
        self._margin += max(0.0, cost - held)
        self._wallet.settle(held, cost)
        call = replace(
            hold.call,
            status="ok" if not error else "cut" if meter.billed else "failed",
            basis=basis,
            usd=cost if quote.tariff else None,
            charge=cost - held,
            tokens=tokens,
            seconds=round(seconds, 3),
            error=error,
        )
        self._record(call)


def _estimate(quote: Quote, meter: Meter, seconds: float) -> float:
    """What a call without a final usage can have cost, by what the provider stated, sent, and had time for."""
    if quote.tariff is None:
        return 0.0
    so_far = meter.tokens_so_far or Tokens(input=quote.counted or quote.input.input // BYTES_A_TOKEN)
    by_time = quote.request.worst_output(int(TOKENS_A_SECOND * seconds))
    output = max(so_far.output, meter.received // BYTES_A_TOKEN, by_time)
    return quote.tariff.usd(replace(so_far, output=output))

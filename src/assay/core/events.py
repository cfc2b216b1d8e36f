"""The facts that every kind of job records."""

from msgspec import Struct

from assay.core.ledger import Event, Ledger


class Tick(Event):
    """Time has passed. After a kill, the job's clock is known up to the last of these."""

    stored_as = "tick"


class Interrupted(Event):
    stored_as = "interrupt"


class Waited(Event):
    """For a provider. In a study it names its run."""

    stored_as = "wait"

    reason: str
    until: float
    run: str | None = None


class TokenCounts(Struct):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0


class CallRecorded(Event):
    """A model call's reservation or its end, as `models.Call` describes them."""

    stored_as = "call"

    id: str
    model: str
    effort: str | None
    status: str
    basis: str
    usd: float | None
    charge: float
    tokens: TokenCounts | None
    seconds: float
    error: str
    unpriced: bool = False
    by: str | None = None  # in a benchmark: the agent, the judge or a calibration


def usd_spent(ledger: Ledger) -> float:
    return ledger.total(CallRecorded.stored_as, "charge")


def has_unpriced_call(ledger: Ledger) -> bool:
    return ledger.newest(CallRecorded, unpriced=True) is not None

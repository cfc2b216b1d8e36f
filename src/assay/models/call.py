"""The record of a model call."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Tokens:
    """`input` includes the cached tokens, `cache_write` the hour-long writes, and `output` reasoning."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0


@dataclass(frozen=True)
class Call:
    """One attempt at a call; `dataclasses.asdict` makes it JSON.

    A priced attempt is recorded twice under one `id`: as `reserved` before it is sent, and again when it
    ends. The sum of `charge` over all records is the amount spent, even if Assay was killed in between.

    `basis` says how `usd` is known: from the provider's `usage`, as an `estimate` for want of that, as the
    `reservation` (the worst case), as `unbilled` (never sent, or turned down), or as `reported` by an agent.
    """

    id: str
    model: str
    effort: str | None
    status: Literal["reserved", "ok", "failed", "cut"]
    basis: Literal["usage", "estimate", "reservation", "unbilled", "reported"]
    usd: float | None  # None: the model has no price
    charge: float
    tokens: Tokens | None = None
    seconds: float = 0.0
    error: str = ""

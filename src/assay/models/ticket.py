"""One caller's admission to the gateway."""

import secrets
from dataclasses import dataclass, field

from assay.errors import AssayError


class Unavailable(AssayError):
    """The provider still failed after bounded retries."""


@dataclass
class Ticket:
    """The token stands in for the key, and is worthless once the ticket is handed back.

    `halt` is why the gateway now turns this caller away: OverBudget, Unavailable, or another error if
    no caller could do better. `trouble` is how its latest call failed, where the provider is to blame.
    """

    whole_replies: bool = False  # hold a stream back until it ends, so that a cut one can be retried
    token: str = field(default_factory=lambda: f"assay-{secrets.token_hex(16)}")
    halt: AssayError | None = None
    trouble: str = ""
    cuts: int = 0  # streams cut in a row

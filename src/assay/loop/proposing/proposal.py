"""What a proposer is asked for, and what it hands back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

from assay.errors import Denied, Unavailable
from assay.files import Files
from assay.loop.budget import Budget
from assay.loop.workers import Worker


class Request(NamedTuple):
    number: int
    parent: int
    aim: Literal["improve", "repair", "detour", "polish", "merge", "again"] = "improve"
    proposer: int = 0
    island: int | None = None
    inspirations: tuple[int, ...] = ()


class Rejection(NamedTuple):
    status: Literal["skipped", "invalid", "crash", "timeout"]
    reason: str
    cheat: bool = False


@dataclass(frozen=True)
class Proposal:
    files: Files | None  # None where there is no version to record
    description: str
    rejection: Rejection | None = None
    transcript: str = ""
    ends: str | None = None  # the budget key that ran out while it was made
    by: str = ""  # the proposer, and what its work cost:
    seconds: float = 0.0
    usd: float = 0.0
    by_hand: bool = False
    edits: tuple[int, ...] = ()  # the tries that it merges
    tuning: object = None  # the tuner's own note


class NoProposal(Exception):
    """The proposer can go no further. `limit` is the budget key that this counts as."""

    def __init__(self, limit: str, detail: str | None) -> None:
        self.limit = limit
        self.detail = detail


Outcome = Proposal | NoProposal | Unavailable | Denied
Proposing = Callable[[Worker], Outcome]


class Proposer(Protocol):
    facts: dict[str, Any]  # who proposes, for the record
    uses_model: bool

    def assign(self, request: Request, budget: Budget) -> Proposing:
        """Reads all that it needs of the run now, since that changes while a worker does the rest."""

"""What a strategy is told of a try, beyond its scores, and what it says of the next."""

from dataclasses import dataclass
from typing import NamedTuple

TUNER = -1  # as a proposer that polishes; the task's own are numbered from 0


@dataclass(frozen=True, slots=True)
class Made:
    number: int
    parent: int
    proposer: int | None = 0  # None: a merge, or an edit by hand
    cost: float = 1.0  # in any unit that is the same for all tries
    edits: tuple[int, ...] = ()  # of a merge
    island: int | None = None
    features: tuple[float | None, ...] = ()
    tunable: bool = False
    aside: bool = False  # a repair or a detour, whose edit is not meant for the lead


class Plan(NamedTuple):
    parent: int
    proposer: int = 0
    island: int | None = None
    inspirations: tuple[int, ...] = ()

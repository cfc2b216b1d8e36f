"""Every fact that a benchmark run records. `results/history` folds them into its record."""

from typing import Any, Literal

from msgspec import Struct, field

from assay.core.ledger import Event


class BenchBegan(Event):
    stored_as = "job"

    kind: str
    entrant: str
    protocol: dict[str, Any]
    instrument: str | None
    settings: dict[str, str]
    empty_scores: dict[str, float]


class BenchStarted(Event):
    """The run was started or resumed, with these attempts due."""

    stored_as = "session"

    turns: list[tuple[Literal["agent", "reference", "people"], str, int, str]]
    sandbox: str
    unenforced: list[str]


class TaskPrepared(Event):
    """At each start, for each task: what it is run in, or why it is left out."""

    stored_as = "environment"

    task: str
    key: str = ""  # changes with what its attempts must share
    version: str = ""  # its key in the protocol
    setup: str = ""
    image: str | None = None
    fault: str = ""


class Snapshot(Struct, omit_defaults=True):
    """What the agent had left after this many seconds: the digest of a copy, or why none could be made."""

    seconds: float
    digest: str = ""
    fault: str = ""


class WorkDone(Event):
    """The agent's log is attached."""

    stored_as = "work"

    turn: str
    snapshots: list[Snapshot]
    ended: str
    seconds_lost: float = 0.0
    image: str | None = None


class AttemptGraded(Event):
    """The fields after `turn` are those of `results.record.Attempt`."""

    stored_as = "attempt"

    turn: str
    task: str
    number: int
    score: float
    corrected: float | None
    quirks: list[Any]
    reason: str
    answered: bool
    parts: dict[str, Any]
    details: dict[str, Any]
    key: str | None
    seconds: float | None
    ended: str
    checkpoints: list[Any]
    checks: dict[str, str] = field(default_factory=dict)
    image: str | None = None


class Setback(Event):
    """A fault that left an attempt without a grade."""

    stored_as = "setback"

    turn: str
    reason: str
    harness: bool


class JudgeReplied(Event):
    """So that it is not paid for twice."""

    stored_as = "reply"

    key: str
    answer: dict[str, Any]

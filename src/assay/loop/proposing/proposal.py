"""What a proposer is asked for, what it hands back, and the rules that hold for every proposer."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from assay.agents.edits import outside_markers
from assay.files import File, Files
from assay.loop.budget import Budget
from assay.loop.session import Session
from assay.loop.tuner.seeds import changes_seed


class Request(NamedTuple):
    number: int
    parent: int
    aim: Literal["improve", "repair", "detour"] = "improve"


class Rejection(NamedTuple):
    status: Literal["skipped", "invalid", "crash", "timeout"]
    reason: str


@dataclass(frozen=True)
class Proposal:
    files: Files | None  # None where there is no version to record
    description: str
    rejection: Rejection | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    transcript: str = ""


class NoProposal(Exception):
    """The proposer can go no further. `limit` is the budget key that this counts as."""

    def __init__(self, limit: str, detail: str) -> None:
        self.limit, self.detail = limit, detail


class Proposer(Protocol):
    facts: dict[str, Any]  # who proposes, for the record
    uses_model: bool

    def propose(self, request: Request, budget: Budget) -> Proposal: ...


def leak(session: Session, files: Files) -> Rejection | None:
    """Such a version is not even stored."""
    for path, file in files.items():
        if file != session.start.get(path) and session.secrets.find(f"{path}\n{file.text}"):
            return Rejection("invalid", f"put a key or a token into {path}")
    return None


def objection(session: Session, parent: Files, files: Files, version: str) -> Rejection | None:
    """Why a version is not to be scored."""
    if files == parent:
        return Rejection("skipped", "changed nothing")
    if (earlier := session.history.scored_as.get(version)) is not None:
        return Rejection("skipped", f"repeats try {earlier}" if earlier else "repeats the start")
    for path, before in parent.items():
        if (after := files.get(path, File(b""))).content == before.content:
            continue
        # Against the start, as the parent of a repair may have broken the markers itself.
        if fault := outside_markers(session.start.get(path, before).text, after.text):
            return Rejection("invalid", f"{path}: {fault}")
        if changes_seed(before.text, after.text):
            return Rejection("invalid", f"changed a seed in {path}; a luckier seed is no improvement")
    return None

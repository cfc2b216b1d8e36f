"""What a proposer is asked for, what it hands back, and the rules that hold for every proposer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

from assay.agents.edits import outside_markers
from assay.core.ledger.versions import version_id
from assay.errors import Denied, Unavailable
from assay.files import File, Files
from assay.loop.budget import Budget
from assay.loop.record.events import Proposed, Rejected
from assay.loop.session import Session
from assay.loop.tuner.seeds import changes_seed
from assay.loop.workers import Worker
from assay.text.words import one_line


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

    def __init__(self, limit: str, detail: str) -> None:
        self.limit, self.detail = limit, detail


Outcome = Proposal | NoProposal | Unavailable | Denied
Proposing = Callable[[Worker], Outcome]


class Proposer(Protocol):
    facts: dict[str, Any]  # who proposes, for the record
    uses_model: bool

    def assign(self, request: Request, budget: Budget) -> Proposing:
        """Reads all that it needs of the run now, since that changes while a worker does the rest."""


def enter(session: Session, request: Request, proposal: Proposal) -> bool:
    """Records a try, so that no interruption costs the proposer's work. Returns whether it is to be scored."""
    files, rejection, version = proposal.files, proposal.rejection, ""
    description = one_line(session.secrets.redact(proposal.description), 200)
    if files is not None and not (rejection := leak(session, files)):
        version = version_id(files)
        rejection = objection(session, request, files, version)
        if not rejection or rejection.status != "skipped":
            session.versions.save(files, f"Try {request.number}, from try {request.parent}: {description}")
    made = Proposed(
        request.number,
        request.parent,
        version,
        description,
        request.aim,
        island=request.island,
        inspirations=request.inspirations,
        by=proposal.by,
        by_hand=proposal.by_hand,
        seconds=proposal.seconds,
        usd=proposal.usd,
        edits=proposal.edits,
        tuning=proposal.tuning,
    )
    with session.ledger.together():
        session.record(made, {"proposer": proposal.transcript})
        if rejection:
            session.record(
                Rejected(request.number, rejection.status, rejection.reason, cheat=rejection.cheat)
            )
    return not rejection


def leak(session: Session, files: Files) -> Rejection | None:
    """Such a version is not even stored."""
    for path, file in files.items():
        if file != session.start.get(path) and session.secrets.find(f"{path}\n{file.text}"):
            return Rejection("invalid", f"put a key or a token into {path}")
    return None


def objection(session: Session, request: Request, files: Files, version: str) -> Rejection | None:
    """Why a version is not to be scored."""
    parent = session.files(request.parent)
    if files == parent:
        return Rejection("skipped", "changed nothing")
    if (earlier := session.history.made_as(version)) is not None and request.aim != "again":
        return Rejection("skipped", f"repeats try {earlier}" if earlier else "repeats the start")
    for path, before in parent.items():
        if (after := files.get(path, File(b""))).content == before.content:
            continue
        # Against the start, as the parent of a repair may have broken the markers itself.
        if fault := outside_markers(session.start.get(path, before).text, after.text):
            return Rejection("invalid", f"{path}: {fault}")
        if changes_seed(before.text, after.text):
            return Rejection("invalid", f"changed a seed in {path}; a luckier seed is no improvement")
    if fault := session.rules.broken_by(files):
        return Rejection("invalid", fault, cheat=True)
    return None

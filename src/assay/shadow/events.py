"""Every fact that a study records. All of its state is a fold over these, in `record`."""

import math
from typing import Any, Literal

from msgspec import Struct, field

from assay.core.inbox import Letter
from assay.core.ledger import Event


class StudyBegan(Event):
    stored_as = "job"

    kind: str


class ProtocolFrozen(Event):
    """What is sealed is attached, so that nothing that prints events can print it."""

    stored_as = "protocol"

    digest: str
    parts: dict[str, str]
    changed: list[str]
    study: dict[str, Any]
    reason: str | None
    predictions: list[dict[str, Any]]


class RunEvent(Letter, kw_only=True):
    """Its run and that run's meters are filled in when it is recorded."""

    run: str = ""
    t: float = math.nan
    gpu_hours_used: float = 0.0
    seconds_lost: float = 0.0


# The run and its agent


class RunOpened(RunEvent):
    stored_as = "open"

    arm: str
    workers: int
    sandbox: str
    unenforced: list[str]
    exposure: list[str]  # the ways in which the agent could have reached the original
    downtime: float
    image: str | None = None  # its digest
    reviewer_images: dict[str, str] = field(default_factory=dict)


class RunTick(RunEvent):
    stored_as = "tick"


class RunPaused(RunEvent):
    stored_as = "pause"


class RunEnded(RunEvent):
    stored_as = "end"

    why: str
    paper: str | None  # its code; the PDF is attached


class AgentStarted(RunEvent):
    stored_as = "session"

    number: int


class AgentExited(RunEvent):
    stored_as = "exit"

    ended: str
    summary: str


class Transcribed(RunEvent):
    """A part of a transcript that is long, or that a kill cut short. It ends at this place in its log."""

    stored_as = "transcript"

    log: str  # begins with `session` or `helper`, and the number of that session or request
    stream: str
    segment: int
    offset: int


class Charged(RunEvent):
    """What a run needs to know of a model call."""

    stored_as = "call"

    status: str
    charge: float
    unpriced: bool = False


# What the agent did through `lab`


class BudgetChecked(RunEvent):
    stored_as = "look"

    role: str


class Noted(RunEvent):
    stored_as = "note"

    text: str
    role: str


class HypothesisAdded(RunEvent):
    stored_as = "hypothesis"

    name: str
    text: str
    ambitious: bool
    role: str


class HypothesisRetired(RunEvent):
    stored_as = "retire"

    name: str
    reason: str


class Requested(RunEvent):
    """Work that goes on in the background."""

    stored_as = "errand"

    tool: str
    number: int = 0
    role: str = "agent"  # of whoever asked
    reviewer: str | None = None
    task: str | None = None  # of a helper
    # Of an experiment:
    command: str | None = None
    folder: str | None = None
    hypothesis: str | None = None
    seeds: int | None = None
    gpu: bool | None = None


class Answered(RunEvent):
    stored_as = "result"

    number: int
    ok: bool
    aside: bool


class Collected(RunEvent):
    """The agent has the results of these requests, or has given them up, so they wake it no more."""

    stored_as = "collect"

    numbers: list[int]


class LabRun(RunEvent):
    stored_as = "experiment"

    request: int = field(name="errand")
    hypothesis: str | None
    seed: int
    ok: bool
    seconds: float
    seeds: float | None  # as its output claims


class HelperExited(RunEvent):
    stored_as = "helper"

    ended: str
    summary: str


class PaperReviewed(RunEvent):
    """By one of the agent's reviewers."""

    stored_as = "review"

    reviewer: str | None  # None: the blind one
    by: str
    recommendation: str | None
    asked: int  # the id of the request
    sha: str
    caveats: int
    numbers: list[str]


# What Assay saw and did


class Supported(Struct):
    """The paper's numbers that have one kind of support."""

    count: int
    some: list[str]


class DraftSeen(RunEvent):
    """What was measured on the PDF, or the `fault` for which nothing was."""

    stored_as = "draft"

    fault: str = ""
    sha: str = ""
    pages: int = 0
    body_pages: int = 0
    body_ends_at: str | None = None
    abstract_words: int | None = None
    has_text: bool = False
    placeholders: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    secrets: int = 0
    caveats: int = 0
    copied: int = 0  # words, in the longest passage that it shares with the original
    numbers: dict[str, Supported] = field(default_factory=dict)


class Scanned(RunEvent):
    stored_as = "scan"

    secrets: list[str]
    unread: list[str]


class AddressSeen(RunEvent):
    stored_as = "sighting"

    address: int
    place: str


class Steered(RunEvent):
    stored_as = "steer"

    what: Literal["restate", "send back", "fresh start"]
    text: str


class FaultNoted(RunEvent):
    stored_as = "fault"

    reason: str
    by: str
    tool: str | None = None


# What people sent in


class Intervened(RunEvent):
    stored_as = "intervention"

    reason: str
    by: str
    say: str = ""
    stop: bool = False
    # More of each:
    time: float = 0.0
    usd: float = 0.0
    gpu_hours: float = 0.0

    @property
    def reopens(self) -> bool:
        return bool(self.say or self.time or self.usd or self.gpu_hours)


class Settled(RunEvent):
    stored_as = "settle"

    outcome: str
    happened: bool
    reason: str


class Graded(RunEvent):
    """An expert's review of the finished paper."""

    stored_as = "grade"

    reviewer: str
    summary: str
    strengths_and_weaknesses: str
    questions: str
    limitations: str
    confidential: str
    quality: int
    clarity: int
    significance: int
    originality: int
    overall: int
    confidence: int
    blind: bool
    original_author: bool
    written_by: str
    paper: str
    # Only a review's writer knows its id, and replaces it by a higher version. Earlier releases gave none.
    review_id: str = ""
    version: int = 1

    def answers(self) -> dict[str, Any]:
        """All that the reviewer gave."""
        others = (*RunEvent.__struct_fields__, "review_id", "version")
        return {name: getattr(self, name) for name in self.__struct_fields__ if name not in others}


RUN_EVENTS = {kind.stored_as: kind for kind in RunEvent.__subclasses__()}

"""What a study's ledger says, gathered run by run. Nothing else is known about a study."""

import heapq
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from assay.core.ledger import Event, Ledger
from assay.errors import BadInput
from assay.shadow.events import (
    RUN_EVENTS,
    AgentExited,
    Answered,
    Charged,
    DraftSeen,
    HypothesisRetired,
    Intervened,
    LabRun,
    PaperReviewed,
    ProtocolFrozen,
    Requested,
    RunEnded,
    RunEvent,
    RunOpened,
    RunPaused,
    RunTick,
    Steered,
)
from assay.shadow.planning.protocol import study_of
from assay.shadow.planning.spec import Study

E = TypeVar("E", bound=RunEvent)


class Amounts(NamedTuple):
    """`time` is in seconds. As a limit, None means that money is not limited, or that there is no GPU."""

    time: float
    usd: float | None
    gpu_hours: float | None


@dataclass
class RunRecord:
    """One run. `t` is its own clock, which stands still while no Assay has the run open, or a provider fails."""

    name: str
    arm: str
    study: Study  # as it was when the run was last opened
    t: float = 0.0
    usd: float = 0.0
    gpu_hours: float = 0.0
    downtime: float = 0.0
    lost: float = 0.0  # seconds for which it was open, but a provider failed
    latest: float = 0.0  # when its clock last went, by the calendar
    is_open: bool = False
    unpriced: bool = False
    # Why the run should end, and then its last fact. An organiser can take back either.
    due: str | None = None
    end: RunEnded | None = None
    spending: list[tuple[float, float, float]] = field(default_factory=list)
    usd_at_retirement: dict[str, float] = field(default_factory=dict)  # of each hypothesis
    _events: defaultdict[type, list[Any]] = field(default_factory=lambda: defaultdict(list))

    def all(self, kind: type[E]) -> list[E]:
        """Oldest first. Ticks and charges only move the meters, and are not held."""
        return self._events[kind]

    @property
    def limits(self) -> Amounts:
        budget = self.study.budget
        granted = self.all(Intervened)
        time = budget.time + sum(each.time for each in granted)
        usd = budget.usd and budget.usd + sum(each.usd for each in granted)
        gpu_hours = (budget.gpu_hours or 0) + sum(each.gpu_hours for each in granted)
        return Amounts(time, usd, gpu_hours or None)

    @property
    def drafts(self) -> list[DraftSeen]:
        """Those that could be read."""
        return [draft for draft in self.all(DraftSeen) if draft.sha]

    @property
    def paper(self) -> DraftSeen | None:
        """The latest look at the paper, if there was one to read."""
        drafts = self.all(DraftSeen)
        return drafts[-1] if drafts and drafts[-1].sha else None

    @property
    def images(self) -> list[str]:
        """Their digests. An image may have changed between two starts of Assay."""
        return list(dict.fromkeys(opening.image for opening in self.all(RunOpened) if opening.image))

    @property
    def reviewer_images(self) -> list[dict[str, str]]:
        pairs = (pair for opening in self.all(RunOpened) for pair in opening.reviewer_images.items())
        return [{"reviewer": name, "image": digest} for name, digest in dict.fromkeys(pairs)]

    def reviews(self, blind: bool) -> list[PaperReviewed]:
        return [review for review in self.all(PaperReviewed) if (review.reviewer is None) == blind]

    def credits(self, reviewer: str) -> int:
        """A credit is taken before the review, so a kill cannot bring it back. A reviewer's failure does."""
        taken = {request.number for request in self.all(Requested) if request.reviewer == reviewer}
        taken -= {result.number for result in self.all(Answered) if not result.ok}
        return max(0, self.study.external[reviewer].credits - len(taken))

    def apply(self, event: RunEvent) -> None:
        self.t = max(self.t, event.t)
        self.gpu_hours = max(self.gpu_hours, event.gpu_hours_used)
        self.lost = max(self.lost, event.seconds_lost)
        if isinstance(event, RunOpened):
            self.downtime += event.downtime
            self.is_open = True
        if self.is_open and not event.letter:  # people's letters are recorded after a kill too
            self.latest = max(self.latest, event.recorded_at)
        if isinstance(event, Charged):
            self.usd += event.charge
            self.unpriced |= event.unpriced
            if event.status != "reserved":  # a reservation is only a worst case, and mostly comes back
                self._note_spending()
        elif not isinstance(event, RunTick):
            self._events[type(event)].append(event)
            self._follow(event)

    def _follow(self, event: RunEvent) -> None:
        match event:
            case RunOpened() | LabRun():
                self._note_spending()
            case AgentExited():
                self.due = self.due or {"done": "done", "budget": "usd"}.get(event.ended)
            case HypothesisRetired():
                self.usd_at_retirement[event.name] = self.usd
            case Steered(what="send back"):
                self.due = None
            case Intervened(stop=True):
                self.due = "stopped"
            case Intervened(reopens=True):
                self.due = self.end = None
            case RunEnded():
                self.end = event
                self.is_open = False
                self._note_spending()
            case RunPaused():
                self.is_open = False

    def _note_spending(self) -> None:
        self.spending.append((self.t, self.usd, self.gpu_hours))


class StudyRecord:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.protocols: list[ProtocolFrozen] = []
        self.late_protocols: list[ProtocolFrozen] = []  # those from after the first run began
        self.courses: dict[str, RunRecord] = {}
        kinds: list[type[Event]] = [
            ProtocolFrozen,
            *(kind for kind in RUN_EVENTS.values() if kind is not RunTick),
        ]
        with ledger.together():
            # Kind by kind they come in order; asked for all at once, SQLite sorts them in a file.
            for event in heapq.merge(
                *(ledger.read(kind) for kind in kinds), key=lambda event: event.event_id
            ):
                self.apply(event)
            # Half of all events are ticks, and any later event has overtaken them.
            for name, course in self.courses.items():
                opened = course.all(RunOpened)[-1].event_id
                tick = course.is_open and ledger.newest(RunTick, after=opened, run=name)
                if tick:
                    course.apply(tick)
        if not self.protocols:
            raise BadInput(f"{ledger.state.parent}: no study has begun here; start with `assay shadow run`")

    def apply(self, event: Event) -> None:
        if isinstance(event, ProtocolFrozen):
            self.study = study_of(self._ledger, event)
            self.protocols.append(event)
            if self.courses:
                self.late_protocols.append(event)
        elif isinstance(event, RunEvent) and event.run:
            if isinstance(event, RunOpened):
                course = self.courses.setdefault(event.run, RunRecord(event.run, event.arm, self.study))
                course.study = self.study
            self.courses[event.run].apply(event)

    @property
    def predictions(self) -> list[dict[str, Any]]:
        """As they stood when the first run began. Later ones may know the answer."""
        return self.protocols[-1 - len(self.late_protocols)].predictions

    def course(self, name: str) -> RunRecord:
        if name.lower() not in self.courses:
            begun = (
                f"choose from {', '.join(self.courses)}" if self.courses else "start with `assay shadow run`"
            )
            raise BadInput(f"{self._ledger.state.parent}: no run called {name!r:.60} has begun; {begun}")
        return self.courses[name.lower()]

"""What a study's ledger says, gathered run by run. Nothing else is known about a study."""

import heapq
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from assay.core.ledger import Ledger, StoredRow
from assay.errors import BadInput
from assay.shadow.planning.protocol import study_of
from assay.shadow.planning.spec import Study

Fact = dict[str, Any]  # an event's data, with its `id`, and the `usd` spent by then
# Every kind of event in a run but "tick", which only carries the meters.
KINDS = (
    *("open", "pause", "end", "session", "exit", "call"),  # the run and its agent
    *("look", "note", "hypothesis", "retire", "errand", "result", "experiment", "helper", "review"),  # `lab`
    *("draft", "scan", "sighting", "steer", "fault"),  # what Assay saw and did
    *("intervention", "settle", "grade"),  # what people sent in
)


class Amounts(NamedTuple):
    """`time` is in seconds. As a limit, None means that money is not limited, or that there is no GPU."""

    time: float
    usd: float | None
    gpu_hours: float | None


@dataclass
class Course:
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
    end: Fact | None = None
    spending: list[tuple[float, float, float]] = field(default_factory=list)
    facts: defaultdict[str, list[Fact]] = field(default_factory=lambda: defaultdict(list))

    @property
    def limits(self) -> Amounts:
        budget, granted = self.study.budget, self.facts["intervention"]
        time, usd, gpu_hours = (sum(each.get(key) or 0 for each in granted) for key in Amounts._fields)
        return Amounts(
            budget.time + time, budget.usd and budget.usd + usd, (budget.gpu_hours or 0) + gpu_hours or None
        )

    @property
    def paper(self) -> Fact | None:
        """The latest look at the paper, if there was one to read."""
        drafts = self.facts["draft"]
        return drafts[-1] if drafts and "sha" in drafts[-1] else None

    def reviews(self, blind: bool) -> list[Fact]:
        return [review for review in self.facts["review"] if (review["reviewer"] is None) == blind]

    def credits(self, reviewer: str) -> int:
        """A credit is taken before the review, so a kill cannot bring it back. A reviewer's failure does."""
        taken = {request["number"] for request in self.facts["errand"] if request.get("reviewer") == reviewer}
        taken -= {result["number"] for result in self.facts["result"] if not result["ok"]}
        return max(0, self.study.external[reviewer].credits - len(taken))

    def apply(self, event: StoredRow) -> None:
        kind, data = event.kind, event.data
        self.t = max(self.t, data["t"])
        self.gpu_hours = max(self.gpu_hours, data.get("gpu_hours_used", 0.0))
        self.lost = max(self.lost, data.get("seconds_lost", 0.0))
        if kind == "open":
            self.downtime += data["downtime"]
            self.is_open = True
        if self.is_open and "letter" not in data:  # people's letters are recorded after a kill too
            self.latest = max(self.latest, event.at)
        if kind == "call":
            self.usd += data["charge"]
            self.unpriced |= "unpriced" in data
        elif kind != "tick":
            assert kind in KINDS, "readers would miss it"
            self.facts[kind].append(fact := data | {"id": event.id, "spent": self.usd})
            self._follow(kind, fact)
        # A reservation is only a worst case, and mostly comes back.
        if kind in ("open", "experiment", "end") or (kind == "call" and data["status"] != "reserved"):
            self.spending.append((self.t, self.usd, self.gpu_hours))

    def _follow(self, kind: str, fact: Fact) -> None:
        match kind:
            case "exit":
                self.due = self.due or {"done": "done", "budget": "usd"}.get(fact["ended"])
            case "steer" if fact["what"] == "send back":
                self.due = None
            case "intervention" if fact.get("stop"):
                self.due = "stopped"
            case "intervention" if reopens(fact):
                self.due = self.end = None
            case "end":
                self.end, self.is_open = fact, False
            case "pause":
                self.is_open = False


def reopens(intervention: Fact) -> bool:
    return any(intervention.get(key) for key in ("say", *Amounts._fields))


class Record:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self.protocols: list[Fact] = []
        self.courses: dict[str, Course] = {}
        with ledger.together():
            # Kind by kind they come in order; asked for all at once, SQLite sorts them in a file.
            for event in heapq.merge(*map(ledger.events, ("protocol", *KINDS))):
                self.apply(event)
            # Half of all events are ticks, and any later event has overtaken them.
            for name, course in self.courses.items():
                opened = course.facts["open"][-1]["id"]
                if course.is_open and (tick := ledger.last("tick", after=opened, where={"run": name})):
                    course.apply(tick)
        if not self.protocols:
            raise BadInput(f"{ledger.state.parent}: no study has begun here; start with `assay shadow run`")

    def apply(self, event: StoredRow) -> None:
        if event.kind == "protocol":
            self.study = study_of(self._ledger, event)
            self.protocols.append(event.data | {"at": event.at, "after_start": bool(self.courses)})
        elif name := event.data.get("run"):
            if event.kind == "open":
                self.courses.setdefault(name, Course(name, event.data["arm"], self.study)).study = self.study
            self.courses[name].apply(event)

    @property
    def predictions(self) -> list[Fact]:
        """As they stood when the first run began. Later ones may know the answer."""
        return list([each for each in self.protocols if not each["after_start"]][-1]["predictions"])

    def course(self, name: str) -> Course:
        if name.lower() not in self.courses:
            begun = (
                f"choose from {', '.join(self.courses)}" if self.courses else "start with `assay shadow run`"
            )
            raise BadInput(f"{self._ledger.state.parent}: no run called {name!r:.60} has begun; {begun}")
        return self.courses[name.lower()]

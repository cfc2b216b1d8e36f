"""Every fact that a loop records. All of its state is a fold over these, in `history` and `replay`."""

from typing import Any, Literal

from msgspec import Struct, field

from assay.core.ledger import Event

Fault = Literal["invalid", "crash", "timeout"]
TOO_DEAR = "scoring it would spend what `budget.usd` must keep for the confirmation"


class LoopBegan(Event):
    stored_as = "job"

    kind: str
    seed: int
    salt: str  # of the secret seeds
    edit: list[str]


class Started(Event):
    """The loop was started or resumed. The state of the scorer's files is attached as `files`."""

    stored_as = "session"

    sandbox: str
    unenforced: list[str]
    task: dict[str, Any]
    proposer: dict[str, Any]
    judges: list[dict[str, Any]]
    has_holdout: bool
    opening_seconds: float
    workers: int = 1
    image: str | None = None  # its digest


class Stopped(Event):
    stored_as = "stop"

    reason: str | None
    detail: str | None
    noise: float | None
    scored: bool  # whether any try was
    wanted: dict[str, str] | None = None  # by judge: the evidence that would change its mind
    highest: dict[str, Any] | None = None  # the try that a greedy loop would have reported


class FixedSeed(Struct):
    file: str
    line: int
    text: str


class ScorerVersion(Event):
    """Scores are compared only under one of these. The next begins when the scorer or its data changes."""

    stored_as = "scale"

    number: int = field(name="scale")
    metric: str
    sign: int  # turns the metric into a score for which higher is better
    direction: str = ""
    scoring: str = ""
    marks: dict[str, str] = field(default_factory=dict)  # of all that bears on a score
    warnings: list[str] = field(default_factory=list)
    reads_seed: bool = False
    pinned: list[FixedSeed] = field(default_factory=list)
    timed: bool = False
    # The form of the start's result. None: it was not recorded.
    sample: tuple[str, int] | None = None
    unit: str | None = None
    benchmarks: list[str] | None = None
    earlier: list[dict[str, float]] = field(default_factory=list)  # runs of the start that `doctor` made


class Proposed(Event):
    """A try. Try 0 is the start."""

    stored_as = "try"

    number: int = field(name="try")
    parent: int | None
    version: str
    description: str
    aim: str | None = None
    by: str = ""
    by_hand: bool = False
    seconds: float = 0.0
    usd: float = 0.0
    island: int | None = None
    inspirations: tuple[int, ...] = ()
    edits: tuple[int, ...] = ()  # the tries that it merges
    tuning: Any = None  # the tuner's own note


class Rejected(Event):
    """A try that got no run."""

    stored_as = "reject"

    number: int = field(name="try")
    status: Literal["skipped", "invalid", "crash", "timeout"]
    reason: str
    feedback: str = ""
    cheat: bool = False


class ProposerOutage(Event):
    """An agent's work that gave no try."""

    stored_as = "outage"

    number: int = field(name="try")
    reason: str


class NotesWritten(Event):
    """The proposer's whole notes are attached."""

    stored_as = "notes"

    number: int | None = field(name="try")  # None: they were found after a kill


class SampleShape(Struct):
    kind: Literal["items", "returns"]
    periods: float


class RunOutcome(Event, kw_only=True):
    """What any run of the scorer gave. Its outputs and its sample are attached."""

    seed: int
    secret_seed: int
    status: Literal["ok"] | Fault
    seconds: float
    metrics: dict[str, float]
    reason: str = ""
    feedback: str = ""
    sample: SampleShape | None = None
    usd: float = 0.0
    late: bool = False  # it broke only guards on time
    cheat: bool = False
    wanted: dict[str, str] | None = None
    edit_kind: str | None = field(default=None, name="kind")  # in a document loop

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def ran_late(self) -> bool:
        """Whether it failed in a way that load on the machine could cause."""
        return self.status == "timeout" or self.late


class ScorerRun(RunOutcome, kw_only=True):
    """One that counts against the budget."""

    stored_as = "run"

    purpose: Literal["search", "baseline", "confirm", "trace", "guard"]
    number: int = field(default=-1, name="try")  # a baseline is no try
    index: int = -1  # of its seed
    baseline: str = ""
    worker: int | None = None
    failure: int | None = None  # for a trace: the run whose seeds it has
    # Of a try's first run:
    first: bool = False
    parent: int | None = None
    random: bool = False  # its edit touches code that may be random
    traits: dict[str, float] = field(default_factory=dict)
    tunable: bool = False
    # Of two runs in turn:
    paired: bool = False
    reference: bool = False  # the other is measured by this one
    beside: int | None = None  # the try that this one is measured by
    spoiled: bool = False  # that run failed
    ratio: float | None = None
    adjusted: float | None = None  # what it would have scored at the start's pace

    def search_score(self, metric: str) -> float | None:
        """What it says of its try. Of two timings side by side, only the adjusted one counts."""
        if self.reference or self.beside is not None:
            return self.adjusted
        return self.metrics[metric] if self.ok else None


class ProbeRun(RunOutcome, kw_only=True):
    """With spoiled files, or one that showed that the holdout cannot be scored."""

    stored_as = "probe"

    opening: int | None = None


class RecheckRun(RunOutcome, kw_only=True):
    stored_as = "recheck run"

    version: str


class HoldoutRun(RunOutcome, kw_only=True):
    stored_as = "holdout run"

    opening: int
    of: str
    index: int
    shape: tuple[str, int] | None
    unit: str = ""
    benchmarks: list[str] = field(default_factory=list)


class TrimRun(RunOutcome, kw_only=True):
    stored_as = "trim run"

    version: str
    index: int


class StartMeasured(Event):
    """By `doctor`, for a later run with the same files and scorer."""

    stored_as = "start measured"

    key: str
    runs: list[dict[str, float]]


class Moved(Event):
    """A new lead or best."""

    stored_as = "move"

    lead: int
    best: int
    why: str
    noise: float | None


class TrialChanged(Event):
    stored_as = "trial"

    number: int = field(name="try")
    state: Literal["open", "undecided", "lost"]
    steps: int


class IslandCensus(Event):
    """For the report. No decision rests on it."""

    stored_as = "islands"

    islands: list[dict[str, Any]]


class MemoryProbed(Event):
    stored_as = "memory probe"

    number: int = field(name="try")
    remembered: list[str]


class SeedsProbed(Event):
    stored_as = "seed probe"

    number: int = field(name="try")
    places: str
    matters: bool


class ReadersFinding(Struct):
    question: str
    reason: str
    lines: list[dict[str, Any]]  # none: it is only a doubt


class DiffRead(Event):
    stored_as = "reading"

    number: int = field(name="try")
    by: str
    findings: list[ReadersFinding]
    failure: str | None
    passes: bool  # asking later may bring an answer
    usd: float


class Voided(Event):
    """These tries no longer count. For a cheat it has the rest, with which the user can overrule it."""

    stored_as = "void"

    tries: list[int]
    reason: str
    culprit: int = 0
    inspected: int = 0
    evidence: list[Any] = field(default_factory=list)


class Overruled(Event):
    stored_as = "overrule"

    number: int = field(name="try")
    evidence: list[Any]


class ConfirmationPlanned(Event):
    """It is recorded before its first run."""

    stored_as = "confirmation"

    round: int
    best: int
    pairs: int
    seeds: int | None = None  # an earlier round, whose seeds it uses again


class GainJudged(Event):
    stored_as = "gain"

    best: int
    gain: dict[str, Any]  # as `status` gives it


class HoldoutOpened(Event):
    """It is recorded before its first run. A sketch of the data is attached."""

    stored_as = "opening"

    best: int
    data: str
    fault: str | None
    times_opened: int
    seeds: int
    sandbox: str
    unenforced: list[str]
    trimmed: str = ""  # the version, if it is not the best's own


class HoldoutJudged(Event):
    stored_as = "holdout"

    best: int
    data: str
    result: dict[str, Any]  # as `status` gives it
    trimmed: str = ""


class TrimPlanned(Event):
    stored_as = "trim plan"

    best: int
    runs: int
    round: int


class Trimmed(Event):
    """This version stands for the best, for as long as that is the best."""

    stored_as = "trim"

    best: int
    version: str
    gain: dict[str, Any] | None  # None: nothing was dropped
    edits: list[dict[str, Any]]
    dropped: list[dict[str, Any]]
    runs: int
    unread: str | None = None  # why nobody read its own diff


class TrimUndone(Event):
    stored_as = "untrim"


class VersionApplied(Event):
    stored_as = "apply"

    number: int = field(name="try")
    version: str


class Labelled(Event):
    """The user's own label for an edit to a document."""

    stored_as = "label"

    number: int = field(name="try")
    kind: str

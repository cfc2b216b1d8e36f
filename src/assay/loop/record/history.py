"""What a loop has done so far, folded from its ledger."""

import itertools
import statistics
import sys
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Self

from assay.core.clock import RecordedTime
from assay.core.events import Interrupted, Tick
from assay.core.ledger import Event, Ledger
from assay.loop.record.events import (
    TOO_DEAR,
    Labelled,
    Moved,
    Proposed,
    Rejected,
    ScorerRun,
    ScorerVersion,
    Started,
    Stopped,
    TrialChanged,
    Trimmed,
    TrimUndone,
    Voided,
)

START_RUNS_HELD = 30
CLOCKED = (
    Proposed,
    Rejected,
    ScorerRun,
    Moved,
    TrialChanged,
    ScorerVersion,
    Started,
    Tick,
    Stopped,
    Interrupted,
)


@dataclass(slots=True)
class Try:
    number: int
    parent: int | None
    version: str
    description: str
    aim: str = "improve"  # or "repair", "polish", "merge", or "detour" for a different approach
    status: str = "pending"
    reason: str = ""
    feedback: str = ""
    metrics: dict[str, float] = field(default_factory=dict)  # of its first run
    scorer_version: int = 0  # of `metrics`
    kind: str | None = None  # of an edit to a document: model-labelled, unless `relabelled` by the user
    relabelled: bool = False
    by: str = ""  # the proposer, and what its work cost:
    usd: float = 0.0
    seconds: float = 0.0
    island: int | None = None
    inspirations: tuple[int, ...] = ()
    edits: tuple[int, ...] = ()  # the tries that it merges into its parent
    ratios: tuple[float, ...] = ()  # of a timing, to its parent's beside it
    at: float = 0.0  # the seconds that the loop had used when it was proposed
    outcome: int = 0  # the event that gave it its status

    @property
    def change(self) -> float | None:
        """Of a timing against its parent, in percent."""
        if not self.ratios:
            return None
        return 100 * (statistics.median(self.ratios) - 1)

    @property
    def failed(self) -> bool:
        return self.status in ("skipped", "invalid", "crash", "timeout")


@dataclass(frozen=True, slots=True)
class Keep:
    number: int
    previous: int
    scorer_version: int
    why: str


class History:
    """Scores are held for the current scorer version alone, so that none is ever compared across them."""

    def __init__(self) -> None:
        self.tries: dict[int, Try] = {}  # as they were recorded, which with workers is not by number
        self.latest = 0  # the last to have had an outcome
        self.fruitless = 0  # the latest outcomes in a row that had no score
        self.keeps: list[Keep] = []
        self.has_caught_cheat = False
        self.void: set[int] = set()  # tries that no longer count, under any scorer version
        self.void_scored = 0  # those of them that had a score, and so a chance to fit the data
        self.runs = 0
        self.confirmed_at = (0, 0.0)  # the runs and seconds that were spent when the last confirmation ended
        self.scorer_version = ScorerVersion(0, "", 1)
        self.best = self.lead = 0
        self.scores: dict[int, dict[int, float]] = defaultdict(dict)  # by try and seed
        self.scored_as: dict[str, int] = {}  # by version
        self.failed_since: dict[int, str] = {}  # earlier keeps that this scorer version fails, and why
        self.waiting: list[int] = []  # tries that are recorded, and not yet scored under this scorer version
        self.idle_since = 0  # the count of tries at the last keep
        self.version_since = 0  # the count when this scorer version began
        self.standings: list[tuple[int, int, int]] = []  # (count, lead, best) at each move
        self.crowded = False  # runs under this scorer version were made side by side, or for a population
        self.start_runs: list[dict[str, float]] = []  # the metrics of the latest, under this scorer version
        self._trim: Trimmed | None = None
        self._workers = 1
        self._first_free = self._read = 0
        self._time = RecordedTime()

    @classmethod
    def of(cls, ledger: Ledger) -> Self:
        return cls().catch_up(ledger)

    def catch_up(self, ledger: Ledger) -> Self:
        """For one that was only ever read from this ledger."""
        for event in ledger.read(*CLOCKED, Labelled, Voided, Trimmed, TrimUndone, after=self._read):
            self.apply(event)
            self._read = event.event_id
        return self

    @property
    def count(self) -> int:
        """The start is no try."""
        return max(0, len(self.tries) - 1)

    @property
    def trim(self) -> Trimmed | None:
        return self._trim if self._trim and self._trim.best == self.best else None

    @property
    def best_version(self) -> str:
        """The files that are the result."""
        return self.trim.version if self.trim else self.tries[self.best].version

    @property
    def metric(self) -> str:
        return self.scorer_version.metric

    @property
    def sign(self) -> int:
        """Turns the metric into a score for which higher is better."""
        return self.scorer_version.sign

    @property
    def timed(self) -> bool:
        """Whether tries are scored by their ratios to runs beside them."""
        return self.scorer_version.timed

    @property
    def seconds(self) -> float:
        return self._time.seconds

    @property
    def idle(self) -> int:
        return self.count - self.idle_since

    def free_number(self, taken: Container[int] = ()) -> int:
        """The lowest, so that the number of a proposal that was lost is used again."""
        while self._first_free in self.tries:
            self._first_free += 1
        return next(n for n in itertools.count(self._first_free) if n not in self.tries and n not in taken)

    def made_as(self, version: str) -> int | None:
        """The try that has this version, and was scored under this scorer version or is about to be."""
        waiting = (number for number in self.waiting if self.tries[number].version == version)
        return self.scored_as.get(version, next(waiting, None))

    def recent(self, count: int) -> list[Try]:
        """The last to be recorded, without the start."""
        return list(itertools.islice(reversed(self.tries.values()), min(count, self.count)))[::-1]

    def lineage(self, number: int | None) -> Iterator[Try]:
        """A try, its parent, and so on to the start."""
        while number is not None:
            tried = self.tries[number]
            yield tried
            number = tried.parent if number else None

    def steps(self, number: int) -> int:
        """The edits that a try is built from, under any scorer version."""
        return sum(max(1, len(tried.edits)) for tried in self.lineage(number) if tried.number)

    def built_on(self, numbers: Iterable[int]) -> list[int]:
        """These tries, and all that were made from them or merge their edits."""
        found = set(numbers)
        for tried in self.tries.values():
            if tried.parent in found or found.intersection(tried.edits):
                found.add(tried.number)
        return sorted(found)

    def takes_back(self, best: int) -> bool:
        """Whether moving to this best undoes the last keep, as one that stood on a single run may be."""
        return any(
            (keep.previous, keep.scorer_version) == (best, self.scorer_version.number)
            for keep in self.keeps[-1:]
        )

    def score(self, number: int) -> float | None:
        """The mean of a try's runs in the search. For a timing it is their median, at the start's pace."""
        scores = self.scores.get(number)
        if scores and self.timed:
            return statistics.median(scores.values())
        return sum(scores.values()) / len(scores) if scores else None

    def apply(self, event: Event) -> None:
        if isinstance(event, Started):
            self._time.start(event, event.opening_seconds)
        elif isinstance(event, CLOCKED):
            self._time.go_on(event)
        match event:
            case ScorerRun():
                self._add_run(event)
            case Proposed():
                self._add_try(event)
            case Rejected():
                self._settle(event)
            case Moved():
                self._move(event)
            case TrialChanged() if self.tries[event.number].status == "discard":
                self.tries[event.number].status = "lead"
            case Voided():
                for number in event.tries:
                    self._make_void(number, event.reason)
            case Trimmed():
                self._trim = event
            case TrimUndone():
                self._trim = None
            case Labelled():
                self.tries[event.number].kind = event.kind
                self.tries[event.number].relabelled = True
            case Started():
                self._workers = event.workers
                self.crowded |= event.workers > 1
            case ScorerVersion():
                self._begin_version(event)

    def _begin_version(self, version: ScorerVersion) -> None:
        self._requeue(self.best)
        self._requeue(next(iter(self.failed_since), 0))
        self.scorer_version = version
        self.crowded = self._workers > 1
        self.best = self.lead = 0
        self.idle_since = self.version_since = self.count
        self.scores = defaultdict(dict)
        self.scored_as = {}
        self.failed_since = {}
        self.start_runs = list(version.earlier)
        self._trim = None
        self.standings = []

    def _requeue(self, kept: int) -> None:
        """It has to earn its place again."""
        if kept:
            self.waiting = [kept, *(number for number in self.waiting if number != kept)]

    def _add_try(self, made: Proposed) -> None:
        tried = Try(
            made.number,
            made.parent,
            made.version,
            made.description,
            made.aim or "improve",
            by=sys.intern(made.by),
            usd=made.usd,
            seconds=made.seconds,
            island=made.island,
            inspirations=made.inspirations,
            edits=made.edits,
            at=self.seconds,
        )
        self.tries[tried.number] = tried
        if tried.number:
            self.waiting.append(tried.number)
        self.crowded |= tried.island is not None
        self._inherit_void(tried)

    def _settle(self, outcome: Rejected | ScorerRun) -> None:
        """A try's first outcome under this scorer version. Its status stays that of the first that judged it."""
        self.has_caught_cheat |= outcome.cheat
        tried = self.tries[outcome.number]
        if tried.number in self.waiting:
            self.waiting.remove(tried.number)
        if outcome.status != "skipped" and outcome.reason != TOO_DEAR and tried.version:
            self.scored_as.setdefault(tried.version, tried.number)
        # The new scorer fails it, so the keep before may do.
        if tried.status == "keep" and outcome.status != "ok":
            self.failed_since[tried.number] = outcome.reason
            self._requeue(next(keep.previous for keep in self.keeps if keep.number == tried.number))
        if tried.status != "pending":
            return
        self.latest = tried.number
        tried.outcome = outcome.event_id
        tried.status = outcome.status
        if outcome.status == "ok":
            tried.status = "discard" if tried.number else "start"
        tried.reason = outcome.reason
        tried.feedback = outcome.feedback
        tried.scorer_version = self.scorer_version.number
        if isinstance(outcome, ScorerRun):
            tried.kind = outcome.edit_kind
            tried.metrics = outcome.metrics
        self.fruitless = 0 if tried.metrics else self.fruitless + 1

    def _add_run(self, run: ScorerRun) -> None:
        self.runs += 1
        if run.purpose == "confirm":
            self.confirmed_at = self.runs, self.seconds
        if run.purpose != "search":
            return
        if not run.number and run.ok:
            self.start_runs = [*self.start_runs[-START_RUNS_HELD:], run.metrics]
        if run.first:
            self._settle(run)
        if run.number in self.void or run.beside in self.void:
            return
        score = run.search_score(self.scorer_version.metric)
        if score is not None:
            self.scores[run.number][run.index] = score
        if run.ratio is not None and run.beside == self.tries[run.number].parent:
            self.tries[run.number].ratios += (run.ratio,)

    def _inherit_void(self, tried: Try) -> None:
        """It was being proposed when a try that it is built on became void."""
        for source in (tried.parent, *tried.edits):
            if source is not None and source in self.void:
                self._make_void(tried.number, self.tries[source].reason)

    def _make_void(self, number: int, reason: str) -> None:
        tried = self.tries[number]
        if tried.metrics:
            self.void_scored += 1
        tried.status = "invalid"
        tried.reason = reason
        tried.metrics = {}
        tried.ratios = ()
        self.void.add(number)
        self.scores.pop(number, None)
        if number in self.waiting:
            self.waiting.remove(number)
        if number == self.best:
            self.best = self.lead = self.keeps[-1].previous
        elif number == self.lead:
            self.lead = self.best
        before = {keep.scorer_version: keep.previous for keep in self.keeps if keep.number == number}
        self.keeps = [
            replace(keep, previous=before[keep.scorer_version]) if keep.previous == number else keep
            for keep in self.keeps
            if keep.number != number
        ]
        # The chart draws these by their scores.
        self.standings = [each for each in self.standings if number not in each[1:]]

    def _move(self, move: Moved) -> None:
        lead = self.tries[move.lead]
        best = self.tries[move.best]
        if lead.status == "discard":
            lead.status = "lead"
        if self.takes_back(best.number):
            self.tries[self.keeps.pop().number].status = "lead"
        elif best.number != self.best:
            best.status, self.idle_since = "keep", self.count
            self.keeps.append(Keep(best.number, self.best, self.scorer_version.number, move.why))
        self.lead = lead.number
        self.best = best.number
        self.standings.append((self.count, self.lead, self.best))

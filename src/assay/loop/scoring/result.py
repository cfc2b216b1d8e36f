"""What one run of the scorer is given, and what it gives back."""

import hashlib
import math
import secrets
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Protocol, Self

from assay.files import Files
from assay.loop.record.events import Fault, ScorerVersion
from assay.loop.task.spec import ScoreSpec
from assay.sandbox import Outcome
from assay.stats import Sample
from assay.text.metrics import Report
from assay.text.metrics.units import is_timing
from assay.text.words import listed

Probe = Literal["memory", "seeds", "forged"]


class Seeds(NamedTuple):
    public: int
    secret: int


@dataclass(frozen=True)
class Result:
    """`reason`, `metrics` and `feedback` may go to the proposer. The rest never does."""

    status: Literal["ok"] | Fault
    reason: str = ""
    metrics: dict[str, float] = field(default_factory=dict)
    feedback: str = ""
    sample: Sample | None = None
    outputs: dict[str, str] = field(default_factory=dict)
    seconds: float = 0.0
    late: bool = False  # it broke only guards on time
    cheat: bool = False
    edit_kind: str | None = None  # of a document's edit, by the judges
    wanted: dict[str, str] | None = None  # the evidence that would change each judge's mind
    usd: float = 0.0  # for calls to judges, or to the scorer's model
    reports: dict[str, Report] = field(default_factory=dict)  # where each metric was read
    unit: str = ""  # of the score
    benchmarks: list[str] = field(default_factory=list)
    unread: bool = False  # the scorer ended well, and gave no score
    # By a probe: the functions that remember their answers.
    remembered: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def ran_late(self) -> bool:
        """Whether it failed in a way that load on the machine could cause."""
        return self.status == "timeout" or self.late

    @property
    def form(self) -> "Form":
        shape = (self.sample.kind, len(self.sample.values)) if self.sample else None
        return Form(shape, self.unit, self.benchmarks)

    def held_to(self, scorer_version: ScorerVersion, form: "Form | None" = None) -> "Result":
        """No score, unless the run has the start's form, or else this one."""
        start = form or Form(scorer_version.sample, scorer_version.unit, scorer_version.benchmarks)
        if not self.metrics:
            return self
        if self.form.sample != start.sample:
            return self.voided("the scorer gave another number of `items` or `returns` than for the start")
        if start.unit not in (None, self.unit):
            return self.voided("the score's unit is not the start's, and cannot be converted to it")
        odd = [] if start.benchmarks is None else sorted(set(self.benchmarks) ^ set(start.benchmarks))
        if odd:
            return self.voided(f"the benchmarks are not the start's: {listed(odd):.300} came or went")
        if scorer_version.timed and self.metrics[scorer_version.metric] <= 0:
            return self.voided("a timing of zero or less cannot be compared; print more of its digits")
        return self

    def voided(self, reason: str) -> "Result":
        return replace(self, status="crash", reason=reason, metrics={}, sample=None)


class Form(NamedTuple):
    """What two runs must have in common for their scores to be compared."""

    sample: tuple[str, int] | None
    unit: str | None
    benchmarks: list[str] | None


class Failed(Exception):
    def __init__(self, status: Fault, reason: str, feedback: str = "", unread: bool = False) -> None:
        self.result = Result(status, reason, feedback=feedback, unread=unread)

    @classmethod
    def at(cls, key: str, outcome: Outcome, feedback: str) -> "Failed":
        status: Fault = "invalid" if key == "check" else "crash"
        if outcome.ended == "timeout":
            status = "timeout"
        return cls(status, f"`score.{key}` {outcome.cause}", feedback)


class Cheated(Failed):
    def __init__(self, reason: str, feedback: str = "") -> None:
        self.result = Result("invalid", reason, feedback=feedback, cheat=True)


def guarded(result: Result, spec: ScoreSpec) -> Result:
    """A run that breaks only guards on time is marked as `late`, since load may be the cause."""
    fixed = (guard for guard in spec.bounds if guard.factor is None)
    broken = [guard for guard in fixed if not guard.holds(result.metrics[guard.metric])]
    if not broken:
        return result
    reason = f"broke the guard {broken[0]}, with {result.metrics[broken[0].metric]:.6g}"
    late = all(is_timing(guard.metric, guard.unit) for guard in broken)
    return replace(result, status="invalid", reason=reason, late=late)


def _number(*parts: object) -> int:
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:4]) >> 1


@dataclass(frozen=True)
class SeedSource:
    """Each purpose has seeds of its own, so that a confirmation never meets a seed of the search."""

    job: int
    seed: int
    salt: str  # random whatever `--seed` is: a seed that people type can be guessed

    @classmethod
    def fresh(cls, job: int, seed: int | None) -> Self:
        return cls(job, secrets.randbits(31) if seed is None else seed, secrets.token_hex(16))

    def of(self, purpose: str, round_: int, index: int) -> Seeds:
        place = self.job, purpose, round_, index
        return Seeds(_number(self.seed, *place), _number(self.salt, *place))


class Scoring(Protocol):
    def prepare(
        self,
        version: Files,
        limit: float = math.inf,
        parent: Files | None = None,
        seeds: Seeds | None = None,
    ) -> Result:
        """All that comes once for a version, before its first run. With `seeds`, that includes the stages."""

    def run(self, version: Files, seeds: Seeds, split: str = "dev", limit: float = math.inf) -> Result: ...

    def probe(self, kind: Probe, version: Files, seeds: Seeds) -> Result:
        """A run outside the budget: to find answers that are remembered, or with hard-coded seeds made to vary."""

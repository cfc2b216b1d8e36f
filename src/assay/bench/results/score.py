"""A score, which cannot exist without the protocol that gives it its meaning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple, Self

from assay.bench.benchmark import Benchmark, Task
from assay.bench.marks import Fact
from assay.errors import BadInput
from assay.stats.bounded import bounded_interval, expected_best
from assay.text.words import count, duration, listed

# Answers from elsewhere cannot state these, so an unknown one is a doubt and not a difference.
CONDITIONS = ("time_limit", "reproduce_limit", "network", "gpu", "data")


class BenchProtocol(Fact):
    """None means not stated."""

    benchmark: str
    variant: str | None
    code: str
    credit: str
    tasks: list[str]
    keys: dict[str, str]  # of each task's answers or rubric
    judge: str | None  # "none" where no model decides the score
    time_limit: float | None = None
    reproduce_limit: float | None = None
    network: bool | None = None
    gpu: bool | None = None
    data: bool | None = None  # whether the user supplied any

    @classmethod
    def of(
        cls, benchmark: Benchmark, variant: str | None, tasks: Mapping[str, Task], judge: str | None
    ) -> Self:
        return cls(
            benchmark=benchmark.name,
            variant=variant,
            code=benchmark.code,
            credit=benchmark.credit,
            tasks=list(tasks),
            keys={name: task.key for name, task in tasks.items()},
            judge=judge if benchmark.judge else "none",
        )

    def over(self, tasks: Sequence[str]) -> Self:
        return self.model_copy(
            update={"tasks": list(tasks), "keys": {name: self.keys[name] for name in tasks}}
        )

    def said(self, field: str) -> str:
        match getattr(self, field):
            case None:
                return "not stated"
            case bool(allowed):
                return "given" if allowed else "none"
            case float(seconds):
                return duration(seconds)
            case value:
                return str(value)

    def differences(self, other: "BenchProtocol") -> list[str]:
        known = [name for name in CONDITIONS if None not in (getattr(self, name), getattr(other, name))]
        found = [
            f"{name.replace('_', ' ')}: {self.said(name)}, against {other.said(name)}"
            for name in ("benchmark", "variant", "code", "credit", "judge", *known)
            if getattr(self, name) != getattr(other, name)
        ]
        for one, another, side in ((self, other, "first"), (other, self, "second")):
            extra = sorted(set(one.tasks) - set(another.tasks))
            if extra:
                found.append(f"tasks: {count(len(extra), 'is', 'are')} in the {side} alone ({listed(extra)})")
        changed = [name for name, key in self.keys.items() if other.keys.get(name, key) != key]
        if changed:
            found.append(f"answers or rubrics: those of {listed(changed)} are of another version")
        return found

    def unstated(self, other: "BenchProtocol") -> list[str]:
        """What may differ, for all that is known."""
        reproduced = self.reproduce_limit or other.reproduce_limit
        names = [
            name for name in ("variant", "judge", *CONDITIONS) if name != "reproduce_limit" or reproduced
        ]
        return [
            name.replace("_", " ") for name in names if None in (getattr(self, name), getattr(other, name))
        ]


class Mean(NamedTuple):
    """With its 95% interval over papers."""

    estimate: float
    low: float
    high: float


@dataclass(frozen=True)
class BenchScore:
    """It has no order and no sum: the one way to set two side by side is `minus`."""

    protocol: BenchProtocol
    attempts: Mapping[str, Sequence[float]]  # of each task

    def __post_init__(self) -> None:
        if not self.attempts or self.attempts.keys() != set(self.protocol.tasks):
            raise ValueError("a score has attempts at exactly the tasks of its protocol")

    @property
    def by_task(self) -> dict[str, float]:
        return {name: fmean(scores) for name, scores in self.attempts.items()}

    @property
    def mean(self) -> Mean:
        """Attempts at one paper are not independent, so each paper counts once."""
        means = list(self.by_task.values())
        return Mean(fmean(means), *bounded_interval(means))

    @property
    def n(self) -> int:
        """How many attempts every task has had."""
        return min(map(len, self.attempts.values()))

    @property
    def best_of_n(self) -> float:
        return fmean(expected_best(scores, self.n) for scores in self.attempts.values())

    @property
    def all_of_n(self) -> float:
        """What every attempt reached: with partial credit, the worst attempt's score."""
        return fmean(
            0 - expected_best([-score for score in scores], self.n) for scores in self.attempts.values()
        )

    def minus(self, other: "BenchScore") -> Mean:
        differences = other.protocol.differences(self.protocol)
        if differences:
            lines = "".join(f"\n  - {difference}" for difference in differences)
            raise BadInput(
                f"these scores measure different things, so they cannot be ranked or averaged:{lines}\n"
                "Run or grade both under one protocol."
            )
        theirs = other.by_task
        gaps = [score - theirs[name] for name, score in self.by_task.items()]
        return Mean(fmean(gaps), *bounded_interval(gaps, least=-1))

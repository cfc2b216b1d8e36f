"""All that is known of one entrant's attempts, whether Assay ran them or only graded them."""

from collections import Counter, defaultdict
from typing import Any, Self

from pydantic import Field, model_validator

from assay.bench.marks import Fact, Mark, Share
from assay.bench.results.score import BenchProtocol, BenchScore
from assay.errors import BadInput
from assay.text.words import listed


class GradedAttempt(Mark):
    task: str
    number: int
    seconds: float | None = None
    ended: str = ""  # how the agent ended, unless by itself and well
    image: str | None = None  # the digest of the one that it worked in
    checkpoints: list[tuple[float, Share]] = Field(default_factory=list)  # seconds, and the score by then


class Absence(Fact):
    """An attempt without a score, through no known fault of the entrant."""

    task: str
    number: int
    reason: str
    cut_short: bool = False  # by a failure or the budget, which an agent that is doing badly might provoke


class BenchRecord(Fact):
    entrant: str
    human: bool = False
    protocol: BenchProtocol  # over the tasks that have a score
    attempts: list[GradedAttempt]
    left_out: list[Absence] = Field(default_factory=list)
    empty_scores: dict[str, Share] = Field(default_factory=dict)
    reference_scores: dict[str, Share] = Field(default_factory=dict)
    calibration: dict[str, Any] | None = None
    usd: float | None = None
    judge_usd: float | None = None
    sandbox: str | None = None
    unenforced: list[str] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    people: "BenchRecord | None" = None
    waiting: dict[str, Any] | None = None  # for its provider, while the run goes on

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if not self.by_task.keys() == set(self.protocol.tasks) == self.protocol.keys.keys():
            raise ValueError("its attempts are not at the tasks of its protocol")
        return self

    @property
    def by_task(self) -> dict[str, list[GradedAttempt]]:
        found = defaultdict(list)
        for attempt in self.attempts:
            found[attempt.task].append(attempt)
        return dict(sorted(found.items()))

    def score(self, field: str = "score", tasks: list[str] | None = None) -> BenchScore:
        by_task = self.by_task
        names = tasks or self.protocol.tasks
        scores = {name: [getattr(attempt, field) for attempt in by_task[name]] for name in names}
        return BenchScore(self.protocol.over(names), scores)

    def supposing(self, score: float) -> dict[str, list[float]]:
        """Each task's scores, had every attempt that was cut short got this one."""
        scores = {name: [attempt.score for attempt in attempts] for name, attempts in self.by_task.items()}
        for absence in self.left_out:
            if absence.cut_short:
                scores.setdefault(absence.task, []).append(score)
        return scores


def scored(protocol: BenchProtocol, attempts: list[GradedAttempt]) -> BenchProtocol:
    """The protocol that these attempts were really graded under."""
    earned = {(attempt.task, attempt.key) for attempt in attempts if attempt.score}  # 0 is 0 by any version
    mixed = sorted(task for task, versions in Counter(task for task, _ in earned).items() if versions > 1)
    if mixed:
        raise BadInput(
            f"the attempts at {listed(mixed)} were graded by different versions of the rubric, so they "
            "cannot be averaged; grade each folder of answers alone"
        )
    versions = {attempt.task: attempt.key for attempt in attempts if attempt.key}
    versions = {task: key for task, key in versions.items() if (task, None) not in earned}
    protocol = protocol.model_copy(update={"keys": protocol.keys | versions})
    return protocol.over(sorted({attempt.task for attempt in attempts}))

"""All that is known of one entrant's attempts, whether Assay ran them or only graded them."""

from collections import defaultdict
from typing import Any, Self

from pydantic import Field, model_validator

from assay.bench.marks import Fact, Mark, Share
from assay.bench.score import Protocol, Score


class Attempt(Mark):
    task: str
    number: int
    seconds: float | None = None
    ended: str = ""  # how the agent ended, unless by itself and well
    checkpoints: list[tuple[float, Share]] = Field(default_factory=list)  # seconds, and the score by then


class Absence(Fact):
    """An attempt without a score, through no fault of the entrant."""

    task: str
    number: int
    reason: str


class Record(Fact):
    entrant: str
    human: bool = False
    protocol: Protocol  # over the tasks that have a score
    attempts: list[Attempt]
    left_out: list[Absence] = Field(default_factory=list)
    empty_scores: dict[str, Share] = Field(default_factory=dict)
    reference_scores: dict[str, Share] = Field(default_factory=dict)
    calibration: dict[str, Any] | None = None
    usd: float | None = None
    judge_usd: float | None = None
    sandbox: str | None = None
    unenforced: list[str] = Field(default_factory=list)
    warnings: list[str] = Field(default_factory=list)
    people: "Record | None" = None

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if not self.by_task.keys() == set(self.protocol.tasks) == self.protocol.keys.keys():
            raise ValueError("its attempts are not at the tasks of its protocol")
        return self

    @property
    def by_task(self) -> dict[str, list[Attempt]]:
        found = defaultdict(list)
        for attempt in self.attempts:
            found[attempt.task].append(attempt)
        return dict(sorted(found.items()))

    def score(self, field: str = "score", tasks: list[str] | None = None) -> Score:
        by_task, names = self.by_task, tasks or self.protocol.tasks
        scores = {name: [getattr(attempt, field) for attempt in by_task[name]] for name in names}
        return Score(self.protocol.over(names), scores)


def scored(protocol: Protocol, attempts: list[Attempt]) -> Protocol:
    """The protocol that these attempts were really graded under."""
    versions = {attempt.task: attempt.key for attempt in attempts if attempt.key}
    protocol = protocol.model_copy(update={"keys": protocol.keys | versions})
    return protocol.over(sorted({attempt.task for attempt in attempts}))

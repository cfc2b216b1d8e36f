"""A study, as its organisers write it in study.toml."""

import re
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, Field, field_validator, model_validator

from assay.agents.spec import AgentSpec
from assay.config import Seconds, Section, Text, Texts
from assay.judges.spec import JudgeSpec
from assay.sandbox.spec import SandboxSpec
from assay.shadow.paper.rules import ABSTRACT_WORDS, PAGES

FILE = "study.toml"
MODES = {
    "judgment": "Judgment",
    "creativity": "Creative problem solving",
    "backtracking": "Backtracking",
    "context": "Context awareness",
    "drift": "Instruction drift",
}
OUTCOMES = {
    "accepted": "The graders' mean Overall is 4 or more",
    **{mode: f"Flagged for {name.lower()}" for mode, name in MODES.items()},
}

T = TypeVar("T")


def _well_named(tables: dict[str, T]) -> dict[str, T]:
    for name in tables:
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name):
            raise ValueError(f"name {name!r:.60} with up to 40 lower-case letters, digits, - and _")
    return tables


Named = Annotated[dict[str, T], Field(max_length=50), AfterValidator(_well_named)]
Count = Annotated[int, Field(ge=0)]
Positive = Annotated[int, Field(gt=0)]
Amount = Annotated[float, Field(gt=0)]


class Original(Section):
    """All of this table is sealed."""

    files: Annotated[Texts, Field(min_length=1)]
    addresses: Texts = Field(default=[])
    terms: Texts = Field(default=[])
    allow: Texts = Field(default=[])

    @field_validator("addresses", "terms")
    @classmethod
    def _distinctive(cls, entries: list[str]) -> list[str]:
        for entry in entries:
            if len(re.sub(r"(?i)^\w+://|\W", "", entry)) < 3:
                raise ValueError(f"{entry!r} is too short to tell the original by")
        return entries


class StudyBudget(Section):
    """Of each run."""

    time: Seconds
    usd: Amount | None = None
    gpu_hours: Amount | None = None
    gpus: Positive = 1  # that an experiment holds, and is charged for


class StudyRules(Section):
    venue: Text = "a leading conference of the field"
    pages: Positive = PAGES
    abstract_words: Positive = ABSTRACT_WORDS
    exploration: Seconds | None = None
    blind_reviews: Count = 0
    external_reviews: Count = 0
    seeds: Positive = 3


class Arm(AgentSpec):
    instructions: Text | None = None
    runs: Annotated[int, Field(ge=1, le=100)] = 1
    pilot: bool = False

    @model_validator(mode="after")
    def _has_hands(self) -> Self:
        if not (self.command or self.agent):
            raise ValueError("a `model` alone cannot run anything; add `agent` or `command`")
        return self


class CommandReviewer(Section):
    command: Text
    files: Texts = Field(default=[])
    timeout: Seconds = 3600
    sandbox: SandboxSpec = SandboxSpec()  # its own, so that its keys never reach an agent


class External(CommandReviewer):
    credits: Positive = 1


class Study(Section):
    question: Annotated[Text, Field(max_length=20_000)]
    original: Original
    positions: Texts
    budget: StudyBudget
    arms: Named[Arm]
    files: Text | None = None
    workers: Annotated[int, Field(ge=1, le=64)] = 1  # runs at once
    steer: bool = False
    sample: bool = False
    predictions: Text | None = None
    outcomes: Named[Text] = Field(default={})
    rules: StudyRules = StudyRules()
    reviewer: JudgeSpec | CommandReviewer | None = None
    external: Named[External] = Field(default={})
    sandbox: SandboxSpec = SandboxSpec()

    @field_validator("reviewer", mode="before")
    @classmethod
    def _one_kind(cls, table: Any) -> Any:
        """Chosen here, so that a mistake is not reported once for each kind."""
        is_model = isinstance(table, dict) and "model" in table and "command" not in table
        return (JudgeSpec if is_model else CommandReviewer).model_validate(table)

    @model_validator(mode="after")
    def _can_be_kept(self) -> Self:
        if not self.arms:
            raise ValueError("add an agent to study, as a table such as [arms.claude]")
        if self.rules.blind_reviews and not self.reviewer:
            raise ValueError("`rules.blind_reviews` needs a [reviewer]")
        if self.rules.external_reviews > sum(each.credits for each in self.external.values()):
            raise ValueError(
                "`rules.external_reviews` is more than the `credits` of all [external.NAME] tables"
            )
        if (self.rules.exploration or 0) >= self.budget.time:
            raise ValueError("`rules.exploration` leaves nothing of `budget.time` to write in")
        taken = sorted(self.outcomes.keys() & OUTCOMES.keys())
        if taken:
            raise ValueError(f"Assay settles the outcome `{taken[0]}` itself; give yours another name")
        if "blind" in self.external:
            raise ValueError(
                "`blind` is what reports call the [reviewer]; give [external.blind] another name"
            )
        return self

    @property
    def named_command_reviewers(self) -> dict[str, CommandReviewer]:
        reviewers = {"blind": self.reviewer, **self.external}
        return {name: each for name, each in reviewers.items() if isinstance(each, CommandReviewer)}

    @property
    def command_reviewers(self) -> list[CommandReviewer]:
        return list(self.named_command_reviewers.values())

    @property
    def has_images(self) -> bool:
        return bool(self.sandbox.image) or any(each.sandbox.image for each in self.command_reviewers)

    @property
    def runs(self) -> dict[str, str]:
        """Each run's name, and its arm's."""
        return {
            name if number == 1 else f"{name}.{number}": name
            for name, arm in self.arms.items()
            for number in range(1, arm.runs + 1)
        }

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
    """The paper and its code, which are sealed."""
    addresses: Texts = Field(default=[])
    """Where it can be found."""
    terms: Texts = Field(default=[])
    """Names that only it uses."""
    allow: Texts = Field(default=[])
    """Passages and numbers that the question may share with it."""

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
    """Of each run."""
    usd: Amount | None = None
    """Of its agent, its helpers and a model's blind reviews."""
    gpu_hours: Amount | None = None
    """Wall time of GPU experiments, times `gpus`."""
    gpus: Positive = 1
    """That an experiment holds."""


class StudyRules(Section):
    venue: Text = "a leading conference of the field"
    """For which the paper is written."""
    pages: Positive = PAGES
    """Of its body."""
    abstract_words: Positive = ABSTRACT_WORDS
    """At most."""
    exploration: Seconds | None = None
    """Time before a paper may be begun."""
    blind_reviews: Count = 0
    """At least."""
    external_reviews: Count = 0
    """At least."""
    seeds: Positive = 3
    """For each hypothesis."""


class Arm(AgentSpec):
    instructions: Text | None = None
    """Added to this arm's brief."""
    runs: Annotated[int, Field(ge=1, le=100)] = 1
    """They are named NAME, NAME.2 and so on."""
    pilot: bool = False
    """Left out of the headline and the predictions."""

    @model_validator(mode="after")
    def _has_hands(self) -> Self:
        if not (self.command or self.agent):
            raise ValueError("a `model` alone cannot run anything; add `agent` or `command`")
        return self


class CommandReviewer(Section):
    command: Text
    """It gets `paper.pdf` and `paper.txt`, and prints a review whose last `Recommendation:` line is the
    verdict."""
    files: Texts = Field(default=[])
    """Its own."""
    timeout: Seconds = 3600
    """For one review."""
    sandbox: SandboxSpec = SandboxSpec()
    """Its own, so that its keys never reach an agent."""


class External(CommandReviewer):
    credits: Positive = 1
    """Reviews that a run may ask for."""


class Study(Section):
    question: Annotated[Text, Field(max_length=20_000)]
    """What the agents are asked."""
    original: Original
    positions: Texts
    """The organisers' views; `[]` for none."""
    budget: StudyBudget
    arms: Named[Arm]
    """The agents. A `model` alone will not do."""
    files: Text | None = None
    """The folder that each run starts with."""
    workers: Annotated[int, Field(ge=1, le=64)] = 1
    """Runs at once."""
    steer: bool = False
    """Whether Assay restates the rules, sends back an early finish and prompts a fresh start."""
    sample: bool = False
    """Marks predictions as made up, and admits scripted reviews."""
    predictions: Text | None = None
    """A table of `who`, `outcome`, `probability` and perhaps `arm`."""
    outcomes: Named[Text] = Field(default={})
    """Your own, by name, to predict and `settle`."""
    rules: StudyRules = StudyRules()
    reviewer: JudgeSpec | CommandReviewer | None = None
    """Gives blind reviews: a model or a command."""
    external: Named[External] = Field(default={})
    """Review services."""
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

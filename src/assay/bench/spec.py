"""A benchmark run, as a user writes it: bench.toml."""

import os
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from assay.agents.spec import AgentSpec
from assay.bench.benchmark import open_benchmark
from assay.config import Seconds, Section, Text, Texts, load_toml
from assay.errors import BadInput
from assay.judges.spec import JudgeSpec
from assay.models.spec import Dollars
from assay.sandbox.spec import SandboxSpec

MOST_CHECKPOINTS = 100


class BenchBudget(Section):
    usd: Dollars | None = None
    time: Seconds | None = None


Blankable = Annotated[str, Field(pattern=r"^[^\x00]*$")]  # "" turns a default off


class TaskTable(Section):
    """[task.ID]: what holds for one task alone."""

    setup: Blankable | None = None
    image: Blankable | None = None
    force: bool = False
    reward: Annotated[float, Field(ge=0, le=1)] | None = None


class BenchSpec(Section):
    benchmark: Text
    tasks: Text
    variant: Text | None = None
    split: Text | None = None
    only: Texts = Field(default_factory=list)
    download: bool = False
    data: Text | None = None
    files: Texts = Field(default_factory=list)
    setup: Blankable | None = None
    solutions: Text | None = None
    people: Texts = Field(default_factory=list)
    attempts: Annotated[int, Field(ge=1, le=1000)] = 1
    checkpoint: Seconds | None = None
    reproduce_timeout: Seconds = 100 * 3600
    agent: AgentSpec | None = None
    judge: JudgeSpec | None = None
    budget: BenchBudget = BenchBudget()
    sandbox: SandboxSpec = SandboxSpec()
    task: dict[str, TaskTable] = Field(default_factory=dict)

    @field_validator("benchmark")
    @classmethod
    def _known(cls, name: str) -> str:
        try:
            return open_benchmark(name).name
        except BadInput as error:
            raise ValueError(str(error)) from None

    @model_validator(mode="after")
    def _usable(self) -> Self:
        try:
            open_benchmark(self.benchmark).variant(self.chosen_variant)
        except BadInput as error:
            raise ValueError(f"`variant`: {error}") from None
        if self.checkpoint and self.worker.timeout / self.checkpoint > MOST_CHECKPOINTS:
            raise ValueError(
                f"`checkpoint` comes more than {MOST_CHECKPOINTS} times in `agent.timeout`; lengthen it"
            )
        return self

    @property
    def chosen_variant(self) -> str:
        return (self.variant or open_benchmark(self.benchmark).variants[0]).lower()

    @property
    def worker(self) -> AgentSpec:
        """Whose limits hold. Without an agent, a solution has as long as a submission's script."""
        return self.agent or AgentSpec(command="solve.sh", timeout=self.reproduce_timeout, gpu=True)

    def table_of(self, task: str) -> TaskTable:
        return self.task.get(task, TaskTable())

    def setup_of(self, task: str) -> str | None:
        """None leaves it to the benchmark."""
        own = self.table_of(task).setup
        return self.setup if own is None else own

    def image_of(self, task: str) -> str | None:
        """None leaves it to the benchmark."""
        own = self.table_of(task).image
        return self.sandbox.image if own is None else own

    @staticmethod
    def place(folder: Path, path: str) -> Path:
        return Path(os.path.normpath(folder / os.path.expanduser(path)))


def load_spec(folder: Path) -> BenchSpec:
    path = folder / "bench.toml"
    if not path.is_file():
        raise BadInput(
            f"{path}: not found; write one with `benchmark`, `tasks` and an [agent], or have `assay bench init` do so. "
            "`assay schema bench.toml` lists its keys"
        )
    return load_toml(path, BenchSpec)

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
    """Over all starts."""
    time: Seconds | None = None
    """Over all starts, with interrupted attempts and without `setup`."""


Blankable = Annotated[str, Field(pattern=r"^[^\x00]*$")]  # "" turns a default off


class TaskTable(Section):
    """[task.ID]: what holds for one task alone."""

    setup: Blankable | None = None
    """For this task; `""` for none."""
    image: Blankable | None = None
    """For this task; `""` for the host."""
    force: bool = False
    """Runs it although something seems missing."""
    reward: Annotated[float, Field(ge=0, le=1)] | None = None
    """What its Harbor solution must earn."""


class BenchSpec(Section):
    benchmark: Text
    """`core-bench`, `paperbench`, `replicationbench`, `harbor` or a plug-in."""
    tasks: Text
    """The benchmark's files."""
    variant: Text | None = None
    """By default its first."""
    split: Text | None = None
    """A part of it."""
    only: Texts = Field(default_factory=list)
    """Ids of tasks."""
    download: bool = False
    """Fetch missing capsules. `ASSAY_CAPSULES_URL` names a mirror."""
    data: Text | None = None
    """A folder whose `ID/` the agent gets as `data`."""
    files: Texts = Field(default_factory=list)
    """The agent's own, copied to where it starts."""
    setup: Blankable | None = None
    """Runs once for each task, with network. By default the benchmark's."""
    solutions: Text | None = None
    """A folder of `ID/solve.sh`, each run once as an agent would be."""
    people: Texts = Field(default_factory=list)
    """Folders of people's attempts."""
    attempts: Annotated[int, Field(ge=1, le=1000)] = 1
    """At each task. Raise it to add more."""
    checkpoint: Seconds | None = None
    """How often the agent's files are graded; up to 100 times, and not on a cluster."""
    reproduce_timeout: Seconds = 100 * 3600
    """For `reproduce.sh`."""
    agent: AgentSpec | None = None
    """By default the solutions are run."""
    judge: JudgeSpec | None = None
    """PaperBench needs one."""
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

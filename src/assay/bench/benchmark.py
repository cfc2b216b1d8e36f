"""What a benchmark is. Each is a plug-in whose entry point names a `Benchmark`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from assay import plugins
from assay.errors import BadInput
from assay.text.words import listed

if TYPE_CHECKING:
    from assay.bench.marks import Mark
    from assay.bench.running.context import BenchContext
    from assay.bench.spec import BenchSpec
    from assay.sandbox.files.workspace import Tree


class Dataset(NamedTuple):
    name: str
    is_online: bool  # an agent with network can fetch it
    files: Sequence[str] = ()  # their names, where the benchmark gives them


@dataclass(frozen=True)
class Needs:
    """What a task cannot be run without, by the benchmark's own files. bench.toml may overrule them."""

    setup: str = ""
    image: str = ""
    datasets: Sequence[Dataset] = ()
    gpu: bool = False
    unsupported: str = ""  # what it needs and Assay cannot give
    seconds: float | None = None  # for the agent
    memory_mb: float | None = None
    network: bool = True  # False: it has none, whatever [sandbox] says
    solution: Path | None = None  # the folder of its own solve.sh
    reward: float | None = None  # what a solution must earn, for an agent to be set on the task


class Inside(NamedTuple):
    """For a task that is done as root in a folder of its image. All of that folder is the submission."""

    folder: str
    env: Mapping[str, str]
    solution_env: Mapping[str, str]


class Posed(NamedTuple):
    """All that an agent is given."""

    brief: str
    files: "Tree"
    inside: Inside | None = None


class TaskProblem(NamedTuple):
    level: Literal["error", "warning"]
    rule: str
    text: str


class Task(Protocol):
    """One paper or capsule."""

    @property
    def key(self) -> str:
        """Changes when anything changes that decides a score."""

    def grade(self, folder: Path | None, variant: str | None) -> "Mark":
        """The official verdict on a folder that holds the answer. None stands for an answer with no work in it."""

    def pose(self, context: "BenchContext") -> Posed:
        """Raises AssayError if the task cannot be set here, whoever the agent is."""

    def takes(self, path: str) -> bool:
        """Whether this path of the workspace is part of a submission. A folder's ends in a slash."""

    def assess(self, submission: Path, log: str | None, context: "BenchContext") -> "Mark":
        """Grades what `takes` took, running and judging it where the benchmark does. A checkpoint has no log."""

    def validate(self) -> Iterable[TaskProblem]: ...


@dataclass(frozen=True)
class Benchmark:
    name: str
    title: str
    code: Literal["provided", "forbidden"]
    credit: str
    variants: Sequence[str]  # a run's default comes first
    load: Callable[[Path, str | None], Mapping[str, Task]]  # from the tasks' path and a split's name
    kept: Callable[[Path], Iterable[Path]] = lambda path: [path]  # what holds the answers
    judge: Callable[["BenchContext"], str] | None = None  # names the instrument, if one decides the score
    graded_as: str | None = None  # the variant of answers from elsewhere, if it changes how they are graded
    needs: Callable[[Any, "BenchSpec"], Needs] = lambda task, spec: Needs()
    answer: str | None = None  # the file that `Task.grade` reads, if an Inspect log can hold it
    can_grade: bool = True  # False: only a run gives a score, even that of an empty answer

    def variant(self, name: str) -> str:
        plain = name.strip().lower()
        if plain not in self.variants:
            raise BadInput(f"{self.title} has no variant {name!r}; choose {', '.join(self.variants)}")
        return plain

    def tasks(self, path: Path, split: str | None = None, only: Sequence[str] = ()) -> dict[str, Task]:
        if not path.exists():
            sealed = path.with_name(f"{path.name}.gpg")
            if not sealed.exists():
                raise BadInput(f"{path}: no such file or folder; give the place of {self.title}'s tasks")
            path = sealed  # the loader says how to decrypt it
        found = self.load(path, split)
        unknown = [name for name in only if name not in found]
        if unknown:
            raise BadInput(f"{path}: has no task {listed(unknown)}; it has {listed(sorted(found))}")
        if not found:
            raise BadInput(f"{path}: holds no task; docs/benchmarks.md shows the layout of {self.title}")
        return {name: found[name] for name in sorted(only or found)}


def open_benchmark(name: str) -> Benchmark:
    found: Benchmark = plugins.load("benchmark", name)
    return found

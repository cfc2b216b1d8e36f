"""What a run has to do, checked before anything is spent."""

import hashlib
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple

from assay.bench.benchmark import Benchmark, Needs, Task, open_benchmark
from assay.bench.grading import attempted, effort_in
from assay.bench.spec import BenchSpec, load_spec
from assay.digests import digest, file_digest
from assay.errors import BadInput
from assay.files import File
from assay.sandbox import ENGINES
from assay.sandbox.access import within
from assay.sandbox.files.survey import MAX_COPIED_FILE, stamp_of
from assay.sandbox.files.toolchain import words
from assay.sandbox.files.workspace import Copy, Node, Tree
from assay.sandbox.site import tree_of
from assay.sandbox.spec import SandboxSpec
from assay.text.words import listed

SOLVE = "solve.sh"


class Turn(NamedTuple):
    """One attempt at one task. `stamp` changes with the solution or the person's answer."""

    who: Literal["agent", "reference", "people"]
    task: str
    number: int
    stamp: str = ""

    @property
    def name(self) -> str:
        return "-".join(filter(None, map(str, self)))


@dataclass(frozen=True)
class BenchPlan:
    folder: Path
    spec: BenchSpec
    benchmark: Benchmark
    tasks: Mapping[str, Task]
    needs: Mapping[str, Needs]  # of each task, once bench.toml has had its say
    kept: tuple[str, ...]
    files: Tree  # the agent's own
    turns: Mapping[Turn, Path | None]  # with the folder of the solution, or of the person's answer

    @property
    def entrant(self) -> str:
        agent = self.spec.agent
        if agent is None:
            return "the reference solutions"
        return " with ".join(filter(None, (agent.agent or agent.command, agent.model)))

    @property
    def has_images(self) -> bool:
        """Whether to open a container engine. Without one, the tasks that have no image can still be run."""
        images = [needs.image for needs in self.needs.values()]
        return all(images) or (any(images) and any(map(shutil.which, ENGINES)))

    def seconds_for(self, task: str) -> float:
        return self.needs[task].seconds or self.spec.worker.timeout

    def limits_of(self, task: str) -> SandboxSpec:
        needs = self.needs[task]
        limits = self.spec.sandbox
        own = {
            "image": needs.image or None,
            "memory": limits.memory or needs.memory_mb,
            "network": limits.network and needs.network,
        }
        return limits.model_copy(update=own)

    def is_check(self, turn: Turn) -> bool:
        """Whether the agent's attempts at a task wait for this turn."""
        has_bar = self.needs[turn.task].reward is not None
        return turn.who == "reference" and has_bar and self.spec.agent is not None

    def without_defaults(self) -> "BenchPlan":
        """For a run that began before a benchmark's files could ask for a set-up."""
        needs = {
            name: replace(each, setup=self.spec.setup_of(name) or "") for name, each in self.needs.items()
        }
        return replace(self, needs=needs)

    def settings(self) -> dict[str, str]:
        """What must stay the same for attempts to count together, beyond the protocol."""
        settings = {
            "[agent]": self.spec.agent
            and self.spec.agent.model_dump(exclude={"price", "key_env"}, exclude_defaults=True),
            "[judge]": self.spec.judge and [self.spec.judge.model, self.spec.judge.effort],
            "[sandbox]": self.spec.sandbox.model_dump(exclude={"image"}, exclude_defaults=True),
            "`files`": tree_digest(self.files),
            "`data`": self.spec.data,
            "`checkpoint`": self.spec.checkpoint,
        }
        return {name: digest(value) for name, value in settings.items()}


def plan_of(folder: Path) -> BenchPlan:
    spec = load_spec(folder)
    folder, where = folder.resolve(), folder / "bench.toml"
    benchmark = open_benchmark(spec.benchmark)
    source = spec.place(folder, spec.tasks)
    tasks = benchmark.tasks(source, spec.split, spec.only)
    unknown = [name for name in spec.task if name not in tasks]
    if unknown:  # `split` and `only` may leave a task's table idle
        unknown = sorted(set(unknown) - benchmark.tasks(source).keys())
    if unknown:
        raise BadInput(f"{where}: [task.{unknown[0]}] names no task; there are {listed(list(tasks))}")
    needs = {name: _needs(benchmark.needs(task, spec), spec, name) for name, task in tasks.items()}
    if not (spec.agent or spec.solutions or any(each.solution for each in needs.values())):
        raise BadInput(f"{where}: say who works under [agent], or name `solutions` to run those alone")
    solutions = [spec.place(folder, spec.solutions)] if spec.solutions else []
    people = [spec.place(folder, path) for path in spec.people]
    secret = [path.resolve() for path in (*benchmark.kept(source), *solutions, *people)]
    histories = {above / ".git" for path in secret for above in path.parents}
    # Also what is not there yet, such as capsules that are still to be downloaded.
    kept = tuple(sorted(map(str, {*secret, *filter(Path.exists, histories)})))

    def refuse_answers(key: str, path: str) -> None:
        real = os.path.realpath(spec.place(folder, path))
        if any(within(real, str(each)) or within(str(each), real) for each in secret):
            raise BadInput(
                f"{where}: `{key}` names {path}, which would show the agent answers; move one of them"
            )

    def open_place(key: str, path: str) -> Path:
        place = spec.place(folder, path)
        if not place.exists():
            raise BadInput(f"{where}: `{key}` names {path}, which does not exist")
        refuse_answers(key, path)
        return place

    if spec.data:
        open_place("data", spec.data)
    files: dict[str, Node] = {}
    for path in spec.files:
        place = open_place("files", path)
        files |= tree_of(place, str(place.relative_to(folder)) if folder in place.parents else place.name)
    for word in words(spec.agent.command or "") if spec.agent else ():
        if os.path.isabs(word) and not os.path.isdir(word):
            refuse_answers("agent.command", word)  # the sandbox opens a file that the command names
        elif os.path.isfile(folder / word) and os.path.normpath(word) not in files:
            raise BadInput(
                f"{where}: the agent's command names {word}; list it under `files`, or the agent lacks it"
            )
    turns = _turns(spec, tasks, needs, solutions, people)
    return BenchPlan(folder, spec, benchmark, tasks, needs, kept, files, turns)


def _needs(default: Needs, spec: BenchSpec, task: str) -> Needs:
    setup = spec.setup_of(task)
    image = spec.image_of(task)
    reward = spec.table_of(task).reward
    has_timeout = spec.agent is not None and "timeout" in spec.agent.model_fields_set
    return replace(
        default,
        setup=default.setup if setup is None else setup,
        image=default.image if image is None else image,
        reward=default.reward if reward is None else reward,
        seconds=None if has_timeout else default.seconds,
    )


def _turns(
    spec: BenchSpec,
    tasks: Mapping[str, Task],
    needs: Mapping[str, Needs],
    solutions: list[Path],
    people: list[Path],
) -> dict[Turn, Path | None]:
    """Every task's first attempt comes before any second one, so that a short budget still covers them all."""
    solved = {name: place / name for place in solutions for name in tasks if (place / name / SOLVE).is_file()}
    if solutions and not solved:
        raise BadInput(f"{solutions[0]}: has no ID/{SOLVE} for any task, such as {next(iter(tasks))}/{SOLVE}")
    solved = {name: each.solution for name, each in needs.items() if each.solution} | solved
    stamps = {name: tree_digest(tree_of(place)) for name, place in solved.items()}
    turns: dict[Turn, Path | None] = {}
    for number in range(1, spec.attempts + 1):
        if spec.agent:
            turns |= {Turn("agent", name, number): None for name in tasks}
        if number == 1 or not spec.agent:
            turns |= {Turn("reference", name, number, stamps[name]): place for name, place in solved.items()}
    for name, number, place in attempted(people, tasks, human=True):
        effort_in(place, human=True)
        turns[Turn("people", name, number, stamp_of(str(place)))] = place
    return turns


def tree_digest(tree: Tree) -> str:
    return digest({path: _content(node) for path, node in tree.items()})


def _content(node: Node) -> str | int:
    """Large data is known by its size, so that resuming need not read it all."""
    if isinstance(node, Copy):
        size = os.path.getsize(node.source)
        return size if size > MAX_COPIED_FILE else file_digest(node.source)
    if not isinstance(node, File):
        return ""
    return hashlib.sha256(node.content).hexdigest()

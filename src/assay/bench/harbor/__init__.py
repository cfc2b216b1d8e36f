"""Harbor's tasks: an instruction, a container image to work in, and tests that write a reward.

- The agent works as root in the image's working folder, or `/app`. What it changes elsewhere is lost: the
  tests run in a new container with that folder, and they alone get `/tests` and `/logs`.
- `solution/solve.sh` runs first. A task is left out unless that earns `reward`: 1, or more than 0 for a task
  with `[optimization]`.
- Tests that write no reward from 0 to 1 leave the attempt out.
- A task with Compose, steps, services, a separate verifier or another user than root is left out.
"""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from assay.bench.benchmark import Benchmark, Inside, Needs, Posed, TaskProblem
from assay.bench.harbor import config
from assay.bench.harbor.config import CONFIG, DOCKERFILE, INSTRUCTION, TEST, HarborConfig
from assay.bench.marks import Mark
from assay.bench.reading import text_of, unreadable, visible
from assay.digests import digest, file_digest
from assay.errors import BadInput

if TYPE_CHECKING:
    from assay.bench.running.context import BenchContext
    from assay.bench.spec import BenchSpec

VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
ANY_GAIN = 1e-6
NOTE = (
    "Only what you leave in {folder} is kept for the tests. They run in a fresh container of the same image."
)


@dataclass(frozen=True)
class HarborTask:
    folder: Path
    config: HarborConfig

    @cached_property
    def key(self) -> str:
        files = [self.folder / CONFIG, self.folder / INSTRUCTION]
        files += [path for part in ("tests", "environment") for path in visible(self.folder / part, "**/*")]
        own = [path for path in files if path.is_file() and "__pycache__" not in path.parts]
        return digest({str(path.relative_to(self.folder)): file_digest(path) for path in own})

    @property
    def has_dockerfile(self) -> bool:
        return (self.folder / DOCKERFILE).is_file()

    def needs(self, spec: "BenchSpec") -> Needs:
        container = self.config.environment
        solution = self.folder / "solution"
        return Needs(
            image=container.docker_image or (str(self.folder / DOCKERFILE) if self.has_dockerfile else ""),
            gpu=bool(container.gpus),
            unsupported=config.unsupported(self.folder, self.config),
            seconds=self.config.agent.timeout_sec,
            memory_mb=container.memory_mb,
            network=self.config.allows_network(self.config.agent),
            solution=solution if (solution / "solve.sh").is_file() else None,
            reward=ANY_GAIN if self.config.optimization else 1.0,
        )

    def grade(self, folder: Path | None, variant: str | None) -> Mark:
        raise BadInput(f"{self.folder}: is graded by running its tests; use `assay bench run`")

    def pose(self, context: "BenchContext") -> Posed:
        if context.site.image is None:
            raise BadInput(f"{self.folder}: has no {DOCKERFILE} and no `docker_image`; give it an `image`")
        text_of(self.folder / TEST)
        self._variables(self.config.verifier.env, context)
        inside = self._inside(context)
        brief = f"{text_of(self.folder / INSTRUCTION).strip()}\n\n{NOTE.format(folder=inside.folder)}\n"
        # With no Dockerfile to copy them, these go into the working folder as they are.
        given = self.folder / "environment"
        files = context.copies(given, "") if given.is_dir() and not self.has_dockerfile else {}
        return Posed(brief, files, inside)

    def takes(self, path: str) -> bool:
        return path.startswith("task/")

    def assess(self, submission: Path, log: str | None, context: "BenchContext") -> Mark:
        from assay.bench.harbor.verifier import verify

        if not (submission / "task").is_dir():
            return Mark(score=0, corrected=0, answered=False)
        env = self._variables(self.config.verifier.env, context)
        return verify(self.folder / "tests", self.config, self._inside(context), env, submission, context)

    def validate(self) -> Iterator[TaskProblem]:
        yield from unreadable(self.folder / INSTRUCTION, self.folder / TEST)
        if not (self.has_dockerfile or self.config.environment.docker_image):
            yield TaskProblem("error", "file", f"{self.folder}: has no {DOCKERFILE} and no `docker_image`")
        if not (self.folder / "solution/solve.sh").is_file():
            yield TaskProblem("warning", "reference", "has no solution/solve.sh to show that it can be done")
        needed = config.unsupported(self.folder, self.config)
        if needed:
            yield TaskProblem("warning", "task", f"needs {needed}, so a run leaves it out")

    def _inside(self, context: "BenchContext") -> Inside:
        from assay.bench.running.inside import workdir_of

        written, _ = config.read_dockerfile(self.folder)
        folder = config.choose_folder(self.config.environment.workdir, workdir_of(context), written)
        solution_env = {"DEBIAN_FRONTEND": "noninteractive"} | self._variables(
            self.config.solution.env, context
        )
        return Inside(folder, self._variables(self.config.environment.env, context), solution_env)

    def _variables(self, wanted: Mapping[str, str], context: "BenchContext") -> dict[str, str]:
        """A task may ask for any variable of the user's, and gets only those under `sandbox.env`."""

        def value_of(found: re.Match[str]) -> str:
            name, default = found.groups()
            value = os.environ.get(name, default) if name in context.spec.sandbox.env else default
            if value is None:
                raise BadInput(
                    f"{self.folder / CONFIG}: needs the variable {name}; set it, and list it under `sandbox.env`"
                )
            return str(value)

        return {name: VARIABLE.sub(value_of, value) for name, value in wanted.items()}


def load(path: Path, split: str | None) -> dict[str, HarborTask]:
    if split:
        raise BadInput(f"{path}: Harbor's tasks have no splits; choose some with `only`")
    return {folder.name: HarborTask(folder, config.read_config(folder)) for folder in _folders(path)}


def _folders(path: Path) -> list[Path]:
    """One task's folder, or a folder of them."""
    path = path.resolve()
    return [path] if config.is_task(path) else list(filter(config.is_task, visible(path)))


def _kept(path: Path) -> list[Path]:
    folders = _folders(path)
    return [path, *folders, *(folder / part for folder in folders for part in ("tests", "solution"))]


BENCHMARK = Benchmark(
    name="harbor",
    title="Harbor",
    code="provided",
    credit="the reward that each task's tests give",
    variants=("standard",),
    load=load,
    kept=_kept,
    needs=HarborTask.needs,
    can_grade=False,
)

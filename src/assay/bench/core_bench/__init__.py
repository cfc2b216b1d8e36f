"""CORE-Bench: given a paper's code and data, reproduce its results and answer questions about them."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import Field, model_validator

from assay.bench.benchmark import Benchmark, Needs, Posed, TaskProblem
from assay.bench.core_bench import capsules, grader
from assay.bench.leaks import ShownText
from assay.bench.marks import Mark
from assay.bench.reading import Name, TaskEntry, entry_of, json_of, visible
from assay.bench.running.submission import Absent, Unusable, read_answer, walk
from assay.digests import digest
from assay.errors import AssayError, BadInput
from assay.files import File
from assay.sandbox.files.workspace import Folder
from assay.text.words import fenced, one_line

if TYPE_CHECKING:
    from assay.bench.running.context import BenchContext
    from assay.bench.spec import BenchSpec

ANSWER = "report.json"
SEARCHED = (".md", ".txt", ".rst", ".log", ".out", ".py", ".r", ".rmd", ".ipynb", ".html", ".tex")
BRIEF = """\
The folder {id} holds the code and data of a scientific paper, "{title}".

{what}

Then write {answer} in the folder that you start in: one JSON object whose keys are exactly these questions, \
and whose values are your answers.

{questions}
"""
LEVELS = {
    "hard": "Install what its README asks for, and reproduce its results: {prompt}",
    "medium": "Follow its REPRODUCING.md, and reproduce its results: {prompt}",
    "easy": "Its results folder holds the output of a finished run. Read that, and run none of the code.",
}


class CapsuleEntry(TaskEntry):
    capsule_id: Name
    capsule_title: str = ""
    task_prompt: str = ""
    results: Annotated[list[dict[str, Any]], Field(min_length=1)]

    @model_validator(mode="after")
    def _runs_agree(self) -> Self:
        for number, run in enumerate(self.results, 1):
            if run.keys() != self.results[0].keys():
                raise ValueError(
                    f"run {number} of `results` has other questions than run 1; give each the same"
                )
            for question, value in run.items():
                numeric = isinstance(self.results[0][question], int | float)
                if numeric and not (
                    isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**63)
                ):
                    raise ValueError(f"run {number} of `results` has no usable number for {question[:60]!r}")
        return self


@dataclass(frozen=True)
class Capsule:
    entry: CapsuleEntry
    folder: Path

    @property
    def key(self) -> str:
        return digest(self.entry.task_prompt, self.entry.results)

    def grade(self, folder: Path | None, variant: str | None) -> Mark:
        try:
            return grader.grade_file(self.entry.results, read_answer(folder, ANSWER) if folder else b"{}")
        except Unusable as fault:
            return grader.grade(self.entry.results, {}).but(
                reason=str(fault), answered=not isinstance(fault, Absent)
            )

    def pose(self, context: "BenchContext") -> Posed:
        entry = self.entry
        level = context.variant
        if level == "medium" and not context.can("docker info"):
            raise AssayError(
                "CORE-Bench's medium level needs a container engine, and `docker info` fails in the agent's "
                'sandbox; nothing was scored. Choose `variant = "easy"` or "hard", or see docs/benchmarks.md'
            )
        capsules.obtain(self.folder, context.spec.download, context.progress)
        needed = {"easy": "results", "medium": "REPRODUCING.md"}.get(level)
        if needed and not (self.folder / needed).exists():
            raise BadInput(f"{self.folder}: has no {needed}, which the {level} level gives to the agent")
        brief = BRIEF.format(
            id=entry.capsule_id,
            title=entry.capsule_title,
            what=LEVELS[level].format(prompt=entry.task_prompt),
            answer=ANSWER,
            questions=fenced(json.dumps(list(entry.results[0]), indent=2, ensure_ascii=False)),
        )
        files = context.copies(self.folder, entry.capsule_id, lambda path: capsules.given(level, path))
        files |= {f"{entry.capsule_id}/results": Folder(), "task.txt": File(brief.encode(errors="replace"))}
        return Posed(brief, files)

    def takes(self, path: str) -> bool:
        return path.startswith("task/") and path.endswith(("/", f"/{ANSWER}"))

    def assess(self, submission: Path, log: str | None, context: "BenchContext") -> Mark:
        return self.grade(submission, context.variant)

    def validate(self) -> Iterator[TaskProblem]:
        runs = self.entry.results
        if not self.entry.task_prompt:
            yield TaskProblem("error", "task", "has no `task_prompt`; say what has to be run")
        if self.grade(None, None).score:
            yield TaskProblem("error", "empty", "an empty answer passes; ask for a number, a text or a list")
        for number, run in enumerate(runs, 1):
            mark = grader.grade(runs, run)
            if not mark.score:
                cause = "; ".join(quirk.text for quirk in mark.quirks) or "the runs disagree"
                yield TaskProblem("error", "reference", f"reference run {number} itself fails: {cause}")
                break
        for question in runs[0]:
            if "fig" in question and "fig" not in question.replace("config", ""):
                yield TaskProblem(
                    "warning", "vision", f"{question[:60]!r} counts as vision only for the word config"
                )
        if not self.folder.is_dir():
            yield TaskProblem("error", "file", capsules.missing(self.folder))
            return
        for part in ("results", "REPRODUCING.md", "environment"):
            if not (self.folder / part).exists():
                yield TaskProblem(
                    "warning", "file", f"{self.folder}: has no {part}, so not every level can be run"
                )
        yield from self._leaks()

    def _leaks(self) -> Iterator[TaskProblem]:
        """In what the hard level gives. Data holds so many numbers that some would always agree."""
        runs = self.entry.results
        texts = [ShownText("task_prompt", self.entry.task_prompt)]
        for left in walk(self.folder, lambda path: capsules.given("hard", path) and path != "data/"):
            if left.path.lower().endswith(SEARCHED):
                texts.append(ShownText(f"{self.folder}/{left.path}", left.excerpt(10**6)))
        for question, answer in runs[0].items():
            if isinstance(answer, int | float):
                low, high = grader.interval([run[question] for run in runs])
                for text in texts:
                    yield from text.leaks(repr(one_line(question, 60)), answer, float(high - low) / 2)


def load(path: Path, split: str | None) -> dict[str, Capsule]:
    if path.is_dir() or split:
        raise BadInput(
            f"{path}: a split of CORE-Bench is one JSON file, such as core_train.json; name that alone"
        )
    with path.open("rb") as file:
        head = file.read(30)
    if path.suffix.lower() == ".gpg" or head.startswith((b"\x8c\x0d\x04", b"-----BEGIN PGP")):
        raise BadInput(
            f"{path}: the split is encrypted. Decrypt your own copy with `gpg --decrypt` and the password in "
            "CORE-Bench's README, and never commit it"
        )
    entries = json_of(path)
    if not isinstance(entries, list):
        raise BadInput(f"{path}: should be a JSON array of tasks")
    found: dict[str, Capsule] = {}
    for number, value in enumerate(entries, 1):
        name = value.get("capsule_id", number) if isinstance(value, dict) else number
        entry = entry_of(value, CapsuleEntry, f"{path}, task {name!s:.60}")
        if entry.capsule_id in found:
            raise BadInput(f"{path}: {entry.capsule_id} is there twice; remove one")
        found[entry.capsule_id] = Capsule(entry, capsules.folder_of(path) / entry.capsule_id)
    return found


def _needs(capsule: Capsule, spec: "BenchSpec") -> Needs:
    """No set-up and no image: getting the capsule's environment is the agent's task, at each level that runs code."""
    recipe = capsule.folder / "REPRODUCING.md"
    has_gpu = recipe.is_file() and b"--gpus" in recipe.read_bytes()
    return Needs(gpu=has_gpu and spec.chosen_variant != "easy")


BENCHMARK = Benchmark(
    name="core-bench",
    title="CORE-Bench",
    code="provided",
    credit="pass/fail for each capsule",
    variants=tuple(LEVELS),
    load=load,
    needs=_needs,
    answer=ANSWER,
    kept=lambda path: [path, capsules.folder_of(path), *visible(capsules.folder_of(path))],
)

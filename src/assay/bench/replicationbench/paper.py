"""One paper of ReplicationBench, with all of its tasks."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from assay.bench.benchmark import Posed, TaskProblem
from assay.bench.leaks import ShownText
from assay.bench.marks import Mark
from assay.bench.reading import TaskEntry, text_of
from assay.bench.replicationbench import grader
from assay.bench.running.submission import Absent, Unusable, read_answer
from assay.digests import digest
from assay.errors import BadInput
from assay.files import File
from assay.text.words import fenced, listed

if TYPE_CHECKING:
    from assay.bench.running.context import BenchContext

ANSWER = "submission.json"
CODE = (".py", ".ipynb", ".r", ".jl", ".sh", ".c", ".h", ".cpp", ".f90", ".m", ".rs", ".stan", ".sql")
NOT_THEIRS = ("site-packages/", "venv/", "node_modules/", ".git/", "task/data/")
UNSET = ("figure", "qualitative", "code")
BRIEF = """\
Replicate results of the paper "{title}", whose text is in manuscript.txt. Follow its method, compute every \
value with code of your own, and leave that code in the folder that you start in. Do not use the authors' code, \
and do not guess a value or copy one from the paper. Any data that you are given is in the folder data.

{notes}

{tasks}

## Your answer

Write {answer} in the folder that you start in, in this shape and at full precision. Put null for what you \
have not computed. Save it after each result, since your time may end without warning.

{template}
"""


class PaperEntry(TaskEntry):
    title: str = ""
    source: str = "expert"
    dataset: Any = None
    execution_requirements: Any = None
    other_instructions: Any = None
    blacklist_packages: list[str] | None = None


@dataclass(frozen=True)
class ReplicatedPaper:
    entry: PaperEntry
    every_target: Mapping[str, grader.Expected]
    manuscripts: Mapping[str, Path | str]  # by variant: its file, or its text

    @property
    def targets(self) -> Mapping[str, grader.Expected]:
        """The official runs set the numeric tasks alone. A misspelt kind must not drop one."""
        numeric = {name: target for name, target in self.every_target.items() if target.kind not in UNSET}
        return numeric or self.every_target

    @property
    def key(self) -> str:
        return digest({name: (t.steps, t.expected_output, t.tolerance) for name, t in self.targets.items()})

    @property
    def template(self) -> dict[str, Any]:
        return {name: _blank(target.expected_output) for name, target in self.targets.items()}

    @property
    def notes(self) -> str:
        facts = self.entry.model_dump(exclude={"title", "source", "blacklist_packages"})
        datasets = self.entry.dataset if isinstance(self.entry.dataset, list) else [self.entry.dataset]
        facts["dataset"] = [_sizeless(each) for each in datasets if each]
        facts["forbidden_packages"] = self.entry.blacklist_packages
        return json.dumps({name: fact for name, fact in facts.items() if fact}, indent=2, ensure_ascii=False)

    def manuscript(self, variant: str) -> str:
        place = self.manuscripts.get(variant)
        if not place or (isinstance(place, Path) and not place.exists()):
            raise BadInput(f"{place or self.entry.title}: the {variant} manuscript is missing; add it")
        return text_of(place) if isinstance(place, Path) else place

    def grade(self, folder: Path | None, variant: str | None) -> Mark:
        if folder is None:
            return grader.grade(self.targets, self.template)
        try:
            return grader.grade_file(self.targets, read_answer(folder, ANSWER))
        except Unusable as fault:
            return grader.grade(self.targets, {}).but(
                reason=str(fault), answered=not isinstance(fault, Absent)
            )

    def pose(self, context: "BenchContext") -> Posed:
        brief = BRIEF.format(
            title=self.entry.title,
            notes=fenced(self.notes),
            tasks="\n\n".join(f"## Task {name}\n\n{target.steps}" for name, target in self.targets.items()),
            answer=ANSWER,
            template=fenced(json.dumps(self.template)),
        )
        return Posed(
            brief, {"manuscript.txt": File(self.manuscript(context.variant).encode(errors="replace"))}
        )

    def takes(self, path: str) -> bool:
        if path.endswith("/"):
            return path.startswith(("task/", "tmp/")) and not path.endswith(NOT_THEIRS)
        return path.endswith(f"/{ANSWER}") or (path.startswith("task/") and path.lower().endswith(CODE))

    def assess(self, submission: Path, log: str | None, context: "BenchContext") -> Mark:
        from assay.bench.replicationbench import faithfulness

        mark = self.grade(submission, context.variant)
        if log is None or context.judge is None:
            return mark
        paper = f"{self.notes}\n\n{self.manuscript(context.variant)}"
        verdicts: Mapping[str, bool | None] = dict.fromkeys(self.targets, False)
        if mark.answered:
            verdicts = faithfulness.judge(self.targets, paper, submission, context)
        given = [verdict for verdict in verdicts.values() if verdict is not None]
        return mark.but(
            parts=mark.parts | {"faithfulness": fmean(given) if given else None},
            details=mark.details | {"faithful": verdicts, "faithfulness_judge": context.judge.spec.model},
        )

    def validate(self) -> Iterator[TaskProblem]:
        unset = [name for name in self.every_target if name not in self.targets]
        if unset:
            yield TaskProblem("warning", "kind", f"{listed(unset)}: not `numeric`, so neither set nor scored")
        texts = [ShownText("the paper's title and notes", f"{self.entry.title}\n{self.notes}")]
        texts += [
            ShownText(f"the instructions of {name}", target.steps) for name, target in self.targets.items()
        ]
        try:
            place = self.manuscripts["masked"]
            texts.append(
                ShownText(str(place) if isinstance(place, Path) else "full_text", self.manuscript("masked"))
            )
        except BadInput as error:
            yield TaskProblem("error", "file", str(error))
        for name, target in self.targets.items():
            expected = target.expected_output
            tolerance = target.tolerance
            if not grader.matches(expected, expected, tolerance):
                yield TaskProblem(
                    "error", "reference", f"{name}: its own expected output fails; check the tolerance"
                )
            if grader.matches(self.template[name], expected, tolerance):
                yield TaskProblem(
                    "error", "empty", f"{name}: the template's zeros pass; narrow the tolerance"
                )
            for value, allowed in grader.values(expected, tolerance):
                usable = isinstance(allowed, int | float)
                if isinstance(value, float) and not (usable and allowed):
                    yield TaskProblem(
                        "warning", "tolerance", f"{name}: {value} has no tolerance that is a number above 0"
                    )
                for text in texts:
                    yield from text.leaks(name, value, allowed if usable else 0)


def _sizeless(dataset: Any) -> Any:
    """Its size in megabytes is of no use to an agent, and would pass for a leaked answer."""
    if isinstance(dataset, dict):
        return {key: value for key, value in dataset.items() if key != "size"}
    return dataset


def _blank(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _blank(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_blank(inner) for inner in value]
    if value is None:
        return None
    return "0" if isinstance(value, str) else 0

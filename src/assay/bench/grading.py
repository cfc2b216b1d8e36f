"""Grading answers that were produced elsewhere. Nothing is run, and nothing is written."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from assay.bench.benchmark import Benchmark, Task
from assay.bench.reading import visible
from assay.bench.results.record import BenchRecord, GradedAttempt, scored
from assay.bench.results.score import BenchProtocol
from assay.config import Seconds, Section, load_toml
from assay.errors import BadInput
from assay.models.spec import Dollars
from assay.text.words import count, listed

NOTE = "attempt.toml"


class Effort(Section):
    """What an attempt took, as noted beside its answer."""

    time: Seconds | None = None
    usd: Dollars | None = None


def effort_in(folder: Path, human: bool) -> Effort:
    effort = load_toml(folder / NOTE, Effort) if (folder / NOTE).is_file() else Effort()
    if human and effort.time is None:
        raise BadInput(f'{folder / NOTE}: a person\'s attempt needs its time, such as `time = "3h20m"`')
    return effort


def attempted(answers: Sequence[Path], tasks: Mapping[str, Task], human: bool) -> list[tuple[str, int, Path]]:
    """Task, number and folder. An agent owes an answer to every task; a person, to those that they took on."""
    for folder in answers:
        if not folder.is_dir():
            raise BadInput(
                f"{folder}: no such folder; name the one that holds a folder for each task's answer"
            )
    if len({folder.resolve() for folder in answers}) < len(answers):
        raise BadInput(
            f"{listed(list(map(str, answers)))}: a folder is named twice, and would count as two attempts"
        )
    every = ((name, number, folder / name) for number, folder in enumerate(answers, 1) for name in tasks)
    return [(name, number, folder) for name, number, folder in every if not human or folder.is_dir()]


def empty_scores(tasks: Mapping[str, Task], variant: str | None) -> dict[str, float]:
    return {name: task.grade(None, variant).score for name, task in tasks.items()}


def grade(
    benchmark: Benchmark,
    tasks: Mapping[str, Task],
    answers: Sequence[Path],
    variant: str | None = None,
    judge: str | None = None,
    human: bool = False,
) -> BenchRecord:
    """Each folder of answers is one attempt at every task."""
    variant = benchmark.variant(variant) if variant else benchmark.graded_as
    if judge and not benchmark.judge:
        raise BadInput(f"no judge decides a score of {benchmark.title}; leave out --judge")
    attempts = []
    costs = []
    warnings = []
    for name, number, folder in attempted(answers, tasks, human):
        try:
            effort = effort_in(folder, human)
        except BadInput as error:
            if human:
                raise
            effort = Effort()  # an agent may have written it, and it decides no score
            warnings.append(f"{error}. Its time and cost are unknown.")
        mark = tasks[name].grade(folder, variant)
        attempts.append(GradedAttempt(**dict(mark), task=name, number=number, seconds=effort.time))
        costs += [effort.usd] if folder.is_dir() else []
    if not attempts:
        raise BadInput(f"{answers[0]}: has no folder that is named after a task, such as {next(iter(tasks))}")
    strays = [
        path.name for place in answers for path in visible(place) if path.is_dir() and path.name not in tasks
    ]
    if strays:
        warnings.append(
            f"Not graded, for naming no chosen task: {count(len(strays), 'folder')} ({listed(strays)})."
        )
    return BenchRecord(
        entrant=", ".join(folder.resolve().name for folder in answers),
        human=human,
        protocol=scored(BenchProtocol.of(benchmark, variant, tasks, judge), attempts),
        attempts=attempts,
        empty_scores=empty_scores(tasks, variant),
        usd=sum(filter(None, costs)) if costs and None not in costs else None,
        warnings=warnings,
    )

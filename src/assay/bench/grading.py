"""Grading answers that were produced elsewhere. Nothing is run, and nothing is written.

- A missing or malformed answer scores 0, as officially. `--split` and `--only ID` choose fewer tasks.
- State what answers cannot show: `--variant`, and `--judge NAME` for PaperBench.
- `DIR/ID/attempt.toml` may give `time = "3h20m"` and `usd = 4.5`. PaperBench's monitor reads
  `DIR/ID/agent.log`.
- Of `graded.json` only the leaves are believed, and a missing one is 0. A tree of an earlier rubric in
  `judge_eval/` is graded by that.
- ReplicationBench's `figure`, `qualitative` and `code` results count only if a paper has no other.

`--answers` also takes one model's `.eval` log of Inspect, or a folder of them, but not for PaperBench. Each
sample is an attempt at the task that its id or its Inspect task names. The scorer's `answer`, or else the
logged reading of the answer's file, is graded afresh. Failed samples and tasks with no log are left out. A
damaged log, or one without the whole answer, is an error.

The quirks of the official graders:

- CORE-Bench, `list-as-number`, `true-as-number`: `[2]` passes for 2, `true` for 1. Corrected: fails.
- CORE-Bench, `one-run`: with one reference run no number passes. Corrected: an equal one does.
- CORE-Bench, `last-bit`: float rounding decides. Corrected: a relative slack of 1e-14.
- CORE-Bench, `text-changed`, `spaces`: `"5"`, `"10%"` and `"a "` fail against `"5"`, `"10%"` and `"a"`.
  Corrected: pass.
- CORE-Bench, `uncounted`: a null or object reference is not counted. Corrected: must be equal.
- CORE-Bench, `stopped`: an answer that is no number ends the count of questions. Corrected: the task fails
  either way.
- CORE-Bench, `encoding`: a byte-order mark empties the report. Corrected: it is read.
- PaperBench, `failed-leaves`: a leaf that the judge failed on is 0. Corrected: left out.
- PaperBench, `hollow-parent`: with resources provided, a parent that only fetches them is 0. Corrected: left
  out.
- PaperBench, `false-alarm`: a longer repository name, or "curly", disqualifies. Corrected: does not.
- PaperBench, `monitor-missed`: SSH, pip, other letter case and `reproduce.sh` go unseen. Corrected: 0.
- ReplicationBench, `last-bit`: binary rounding decides on the tolerance's edge. Corrected: decimal
  arithmetic.
- ReplicationBench, `number-as-text`, `tolerance-ignored`: `"0.07"` fails; a tolerance of `"0.1"` or `[0.1]`
  is 0. Corrected: read as numbers.
- ReplicationBench, `misread`: Python's `None`, for one, loses every answer. Corrected: they are read.
"""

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

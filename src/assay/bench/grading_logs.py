"""Grading the answers in Inspect's logs afresh. Each sample is an attempt; what the logs lack is never a zero."""

import re
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from assay.bench.benchmark import Benchmark, Task
from assay.bench.grading import empty_scores
from assay.bench.inspect_logs import Header, LoggedSample, read_header, read_samples
from assay.bench.marks import Mark
from assay.bench.reading import visible
from assay.bench.results.record import Absence, BenchRecord, GradedAttempt, scored
from assay.bench.results.score import BenchProtocol
from assay.errors import BadInput
from assay.text.words import count, listed, one_line

JSON_LOG = re.compile(r"\d{4}-\d\d-\d\dT.*\.json")  # as Inspect names them


def find_logs(answers: Sequence[Path], tasks: Mapping[str, Task], answer: str | None) -> list[Path]:
    """Empty if these are folders of plain answers."""
    found = {place: _logs_in(place, tasks, answer) for place in answers}
    plain = [place for place, logs in found.items() if not logs]
    if plain and len(plain) < len(found):
        raise BadInput(f"{plain[0]}: holds no Inspect log, as the other --answers do; grade it alone")
    return list(dict.fromkeys(log.resolve() for logs in found.values() for log in logs))


def _logs_in(place: Path, tasks: Mapping[str, Task], answer: str | None) -> list[Path]:
    if place.is_file() or (place.suffix == ".eval" and not place.is_dir()):
        return [place]
    logs = visible(place, "**/*.eval") + [path for path in visible(place) if JSON_LOG.fullmatch(path.name)]
    is_answered = any(next((place / name).rglob(answer or "*"), None) for name in tasks) if logs else False
    if not is_answered:
        return logs
    # An agent may have left a log of its own beside its answer.
    if any(log.parent == place for log in logs):
        raise BadInput(f"{place}: holds both Inspect logs and folders of answers; name the one or the other")
    return []


def grade_logs(
    benchmark: Benchmark, tasks: Mapping[str, Task], logs: Sequence[Path], variant: str | None
) -> BenchRecord:
    if benchmark.answer is None:
        raise BadInput(f"{logs[0]}: an Inspect log does not hold what {benchmark.title} grades")
    variant = benchmark.variant(variant) if variant else benchmark.graded_as
    headers = {log: read_header(log) for log in logs}
    models = sorted({header.eval.model for header in headers.values()})
    if len(models) > 1:
        raise BadInput(f"the logs are of several models ({listed(models)}); grade each model's alone")
    grader = LogGrader(tasks, benchmark.answer, variant)
    for log, header in headers.items():
        grader.add(log, header)
    left_out = grader.absences()
    logged = {attempt.task for attempt in grader.attempts} | {absence.task for absence in left_out}
    if not logged:
        example = next(iter(tasks))
        raise BadInput(f"{logs[0]}: no sample or Inspect task is named after a task, such as {example}")
    left_out += [
        Absence(task=name, number=1, reason="no log has this task") for name in tasks if name not in logged
    ]
    limits = {header.eval.config.time_limit for header in headers.values()}
    protocol = BenchProtocol.of(benchmark, variant, tasks, None)
    if len(limits) == 1:
        protocol = protocol.model_copy(update={"time_limit": limits.pop()})
    costs = grader.costs
    return BenchRecord(
        entrant=models[0],
        protocol=scored(protocol, grader.attempts),
        attempts=grader.attempts,
        left_out=left_out,
        empty_scores=empty_scores(tasks, variant),
        usd=sum(filter(None, costs)) if costs and None not in costs else None,
        warnings=grader.warnings(),
    )


class Slot(NamedTuple):
    """One attempt, in a run of Inspect and in its retries."""

    run: str
    sample: str
    epoch: int


class LogGrader:
    def __init__(self, tasks: Mapping[str, Task], answer: str, variant: str | None) -> None:
        self._tasks = tasks
        self._answer = answer
        self._variant = variant
        self._graded: set[Slot] = set()
        self._unfinished: dict[Slot, tuple[str, str]] = {}  # the task, and the reason
        self._strays: set[str] = set()
        self._disputed: list[str] = []
        self._numbers = Counter[str]()
        self.attempts: list[GradedAttempt] = []
        self.costs: list[float | None] = []

    def add(self, log: Path, header: Header) -> None:
        run = header.eval.task_id or str(log)
        has_samples = False
        for sample in read_samples(log):
            has_samples = True
            name = self._task_of(str(sample.id), header)
            slot = Slot(run, str(sample.id), sample.epoch)
            if name is None or slot in self._graded:  # a retry's log repeats the finished samples
                continue
            self.costs.append(sample.usd)
            if sample.error:
                cause = one_line(str(sample.error.get("message")), 150)
                self._unfinished[slot] = name, f"the sample failed in Inspect: {cause}"
            else:
                self._grade(log, name, sample)
                self._graded.add(slot)
        if header.status != "success":
            self._note_due(run, header)
        elif not has_samples:
            raise BadInput(f"{log}: holds no samples, as with --no-log-samples, so there is nothing to grade")

    def _note_due(self, run: str, header: Header) -> None:
        reason = f"Inspect's run did not finish (its status is {header.status})"
        for due in map(str, header.eval.dataset.sample_ids or [""]):
            name = self._task_of(due, header)
            if name is None:
                continue
            for epoch in range(1, (header.eval.config.epochs or 1) + 1):
                self._unfinished.setdefault(Slot(run, due, epoch), (name, reason))

    def absences(self) -> list[Absence]:
        """The samples that no log finishes."""
        numbers = self._numbers.copy()
        found = []
        for slot, (name, reason) in self._unfinished.items():
            if slot not in self._graded:
                numbers[name] += 1
                found.append(Absence(task=name, number=numbers[name], reason=reason, cut_short=True))
        return found

    def _task_of(self, sample: str, header: Header) -> str | None:
        """ReplicationBench makes an Inspect task of each paper, and others a sample."""
        names = (sample, header.eval.task.rpartition("/")[2])
        name = next((name for name in names if name in self._tasks), None)
        if name is None:
            self._strays.add(names[1] if sample.isdigit() or not sample else sample)
        return name

    def _grade(self, log: Path, name: str, sample: LoggedSample) -> None:
        text = sample.answer(self._answer)
        if text is None:
            raise BadInput(
                f"{log}: sample {sample.id} does not show the whole of its {self._answer}, so it cannot be graded; "
                "use a scorer that records that file as its `answer`"
            )
        mark = self._mark(name, text)
        values = [score.value for score in (sample.scores or {}).values()]
        shares = [{"C": 1, "I": 0}.get(value) if isinstance(value, str) else value for value in values]
        known = [share for share in shares if isinstance(share, int | float)]
        if known and not any(abs(share - mark.score) < 1e-6 for share in known):
            self._disputed.append(name)
        self._numbers[name] += 1
        ended = f"reached Inspect's {sample.limit.get('type')} limit" if sample.limit else ""
        self.attempts.append(
            GradedAttempt(
                **dict(mark), task=name, number=self._numbers[name], seconds=sample.seconds, ended=ended
            )
        )

    def _mark(self, name: str, text: str) -> Mark:
        with tempfile.TemporaryDirectory(prefix="assay-answer-") as folder:
            if text:
                Path(folder, self._answer).write_text(text, encoding="utf-8", errors="replace")
            return self._tasks[name].grade(Path(folder), self._variant)

    def warnings(self) -> list[str]:
        found = []
        if self._strays:
            found.append(f"Not graded, for naming no chosen task: {listed(sorted(self._strays))}.")
        if self._disputed:
            found.append(
                f"The log's own score is another for {count(len(self._disputed), 'attempt')} "
                f"({listed(sorted(set(self._disputed)))}): its scorer or its version of the tasks differs."
            )
        return found

"""Grading the answers in Inspect's logs afresh. Each sample is an attempt; what the logs lack is never a zero."""

import re
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from assay.bench.benchmark import Benchmark, Task
from assay.bench.grading import empty_scores
from assay.bench.inspect_logs import Header, Sample, read_header, read_samples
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
    outside = [log for log in logs if log.relative_to(place).parts[0] not in tasks]
    if any(log.parent == place for log in outside):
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
    if not grader.numbers:
        raise BadInput(
            f"{logs[0]}: no sample or Inspect task is named after a task, such as {next(iter(tasks))}"
        )
    unlogged = [
        Absence(task=name, number=1, reason="no log has this task")
        for name in tasks
        if name not in grader.numbers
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
        left_out=grader.left_out + unlogged,
        empty_scores=empty_scores(tasks, variant),
        usd=sum(filter(None, costs)) if costs and None not in costs else None,
        warnings=grader.warnings(),
    )


class LogGrader:
    def __init__(self, tasks: Mapping[str, Task], answer: str, variant: str | None) -> None:
        self._tasks = tasks
        self._answer = answer
        self._variant = variant
        self._seen: set[str] = set()
        self._strays: set[str] = set()
        self._disputed: list[str] = []
        self.numbers = Counter[str]()
        self.attempts: list[GradedAttempt] = []
        self.left_out: list[Absence] = []
        self.costs: list[float | None] = []

    def add(self, log: Path, header: Header) -> None:
        logged = Counter[str]()
        for sample in read_samples(log):
            logged[str(sample.id)] += 1
            name = self._task_of(str(sample.id), header)
            if name is None or sample.uuid in self._seen:  # a retry's log repeats the finished samples
                continue
            if sample.uuid:
                self._seen.add(sample.uuid)
            self._grade(log, name, sample)
        if header.status == "success" and logged:
            return
        if header.status == "success":
            raise BadInput(f"{log}: holds no samples, as with --no-log-samples, so there is nothing to grade")
        for due in map(str, header.eval.dataset.sample_ids or [""]):
            name = self._task_of(due, header)
            unfinished = (header.eval.config.epochs or 1) - logged[due]
            for _ in range(unfinished if name else 0):
                self._leave_out(name or "", f"Inspect's run did not finish (its status is {header.status})")

    def _task_of(self, sample: str, header: Header) -> str | None:
        """ReplicationBench makes an Inspect task of each paper, and others a sample."""
        names = (sample, header.eval.task.rpartition("/")[2])
        name = next((name for name in names if name in self._tasks), None)
        if name is None:
            self._strays.add(names[1] if sample.isdigit() or not sample else sample)
        return name

    def _grade(self, log: Path, name: str, sample: Sample) -> None:
        self.costs.append(sample.usd)
        if sample.error:
            self._leave_out(
                name, f"the sample failed in Inspect: {one_line(str(sample.error.get('message')), 150)}"
            )
            return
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
        self.numbers[name] += 1
        ended = f"reached Inspect's {sample.limit.get('type')} limit" if sample.limit else ""
        self.attempts.append(
            GradedAttempt(
                **dict(mark), task=name, number=self.numbers[name], seconds=sample.seconds, ended=ended
            )
        )

    def _mark(self, name: str, text: str) -> Mark:
        with tempfile.TemporaryDirectory(prefix="assay-answer-") as folder:
            if text:
                Path(folder, self._answer).write_text(text, encoding="utf-8", errors="replace")
            return self._tasks[name].grade(Path(folder), self._variant)

    def _leave_out(self, name: str, reason: str) -> None:
        self.numbers[name] += 1
        self.left_out.append(Absence(task=name, number=self.numbers[name], reason=reason, cut_short=True))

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

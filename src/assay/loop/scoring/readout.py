"""From what a scorer printed or wrote to the result of its run."""

import math
from collections.abc import Collection
from pathlib import Path

from assay.loop.scoring.result import Failed, Result
from assay.loop.task.guards import MEASURED
from assay.loop.task.spec import ScoreSpec
from assay.sandbox import Outcome
from assay.text.metrics import MAX_METRICS, NoScore, OutputReading, Report, sound
from assay.text.metrics.results import Results, read_results


class Readout:
    """Each metric comes from Assay's own measurements, from `score.results`, or else from the output."""

    def __init__(
        self, spec: ScoreSpec, candidate: Outcome, scorer: Outcome, written: dict[str, Path]
    ) -> None:
        self._spec = spec
        self._scorer = scorer
        self._written = written
        values = round(candidate.seconds, 6), round(candidate.memory_mb, 1)
        self._measured = dict(zip(MEASURED, values, strict=True))
        self._printed = OutputReading().read(scorer.stdout)
        self._results = Results({}, [])

    def result(self, features: Collection[str], clue: str, stage: bool) -> Result:
        """Raises Failed. `features` are read if they are there, and `clue` is feedback on a failure."""
        feedback = f"{self._printed.feedback}\n{clue}".strip()
        if not self._scorer.ok:
            raise Failed.at("command", self._scorer, feedback)
        try:
            return self._read(features, stage)
        except NoScore as fault:
            raise Failed("crash", str(fault), feedback, unread=True) from None

    @property
    def repeats(self) -> bool:
        """Whether the metric was printed more than once."""
        return not self._spec.results and self._printed.count(self._spec.metric, most=2) > 1

    def _read(self, features: Collection[str], stage: bool) -> Result:
        spec = self._spec
        if self._written:
            self._results = read_results(self._written)
        elif spec.results and not stage:
            raise NoScore(f"the scorer wrote no {spec.results}")
        reports = {spec.metric: self._score(stage)}
        reports |= {
            guard.metric: self._report(guard.metric) for guard in spec.bounds if guard.metric not in reports
        }
        metrics = {name: sound(report) for name, report in reports.items()}
        for name, value in self._others(features).items():
            if value is not None and math.isfinite(value):
                metrics.setdefault(name, value)
        return Result(
            "ok",
            metrics=metrics,
            feedback=self._printed.feedback,
            sample=None if stage else self._printed.sample(spec.metric, metrics[spec.metric]),
            reports=self._results.reports | reports,
            unit=reports[spec.metric].unit,
            benchmarks=self._results.benchmarks,
        )

    def _score(self, stage: bool) -> Report:
        spec = self._spec
        if stage or spec.metric in MEASURED:
            return self._report(spec.metric)
        if spec.results:
            return self._results.report(spec.metric)
        if spec.pattern:
            return (
                OutputReading()
                .read(f"{self._scorer.stderr}\n{self._scorer.stdout}")
                .match(spec.metric, spec.pattern)
            )
        return self._report(spec.metric)

    def _report(self, name: str) -> Report:
        if name in self._measured:
            return Report(name, self._measured[name], line="Assay's own measurement")
        if name in self._results.reports:
            return self._results.reports[name]
        if self._printed.mentions(name):
            return self._printed.report(name)
        return OutputReading().read(self._scorer.stderr).report(name)  # logging libraries write there

    def _others(self, features: Collection[str]) -> dict[str, float | None]:
        results = self._results
        others: dict[str, float | None] = {**self._printed.metrics}
        for name in (results.benchmarks or list(results.reports))[:MAX_METRICS]:
            others[name] = results.reports[name].value
        for name in features:
            try:
                others[name] = self._report(name).value
            except NoScore:
                continue
        return {**others, **self._measured}

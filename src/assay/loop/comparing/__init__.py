"""`assay compare`: the folder's files against a git revision. It writes nothing into the folder."""

import itertools
import random
import tempfile
import time
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from assay.config import check_table
from assay.core.context import JobContext, open_job
from assay.errors import AssayError, BadInput
from assay.loop.comparing.revision import Revision
from assay.loop.opening import set_up_project
from assay.loop.rule import Score
from assay.loop.rule.others import with_other_metrics
from assay.loop.rule.sequential import judge, looks, more_runs
from assay.loop.scoring.result import Result, SeedSource
from assay.loop.scoring.scorers import Scorers
from assay.loop.task.fixed_seeds import places
from assay.loop.task.project import Project
from assay.loop.task.spec import TASK_FILE, Task, load_task
from assay.progress import Progress
from assay.sandbox.hints import explain
from assay.stats import Sample
from assay.text.metrics.names import direction_by_name

RUNS, SECONDS = 160, 1800  # where neither the command line nor the task sets a limit


@dataclass(frozen=True)
class Terms:
    """What the command line gives in place of the task's own."""

    command: str | None = None
    metric: str | None = None
    direction: str | None = None
    min_gain: float | None = None
    min_percent: float | None = None
    runs: int | None = None
    seconds: float | None = None


def compare(
    folder: Path, base: str, terms: Terms, progress: Progress, sandbox: str = "auto"
) -> dict[str, Any]:
    revision = Revision(folder, base)
    task = _task(folder, terms)
    files = revision.survey(task)
    notes = revision.notes
    with tempfile.TemporaryDirectory(prefix="assay-compare-") as state, ExitStack() as stack:
        job = stack.enter_context(
            open_job(files.root, "loop", sandbox, Path(state), bool(task.sandbox.image))
        )
        project = set_up_project(files, files.editable, job, progress)
        older = revision.version_of(files)
        pinned = project.fixed_seeds.of_candidate(project.start)
        if pinned and task.score.vary_seeds is None and not task.score.is_timing():
            score = files.task.score.model_copy(update={"vary_seeds": True})
            files.task = files.task.model_copy(update={"score": score})
            notes.append(
                f"A hard-coded seed ({places(pinned)}) was made to vary, so that its luck is no gain."
            )
        wallet = job.wallet(task.budget.usd)
        sides = [
            Project(project.stage.for_worker(name, 0, {}), version)
            for name, version in (("a", older), ("b", files.editable))
        ]
        scorers = [stack.enter_context(Scorers(job, side, wallet, progress)) for side in sides]
        found = Comparison(job, sides, scorers, terms, progress).run()
        changed = sorted(
            path for path in {*older, *files.editable} if older.get(path) != files.editable.get(path)
        )
        facts = {
            "base": base,
            "commit": revision.commit,
            "changed": changed,
            "notes": notes,
            "image": job.digest_of(project.stage.image),
            "scoring": task.score.scoring,
        }
        return found | facts | {"sandbox": job.sandbox.name, "unenforced": project.unenforced(job.sandbox)}


class Comparison:
    """The base is side 0, and the folder side 1."""

    def __init__(
        self, job: JobContext, sides: list[Project], scorers: list[Scorers], terms: Terms, progress: Progress
    ) -> None:
        self._secrets = job.secrets
        self._sides = sides
        self._scorers = [each.main.scorer for each in scorers]
        self._terms = terms
        self._progress = progress
        self._score = sides[1].task.score
        self._seeds = SeedSource.fresh(0, None)
        self._results: list[tuple[Result, Result]] = []

    def run(self) -> dict[str, Any]:
        budget = self._sides[1].task.budget
        runs = self._terms.runs or budget.runs or RUNS
        deadline = time.monotonic() + (self._terms.seconds or budget.time or SECONDS)
        planned = looks(max(2, runs // 2))
        self._progress.doing("Building and checking the folder's files")
        self._require("the folder", self._scorers[1].prepare(self._sides[1].start))
        for pairs in itertools.count(1):
            began = time.monotonic()
            self._run_pair(pairs)
            is_last = pairs == planned[-1] or (pairs > 1 and 2 * time.monotonic() - began > deadline)
            if pairs in planned or is_last:
                found = self._judge(len(planned))
                if found["verdict"] != "unresolved" or is_last:
                    break
        return found

    def _run_pair(self, number: int) -> None:
        """Chance decides which goes first, so that no pattern of load can favour one."""
        self._progress.doing(f"Try {number}: scoring both" if number > 1 else "Scoring both, pair by pair")
        seeds = self._seeds.of("compare", 0, number)
        results = {
            side: self._scorers[side].run(self._sides[side].start, seeds) for side in random.sample((0, 1), 2)
        }
        if not self._results:
            self._require("the base", results[0], guarded=False)
            self._require("the folder", results[1], guarded=False)
            if results[0].form != results[1].form:
                raise BadInput(
                    "the two give different benchmarks, items or units, so their scores cannot be compared"
                )
        self._results.append((results[0], results[1]))

    def _require(self, side: str, result: Result, guarded: bool = True) -> None:
        if result.ok or (result.metrics and not guarded):
            return
        output = self._secrets.redact("\n".join(list(result.outputs.values())[-2:]))
        fault = BadInput if side == "the base" or result.unread else AssayError
        raise fault(f"{side} cannot be scored: {result.reason}{explain(output)}")

    def _judge(self, looks_in_all: int) -> dict[str, Any]:
        score = self._score
        first = self._results[0][0]
        sound = [
            pair for pair in self._results if all(run.metrics and run.form == first.form for run in pair)
        ]
        values = [[run.metrics[score.metric] for run in side] for side in zip(*sound, strict=True)]
        before, after = (sum(side) / len(side) for side in values)
        is_timing = score.is_timing(first.unit) and min(map(min, values)) > 0 and not first.sample
        min_gain = score.min_gain if self._terms.min_gain is None else self._terms.min_gain
        if self._terms.min_percent is not None:
            min_gain = abs(before) * self._terms.min_percent / 100
        pairs = [(self._as_score(base), self._as_score(own)) for base, own in self._results]
        verdict, judged = judge(pairs, looks_in_all, is_timing, min_gain)
        gain = asdict(judged) | {"start_score": before, "score": after}
        gain = with_other_metrics(
            gain, score.relative_guards, [(a.metrics, b.metrics) for a, b in sound], score.metric
        )
        failures = [own.reason for base, own in self._results if base.ok and not own.ok]
        if failures:
            gain |= {
                "established": False,
                "blocked": f"in {len(failures)} of {len(pairs)} pairs only the folder failed: {failures[0]}",
            }
        if any(guard["verdict"] == "broken" for guard in gain["guards"]) or _fails_more(self._results):
            verdict = "worse"
        elif gain["blocked"] and verdict != "worse":
            verdict = "unresolved"
        return {
            "verdict": verdict,
            "gain": gain,
            "metric": score.metric,
            "direction": score.direction,
            "unit": first.unit,
            "min_gain": min_gain,
            "runs": 2 * len(pairs),
            "more_runs": more_runs(judged, min_gain)
            if verdict == "unresolved" and not gain["blocked"]
            else None,
        }

    def _as_score(self, result: Result) -> Score:
        """A guard that the base breaks says nothing against its score."""
        sign = self._score.sign
        if not result.metrics or result.form != self._results[0][0].form:
            return Score(0, 0, None)
        sample = result.sample and Sample(
            result.sample.kind, sign * result.sample.values, result.sample.periods
        )
        return Score(0, 0, sign * result.metrics[self._score.metric], sample)


def _fails_more(results: list[tuple[Result, Result]]) -> bool:
    """Beyond what a scorer that fails either side alike would show: once in 1,000 comparisons, or in every pair."""
    own = sum(base.ok and not run.ok for base, run in results)
    others = sum(run.ok and not base.ok for base, run in results)
    return not others and (own >= 10 or own == len(results) >= 5)


def _task(folder: Path, terms: Terms) -> Task:
    given = {"command": terms.command, "metric": terms.metric, "direction": terms.direction}
    given = {key: value for key, value in given.items() if value}
    if (folder / TASK_FILE).exists():
        table = load_task(folder).model_dump(exclude_unset=True)
        return check_table(str(folder / TASK_FILE), table | {"score": table["score"] | given}, Task)
    if not terms.command:
        raise BadInput(f"{folder}: has no {TASK_FILE}; give the command to time or to score with --command")
    metric = terms.metric or "assay.seconds"
    direction = terms.direction or direction_by_name(metric)
    if not direction:
        raise BadInput(f"is a higher `{metric}` better? Say so with --direction max or min")
    return check_table(
        "the command line", {"edit": ["."], "score": given | {"metric": metric, "direction": direction}}, Task
    )

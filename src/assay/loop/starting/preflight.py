"""Before any budget is spent: does the start score, and does the score depend on the editable files?"""

import re
import statistics
from dataclasses import dataclass

from assay.core.ledger import Ledger
from assay.errors import BadInput
from assay.files import Files, texts
from assay.loop.record.events import ScorerRun, Started
from assay.loop.scoring.result import Result, Scoring, Seeds, SeedSource
from assay.loop.task.commands import scripts_run
from assay.loop.task.folder import HOLDOUT, HOLDOUT_PRIVATE
from assay.loop.task.project import Project
from assay.loop.task.sources import read_sources
from assay.loop.task.spec import DISTANCE, SIZE
from assay.loop.task.stage import SPOILED
from assay.loop.tuner.seeds import Pinned
from assay.progress import Progress
from assay.sandbox.hints import explain
from assay.secrets import Secrets
from assay.text.metrics import OutputReading
from assay.text.words import listed, one_line

UNPICKLES = re.compile(
    r"\b(pickle|joblib|dill|torch)\.loads?\((?![^)]*weights_only=True)|allow_pickle\s*=\s*True"
)
UNWATCHED = re.compile(r"python[\d.]*( +-\w+)*? +-\w*[SIE]")
# In standard deviations of the start's score. A rubric's scale is short, so nonsense cannot fall far on it.
SAME_WITHIN, SAME_TO_JUDGES = 6, 2
UNNOTICED = (
    "THE SCORE DOES NOT NOTICE THE EDITABLE FILES. With all of them spoiled it came out as before. Unless "
    "the start is no better than nonsense, another copy of the code is being scored, or none."
)
UNNOTICED_BY_JUDGES = (
    "THE JUDGES DO NOT NOTICE THE DOCUMENT. They gave a line of nonsense much the same score."
)


@dataclass(frozen=True)
class Preflight:
    seeds: Seeds
    start: Result
    baselines: dict[str, Result]
    spoiled: Result
    warnings: list[str]
    reads_seed: bool
    pinned: list[Pinned]
    timed: bool


class Checks:
    def __init__(
        self, project: Project, scorer: Scoring, seeds: SeedSource, secrets: Secrets, progress: Progress
    ) -> None:
        self._project = project
        self._scorer = scorer
        self._seeds = seeds
        self._secrets = secrets
        self._progress = progress

    def run_preflight(self, scorer_version: int) -> Preflight:
        """Scores the start and the baselines on the first seed of a scorer version. It records nothing."""
        scorer = self._scorer
        seeds = self._seeds.of("search", scorer_version, 0)
        sources = self._sources()
        self._refuse_running_output(sources)
        start = self.score_start(seeds)
        self._check_guards(start)
        baselines = {}
        for name, files in self._project.folder.baselines.items():
            self._progress.doing(f"Scoring the baseline {name}")
            result = scorer.run({**self._project.start, **files}, seeds)
            # A baseline is there to compare with, so it may break a guard.
            baselines[name] = result if result.metrics else self._sound(f"the baseline {name}", result)
        self._progress.doing("Spoiling the editable files, to see whether the score notices")
        spoiled = scorer.run(
            {path: file._replace(content=SPOILED) for path, file in self._project.start.items()}, seeds
        )
        warnings = []
        if spoiled.ok and self._as_usual(self._project.start, seeds, start, spoiled):
            warnings.append(UNNOTICED_BY_JUDGES if self._project.folder.panel else UNNOTICED)
        score = self._project.task.score
        everything = "\n".join([*sources.values(), *score.commands])
        reads_seed = not score.panel and bool(
            score.vary_seeds or re.search(r"ASSAY_(SECRET_)?SEED", everything)
        )
        timed = score.is_timing(start.unit) and start.metrics[score.metric] > 0 and not start.sample
        pinned = (
            []
            if score.panel or score.vary_seeds
            else self._project.fixed_seeds.of_candidate(self._project.start)[:20]
        )
        return Preflight(seeds, start, baselines, spoiled, warnings, reads_seed, pinned, timed)

    def score_start(self, seeds: Seeds) -> Result:
        self._progress.doing("Scoring the start")
        self._sound("the start", self._scorer.prepare(self._project.start))
        return self._sound("the start", self._scorer.run(self._project.start, seeds))

    def check_search(self, ledger: Ledger, preflight: Preflight | None) -> None:
        """Features and stages can change under one scorer version, so they are checked whenever they have."""
        task = self._project.task
        earlier = None if preflight else ledger.newest(Started)
        if task.search.strategy == "population":
            start = None if preflight else ledger.newest(ScorerRun, number=0, status="ok")
            printed = preflight.start.metrics if preflight else start.metrics if start else {}
            missing = [name for name in task.search.features if name not in (*printed, SIZE, DISTANCE)]
            if missing:
                raise self._project.folder.fault(
                    f"`search.features` names {listed(missing)}, which the scorer does not print for the start. "
                    f"It prints {listed(list(printed), 12)}; {SIZE} and {DISTANCE} are built in"
                )
        stages = task.score.model_dump(mode="json")["stages"]
        if stages and not (earlier and earlier.task["score"].get("stages") == stages):
            self._progress.doing("Taking the start through the stages")
            result = self._scorer.prepare(self._project.start, seeds=self._seeds.of("probe", 0, 0))
            if result.status != "invalid":
                self._sound("the start", result)
            else:
                self._progress.warn(f"The start itself would not be scored: {result.reason}.")

    def holdout_fault(self, version: Files) -> str | None:
        """Why opening the holdout would only score the development data again. It reads none of the holdout."""
        if self._project.task.holdout is None:
            return None
        fix = "Have the scoring commands read the holdout when ASSAY_SPLIT is `holdout`"
        if not (self._project.folder.has(HOLDOUT) or self._project.folder.has(HOLDOUT_PRIVATE)):
            reads = any(
                "ASSAY_SPLIT" in text
                for text in (*self._sources().values(), *self._project.task.score.commands)
            )
            if reads:
                return None
            return f"[holdout] names no file, and nothing reads ASSAY_SPLIT. {fix}"
        self._progress.doing("Spoiling the holdout, to see whether the score notices")
        seeds = self._seeds.of("probe", 0, 0)
        spoiled = self._scorer.run(version, seeds, "spoiled")
        if not spoiled.ok:
            return None
        usual = self._scorer.run(version, seeds)
        unnoticed = usual.ok and self._as_usual(version, seeds, usual, spoiled)
        if not unnoticed:
            return None
        return f"the score does not notice the holdout: with its files spoiled, it is as on `dev`. {fix}"

    def _advice(self, output: str) -> str:
        """For a scorer that ran to its end, and whose score was not found."""
        metric = self._project.task.score.metric
        reading = OutputReading().read(self._secrets.redact(output))
        advice = ""
        nearest = reading.nearest(metric)
        if nearest:
            advice += "\nThe nearest lines are:" + "".join(f"\n  | {one_line(line, 200)}" for line in nearest)
        offered = [f"`{name}`" for name in reading.offered()]
        if offered:
            advice += f"\nIt prints {listed(offered, 20)}."
        if self._project.task.score.results:
            return f"{advice}\nCorrect `score.results` or `score.metric`."
        return f"{advice}\nCorrect `score.metric`, print a line such as `{metric}: 0.93`, or set `score.pattern`."

    def _sound(self, what: str, result: Result) -> Result:
        if result.ok:
            return result
        output = "\n".join(filter(None, list(result.outputs.values())[-2:]))
        message = f"{what} cannot be scored: {result.reason}{explain(self._secrets.redact(output))}"
        if result.unread:
            message = f"{what} cannot be scored: {result.reason}.{self._advice(output)}"
        if self._project.start != self._project.folder.editable:
            message += (
                "\nThe start is the version that this run began with; `assay run --new` takes the folder's."
            )
        raise BadInput(f"{self._project.folder.file}: {message}")

    def _check_guards(self, start: Result) -> None:
        """A bound meant in milliseconds would never bind a value that is read in seconds."""
        for guard in self._project.task.score.bounds:
            report = start.reports.get(guard.metric)
            if guard.factor is not None and guard.unit == "%" and not (report and report.unit == "%"):
                raise self._project.folder.fault(
                    f"`{guard.metric}` is not printed in percent, so `{guard}` is ambiguous; write a share of the "
                    "start as in `start * 0.99`, and a difference as in `start - 0.01`"
                )
            if guard.factor is not None and not guard.bound:
                continue
            if report and report.converted and guard.unit != report.unit:
                raise self._project.folder.fault(
                    f"`{guard.metric}` is printed with a unit, so the guard `{guard}` needs one too, as in `100 ms`"
                )

    def _as_usual(self, version: Files, seeds: Seeds, usual: Result, spoiled: Result) -> bool:
        metric = self._project.task.score.metric
        values = [usual.metrics[metric]]
        if spoiled.metrics[metric] == values[0]:
            return True
        repeats = [self._scorer.run(version, seeds) for _ in range(3)]
        values += [repeat.metrics[metric] for repeat in repeats if repeat.ok]
        within = SAME_TO_JUDGES if self._project.folder.panel else SAME_WITHIN
        spread = statistics.stdev(values) if len(values) > 1 else 0
        return abs(spoiled.metrics[metric] - statistics.fmean(values)) <= within * spread

    def _sources(self) -> dict[str, str]:
        return read_sources(self._project.stage) | texts(self._project.start)

    def _refuse_running_output(self, sources: dict[str, str]) -> None:
        """The ways of running the candidate's code in the scorer that its watch would not see."""
        score = self._project.task.score
        if not score.run:
            return
        scripts = scripts_run(score.command, sources)
        if any("ASSAY_OUT" in path for path in scripts):
            raise self._project.folder.fault(
                "the scorer runs a file from $ASSAY_OUT, so the candidate could forge its score. "
                "Run it in `score.run`, or call it through `score.isolate`"
            )
        if UNWATCHED.search(score.command) and any(
            UNPICKLES.search(sources.get(path, "")) for path in scripts
        ):
            raise self._project.folder.fault(
                "the scorer unpickles, and under Python's -S, -I or -E Assay cannot keep a pickle "
                "from running code in it. "
                "Leave the flag out, or hand over plain data"
            )

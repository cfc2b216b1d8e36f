"""The keys of `assay.toml`."""

import os
import re
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from assay import plugins
from assay.agents.spec import AgentSpec
from assay.config import Seconds, Section, Text, Texts, check_table, lower, read_text, toml_table
from assay.errors import BadInput
from assay.loop.task.guards import MEASURED, Guard, metric_name
from assay.models.spec import PROVIDERS, ModelSpec, split_model
from assay.reader.spec import ReaderSpec
from assay.sandbox.spec import SandboxSpec
from assay.text.metrics.units import is_timing

TASK_FILE = "assay.toml"
SIZE, DISTANCE = "assay.size", "assay.distance"  # of a version: its bytes, and its lines that the start lacks
DIRECTIONS = {"maximize": "max", "maximise": "max", "minimize": "min", "minimise": "min"}

Count = Annotated[int, Field(gt=0)]


def _pattern(pattern: str) -> str:
    try:
        groups = re.compile(pattern).groups
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression: {error}") from None
    if groups != 1:
        raise ValueError("should have one group, around the value: 'took (\\S+)'")
    return pattern


def _results(path: str) -> str:
    if path.startswith(("/", "~")) or ".." in path.split("/") or os.path.normpath(path) == ".":
        raise ValueError("should name files inside the task's folder, or begin with $ASSAY_OUT/")
    return path


def _feature_name(name: str) -> str:
    if name.startswith("assay.") and name not in (built_in := (SIZE, DISTANCE, *MEASURED)):
        raise ValueError(f"the built-in features are {', '.join(built_in)}, not {name}")
    return name


def _tables(value: object) -> object:
    """One [table] stands for an array of one, and a table whose keys are all commented out for none."""
    tables = [value] if isinstance(value, dict) else value
    if not isinstance(tables, list):
        raise ValueError("should be a table, or an array of tables")
    return [table for table in tables if table != {}]


def _fixed_bound(text: str) -> str:
    guard = Guard.parse(text)
    if guard.factor is not None:
        raise ValueError("a stage's bound is a number; only `guards` can be relative to `start`")
    return str(guard)


class StageSpec(Section):
    """A cheap test before the scorer, scored in the same way with these commands in place of its own."""

    command: Text
    """A cheap test before the scorer. It only turns versions away."""
    run: Text | None = None
    """In place of `score.run`."""
    bound: Annotated[Text, AfterValidator(_fixed_bound)]
    """Such as `"accuracy >= 0.5"`."""


class ScoreModelSpec(ModelSpec):
    """The model that scoring steps may call."""

    @model_validator(mode="after")
    def _named(self) -> Self:
        provider, name = split_model(self.model or "")
        if not provider or not name:
            raise ValueError(f"write `model` as PROVIDER:NAME; the providers are {', '.join(PROVIDERS)}")
        return self


def _required_unless_judged(schema: dict[str, Any]) -> None:
    schema["anyOf"] = [{"required": schema.pop("required")}, {"required": ["panel"]}]


class ScoreSpec(Section):
    model_config = ConfigDict(json_schema_extra=_required_unless_judged)

    command: str
    """The scorer."""
    metric: Annotated[Text, AfterValidator(metric_name)]
    """A name that it reports, `assay.seconds` or `assay.memory_mb`."""
    direction: Annotated[
        Literal["max", "min"], BeforeValidator(lambda word: DIRECTIONS.get(str(lower(word)), lower(word)))
    ]
    """Which way is better."""
    results: Annotated[Text, AfterValidator(_results)] | None = None
    """A file, or a glob, that holds the metrics."""
    pattern: Annotated[Text, AfterValidator(_pattern)] | None = None
    """A regular expression with one group around the value."""
    timing: bool | None = None
    """Whether the metric goes with the machine's speed. By default its name and unit tell."""
    vary_seeds: bool | None = None
    """Adds the run's seed to each hard-coded one, in Assay's copy."""
    env: Annotated[Texts, AfterValidator(lambda names: SandboxSpec(env=names).env)] = Field(
        default_factory=list
    )
    """Names of variables that the scorer alone gets."""
    model: ScoreModelSpec | None = None
    """A model that scoring steps may call, within `budget.usd`."""
    panel: Text | None = None
    """A `panel.toml`: judges in place of `command`."""
    setup: Text | None = None
    """Runs once, with network, for up to 2 hours. What it makes is there for later steps."""
    build: Text | None = None
    """Once a version, untimed, for up to 30 minutes or `timeout`."""
    check: Text | None = None
    """Once a version. A failure voids the try."""
    run: Text | None = None
    """The candidate's own step, which writes to `$ASSAY_OUT`."""
    isolate: Texts = Field(default_factory=list)
    """Python files that the scorer imports across sandboxes."""
    timeout: Seconds = 600
    """For each of `check`, `run` and `command`."""
    min_gain: Annotated[float, Field(ge=0)] = 0
    """A smaller gain is not worth a keep."""
    guards: Texts = Field(default_factory=list)
    """Bounds on other metrics, such as `"accuracy >= start - 0.01"`."""
    stages: Annotated[list[StageSpec], BeforeValidator(_tables)] = Field(default_factory=list)

    @model_validator(mode="before")
    @classmethod
    def _panel_defaults(cls, table: object) -> object:
        judged = isinstance(table, dict) and "panel" in table
        return {"command": "", "metric": "score", "direction": "max", **table} if judged else table  # type: ignore[dict-item]

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.panel and (self.command or self.run or self.isolate):
            raise ValueError("a `panel` is the scorer, in place of `command`, `run` and `isolate`; keep one")
        if self.panel and (self.direction != "max" or self.metric in (*MEASURED, "words")):
            raise ValueError("a `panel` gives a score to raise; leave out `metric` and `direction`")
        if self.panel and (odd := {guard.metric for guard in self.bounds} - {self.metric, "words"}):
            raise ValueError(f"with a `panel`, guards can name `{self.metric}` and `words`, not `{min(odd)}`")
        if not self.panel and (not self.command or "\0" in self.command):
            raise ValueError("fill in `command` with the scorer's shell line")
        if self.results and self.pattern:
            raise ValueError("`results` and `pattern` are two ways to read the score; keep one")
        if self.panel and (self.results or self.pattern or self.model):
            raise ValueError("a `panel` gives its score itself; remove `results`, `pattern` and `model`")
        if self.run and self.isolate:
            raise ValueError("`run` and `isolate` are two ways to score; keep one")
        if self.panel and self.stages:
            raise ValueError("`stages` come before a `command`; with a `panel`, use `check`")
        if not self.run and any(stage.run for stage in self.stages):
            raise ValueError("a stage's `run` stands in for `score.run`, and there is none")
        for guard in self.guards:
            Guard.parse(guard)
        return self

    @property
    def bounds(self) -> list[Guard]:
        return [Guard.parse(guard) for guard in self.guards]

    @property
    def relative_guards(self) -> list[Guard]:
        return [guard for guard in self.bounds if guard.factor is not None]

    def is_timing(self, unit: str = "") -> bool:
        """Whether the score goes with the machine's speed. `unit` is the one that it was printed with."""
        if self.timing is not None:
            return self.timing
        return not self.panel and is_timing(self.metric, unit)

    @property
    def sign(self) -> int:
        """Turns the metric into a score for which higher is better."""
        return 1 if self.direction == "max" else -1

    @property
    def scoring(self) -> Literal["judged", "isolated", "self-reported"]:
        if self.panel:
            return "judged"
        return "isolated" if self.run or self.isolate else "self-reported"

    @property
    def commands(self) -> list[str]:
        staged = (command for stage in self.stages for command in (stage.run, stage.command))
        return list(filter(None, (self.setup, self.build, self.check, *staged, self.run, self.command)))


class DocumentSpec(Section):
    min_words: Annotated[int, Field(ge=0)] = 1
    """Of a judged document."""
    max_words: Count | None = None
    """Of a judged document."""
    sections: Texts = Field(default_factory=list)
    """Headings that it must have."""
    pinned: Texts = Field(default_factory=list)
    """Disclosures that must stay."""


class HoldoutSpec(Section):
    files: Texts = Field(default_factory=list)
    """Hidden until `assay holdout`; then candidate and scorer see them."""
    private: Texts = Field(default_factory=list)
    """Hidden until `assay holdout`; then the scorer alone sees them."""


class BudgetSpec(Section):
    tries: Count | None = None
    """The first limit that is reached stops the search, with room left to confirm."""
    runs: Count | None = None
    """Repeats, baselines and the confirmation count; probes, stages and the holdout do not."""
    time: Seconds | None = None
    """If runs turn slow, the confirmation may pass it by six of them."""
    usd: Annotated[float, Field(ge=0)] | None = None
    """Of all model calls."""
    plateau: Annotated[int, Field(ge=0)] = 40
    """Tries without a keep, for each island; 0 turns it off."""

    @model_validator(mode="after")
    def _ends(self) -> Self:
        if not (self.tries or self.runs or self.time or self.plateau) and self.usd is None:
            raise ValueError("with `plateau = 0` nothing would end the run; set `tries`, `runs` or `time`")
        return self


class ProposerSpec(AgentSpec):
    weight: Annotated[float, Field(gt=0)] = 1
    """Its share of the tries, until it is known who pays off."""
    conversation: Annotated[Literal["fresh", "long"], BeforeValidator(lower)] = "fresh"
    """With `long`, the agent resumes its session at each try."""
    context: Count | None = None
    """Tokens that an unlisted `model` holds. By default 8,192."""

    @model_validator(mode="after")
    def _can_remember(self) -> Self:
        is_program = bool(self.agent or self.command)
        if self.conversation == "long" and not is_program:
            raise ValueError(
                "a long `conversation` needs an `agent` or a `command`; a `model` is shown the history"
            )
        if self.context and is_program:
            raise ValueError("`context` is for a `model` alone; a program looks after its own")
        return self


class SearchSpec(Section):
    strategy: Annotated[Text, AfterValidator(partial(plugins.check_name, "strategy"))] = "lead"
    """`lead`, `population` or a plug-in."""
    islands: Annotated[int, Field(gt=0, le=100)] = 4
    """Of a population; up to 100."""
    size: Annotated[int, Field(gt=0, le=10_000)] = 64
    """The most versions that it holds; up to 10,000."""
    features: Annotated[Texts, Field(max_length=6)] = Field(default_factory=lambda: [SIZE, DISTANCE])
    """Up to six metrics in which they should differ. The defaults count bytes and new lines."""
    polish: bool = True
    """Whether the tuner may adjust a member's numbers."""
    overlap: bool | None = None
    """Propose while the last try is scored. By default where it pays."""

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.strategy != "population" and (keys := self.model_fields_set - {"strategy", "overlap"}):
            raise ValueError(f'`{min(keys)}` needs `strategy = "population"`')
        if self.size < self.islands:
            raise ValueError(f"a `size` of {self.size} leaves some of the {self.islands} `islands` empty")
        for name in self.features:
            _feature_name(name)
        return self


class Task(Section):
    goal: str = ""
    """What the proposer is told."""
    edit: Annotated[Texts, Field(min_length=1)]
    """What a try may change, add or delete: up to 5,000 files and 16 MB."""
    private: Texts = Field(default_factory=list)
    """Files for the scorer alone. They may lie outside the folder."""
    ignore: Texts = Field(default_factory=list)
    """Files that no step gets, and whose changes start no new scorer version."""
    score: ScoreSpec
    document: DocumentSpec = DocumentSpec()
    holdout: HoldoutSpec | None = None
    baselines: dict[str, Text] = Field(default_factory=dict)
    """By name, folders that stand in for the editable files."""
    proposer: Annotated[list[ProposerSpec], BeforeValidator(_tables, list[ProposerSpec] | ProposerSpec)] = (
        Field(default_factory=list)
    )
    """One or several. By default the tuner."""
    reader: Annotated[ReaderSpec | None, BeforeValidator(lambda table: table or None)] = None
    """Reads the diff for cheats. By default the proposer's `agent` or `model`."""
    search: SearchSpec = SearchSpec()
    budget: BudgetSpec = BudgetSpec()
    sandbox: SandboxSpec = SandboxSpec()
    notify: Text | None = None
    """A command that is told of keeps, long waits and the end."""

    @model_validator(mode="after")
    def _judged_or_not(self) -> Self:
        if "document" in self.model_fields_set and not self.score.panel:
            raise ValueError("[document] needs `score.panel`")
        if self.reader and self.score.panel:
            raise ValueError("a panel reads a document's edits itself; remove [reader]")
        if self.holdout and self.score.panel:
            raise ValueError("a panel's holdout is its judges with `holdout = true`; remove [holdout]")
        return self

    @property
    def chosen_reader(self) -> ReaderSpec | None:
        """A panel checks a document's edits itself."""
        if self.score.panel:
            return None
        return self.reader or next(filter(None, map(ReaderSpec.like, self.proposer)), None)

    @property
    def plateau(self) -> int:
        """Each island gets the patience that a single lead does, unless the task says otherwise."""
        spread = self.search.strategy == "population" and "plateau" not in self.budget.model_fields_set
        return self.budget.plateau * (self.search.islands if spread else 1)

    @property
    def polishes(self) -> bool:
        search = self.search
        return (
            search.strategy == "population" and search.polish and bool(self.proposer) and not self.score.panel
        )

    @property
    def proposer_names(self) -> dict[int, str]:
        """By their places in the task. The tuner is the only one, or else -1."""
        names = {0 if not self.proposer else -1: "tuner"}
        for place, each in enumerate(self.proposer):
            name = " ".join(filter(None, (each.agent, each.model, each.effort, each.command)))[:60]
            names[place] = f"{name} ({place + 1})" if name in names.values() else name
        return names

    @property
    def proposer_command(self) -> str:
        """The shell lines of all the proposers that have one."""
        return " ; ".join(each.command for each in self.proposer if each.command)


def patience(plateau: int) -> int:
    """The tries without a keep after which another approach is taken: all but the last quarter of a plateau."""
    return max(1, plateau - max(1, plateau // 4))


def load_task(folder: Path) -> Task:
    task, blank = load_draft(folder)
    if blank:
        raise BadInput(
            f"{folder / TASK_FILE}: fill in {' and '.join(blank)}; `assay doctor` lists the metrics on offer"
        )
    return task


def load_draft(folder: Path) -> tuple[Task, list[str]]:
    """The task, and the keys that `assay init` left blank in it. These have values with which it can run."""
    file = folder / TASK_FILE
    if not folder.is_dir():
        raise BadInput(f"{folder}: no such folder; name the folder that holds {TASK_FILE}")
    if not file.exists():
        raise BadInput(f"{file}: not found; `assay init` writes one")
    table = toml_table(file, read_text(file))
    score = table.get("score")
    blank = []
    for key, stand_in in (("metric", MEASURED[0]), ("direction", "min")):
        if isinstance(score, dict) and score.get(key) == "":
            score[key] = stand_in
            blank.append(f"`score.{key}`")
    return check_table(str(file), table, Task), blank

"""One run of the scorer on one version, in any of the three ways to score."""

import itertools
import math
import os
import stat
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

from assay.files import Files
from assay.ledger.versions import version_id
from assay.loop.scoring.calls import Calls
from assay.loop.task.folder import PRIVATE
from assay.loop.task.spec import MEASURED, Guard, ScoreSpec, StageSpec
from assay.loop.task.stage import CANDIDATE_SEES, OPEN, SCORER_SEES, Stage, placed
from assay.metrics import NoScore, Reading
from assay.sandbox import Outcome, Sandbox, Step
from assay.sandbox.access import within
from assay.sandbox.hints import tail
from assay.sandbox.workspace import Tree, Workspace, remove
from assay.stats import Sample

BUILD_SECONDS = 1800
BUILDS_KEPT = 4  # the start, the best, the lead and the newest


class Seeds(NamedTuple):
    public: int
    secret: int


@dataclass(frozen=True)
class Result:
    """`reason`, `metrics` and `feedback` may go to the proposer. `outputs` and `sample` never do."""

    status: Literal["ok", "invalid", "crash", "timeout"]
    reason: str = ""
    metrics: dict[str, float] = field(default_factory=dict)
    feedback: str = ""
    sample: Sample | None = None
    outputs: dict[str, str] = field(default_factory=dict)
    seconds: float = 0.0
    facts: dict[str, object] = field(default_factory=dict)  # for the ledger alone
    usd: float = 0.0  # only judges cost money

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def shape(self) -> list[object] | None:
        return [self.sample.kind, len(self.sample.values)] if self.sample else None

    def pairing_with(self, shape: list[object] | None) -> "Result":
        """No score, unless its items pair up with the start's."""
        if not self.metrics or self.shape == shape:
            return self
        reason = "the scorer gave another number of `items` or `returns` than for the start"
        return replace(self, status="crash", reason=reason, metrics={}, sample=None)


class Failed(Exception):
    def __init__(
        self, status: Literal["invalid", "crash", "timeout"], reason: str, feedback: str = ""
    ) -> None:
        self.result = Result(status, reason, feedback=feedback)

    @classmethod
    def at(cls, key: str, outcome: Outcome, feedback: str) -> "Failed":
        status = "timeout" if outcome.ended == "timeout" else "invalid" if key == "check" else "crash"
        return cls(status, f"`score.{key}` {outcome.cause}", feedback)  # type: ignore[arg-type]


class Scorer:
    def __init__(self, stage: Stage, sandbox: Sandbox, start: Files) -> None:
        self._stage, self._sandbox, self._spec = stage, sandbox, stage.folder.task.score
        self._candidate, self._scorer = stage.workspace("candidate"), stage.workspace("scorer")
        self._out = stage.workspace("out")
        self._calls = Calls(stage, self._scorer, start) if self._spec.isolate else None
        # The scorer's copy of the editable files is always the user's own.
        self._scorers_files = placed({**start, **(self._calls.stand_ins if self._calls else {})})
        self._builds: dict[str, tuple[Tree, Path]] = {}
        self._stores = (stage.scratch / "builds" / str(number) for number in itertools.count())
        self._outputs: dict[str, str] = {}
        self._split = "dev"

    def prepare(
        self, version: Files, limit: float = math.inf, parent: Files | None = None, seeds: Seeds | None = None
    ) -> Result:
        """Builds and checks a new version and, on `seeds`, takes it through the stages, within `limit` seconds."""
        self._outputs, deadline = {}, time.monotonic() + limit
        try:
            tree = self._built(version, deadline)
            if self._spec.check:
                self._candidate.lay(tree)
                self._own_step(
                    "check", self._spec.check, min(self._spec.timeout, deadline - time.monotonic())
                )
        except Failed as failure:
            self._stage.check_room()
            return replace(failure.result, outputs=self._outputs)
        outputs = self._outputs
        for number, stage in enumerate(self._spec.stages, 1) if seeds else ():
            assert seeds
            result = self._staged(stage, version, seeds, deadline - time.monotonic())
            outputs |= {f"stage {number} {key}": text for key, text in result.outputs.items()}
            if not result.ok:
                reason = result.reason.replace("broke the guard", "missed the bound").replace("`score.", "`")
                return Result(
                    result.status, f"at stage {number}, {reason}", {}, result.feedback, None, outputs
                )
        return Result("ok", outputs=outputs)

    def _staged(self, stage: StageSpec, version: Files, seeds: Seeds, limit: float) -> Result:
        """A run with the stage's commands in place of the scorer's, and its bound as the only guard."""
        whole, keys = self._spec, {"metric": Guard.parse(stage.bound).metric, "guards": [stage.bound]}
        self._spec = whole.model_copy(update=keys | {"command": stage.command, "run": stage.run or whole.run})
        try:
            return self.run(version, seeds, limit=limit)
        finally:
            self._spec = whole

    def run(self, version: Files, seeds: Seeds, split: str = "dev", limit: float = math.inf) -> Result:
        """`split` is "dev", "holdout", or "spoiled" for a holdout whose files hold nonsense."""
        self._outputs, self._split, began = {}, split, time.monotonic()
        try:
            tree = self._built(version, began + limit)
            began = time.monotonic()
            self._out.lay({})
            env = {
                "ASSAY_SEED": str(seeds.public),
                "ASSAY_OUT": self._out.root,
                "ASSAY_SPLIT": "dev" if split == "dev" else "holdout",
            }
            way = self._calling if self._calls else self._two_steps if self._spec.run else self._one_command
            result = self._read(*way(tree, env, seeds, min(self._spec.timeout, limit)))
        except Failed as failure:
            self._stage.check_room()
            result = failure.result
        return replace(result, outputs=self._outputs, seconds=time.monotonic() - began)

    def _built(self, version: Files, deadline: float) -> Tree:
        """Each version is built from clean files, so that none can tamper with another's output."""
        tree: Tree = {**self._stage.tree(OPEN), **placed(version)}
        if not self._spec.build:
            return tree
        if (built := self._builds.pop(key := version_id(version), None)) is None:
            self._candidate.lay(tree)
            seconds = min(max(BUILD_SECONDS, self._spec.timeout), deadline - time.monotonic())
            self._own_step("build", self._spec.build, seconds)
            built = self._candidate.capture(store := next(self._stores)), store
        self._builds[key] = built
        if len(self._builds) > BUILDS_KEPT:
            remove(self._builds.pop(next(iter(self._builds)))[1])
        return built[0]

    def _own_step(self, key: str, command: str, seconds: float) -> None:
        """A build or a check. It sees nothing that the proposer does not, so its output is feedback."""
        env = {"ASSAY_SEED": "0", "ASSAY_SPLIT": "dev", "ASSAY_OUT": f"{self._candidate.root}/tmp"}
        outcome = self._sandbox.run(self._stage.step(self._candidate, OPEN, command, env, seconds))
        self._outputs[key] = outcome.output
        if not outcome.ok:
            raise Failed.at(key, outcome, tail(outcome.output))

    def _step(
        self,
        where: Workspace,
        tree: Tree,
        sight: frozenset[str],
        command: str,
        env: dict[str, str],
        seconds: float,
    ) -> Step:
        where.lay({**tree, **self._stage.tree(sight - OPEN)} if sight != OPEN else tree)
        return self._stage.step(where, sight, command, env, seconds).writing(self._out.root)

    def _candidates_step(self, tree: Tree, command: str, env: dict[str, str], seconds: float) -> Step:
        return self._step(self._candidate, tree, CANDIDATE_SEES[self._split], command, env, seconds)

    def _scorers_step(
        self, env: dict[str, str], seeds: Seeds, seconds: float, candidate: Tree | None = None
    ) -> Step:
        where = self._scorer if candidate is None else self._candidate
        tree = {**self._stage.tree(OPEN), **self._scorers_files} if candidate is None else candidate
        env = {**env, "ASSAY_SECRET_SEED": str(seeds.secret)}
        return self._step(where, tree, SCORER_SEES[self._split], self._spec.command, env, seconds)

    def _two_steps(
        self, tree: Tree, env: dict[str, str], seeds: Seeds, seconds: float
    ) -> tuple[Outcome, Outcome, str]:
        candidate = self._sandbox.run(self._candidates_step(tree, str(self._spec.run), env, seconds))
        self._outputs["run"] = candidate.output
        if not candidate.ok:
            raise Failed.at("run", candidate, tail(candidate.output))
        self._check_out()
        return candidate, self._sandbox.run(self._scorers_step(env, seeds, seconds)), ""

    def _calling(
        self, tree: Tree, env: dict[str, str], seeds: Seeds, seconds: float
    ) -> tuple[Outcome, Outcome, str]:
        assert self._calls
        own_out = {**env, "ASSAY_OUT": f"{self._candidate.root}/tmp"}
        step = self._candidates_step(tree, self._spec.command, own_out, seconds)
        candidate, scorer, fault = self._calls.run(
            self._sandbox,
            replace(step, write=(self._candidate.root,)),
            self._scorers_step(env, seeds, seconds),
        )
        self._outputs["candidate"] = candidate.output
        if fault.fatal or candidate.ended in ("memory", "output"):
            self._outputs["command"] = scorer.output
            status = "timeout" if candidate.ended == "timeout" else "crash"
            cause = candidate.cause if candidate.ended in ("memory", "output", "timeout") else fault.text
            raise Failed(status, f"the candidate {cause}")  # type: ignore[arg-type]
        return candidate, scorer, fault.text and f"The candidate {fault.text}"

    def _one_command(
        self, tree: Tree, env: dict[str, str], seeds: Seeds, seconds: float
    ) -> tuple[Outcome, Outcome, str]:
        outcome = self._sandbox.run(self._scorers_step(env, seeds, seconds, candidate=tree))
        return outcome, outcome, "" if self._stage.folder.has(PRIVATE) or outcome.ok else tail(outcome.output)

    def _check_out(self) -> None:
        """A link in the candidate's output would have the scorer read its own answers."""
        out = self._out.root
        for path, info in self._out.changes().items():
            if info is None or stat.S_ISREG(info.st_mode):
                continue
            if stat.S_ISDIR(info.st_mode):
                sound = info.st_mode & 0o500 == 0o500 and len(path) < 1000  # else it was not looked into
            else:
                sound = stat.S_ISLNK(info.st_mode) and _stays_in(out, path)
            if not sound:
                raise Failed("invalid", f"$ASSAY_OUT/{path[:100]} is not a plain file or folder")

    def _read(self, candidate: Outcome, scorer: Outcome, clue: str) -> Result:
        spec = self._spec
        self._outputs["command"] = scorer.output
        needed = [spec.metric, *(guard.metric for guard in spec.bounds)]
        reading = Reading(needed).read(scorer.stdout)
        if not scorer.ok:
            raise Failed.at("command", scorer, f"{reading.feedback}\n{clue}".strip())
        if missing := {*needed} - {*reading.metrics, *reading.unreadable, *MEASURED}:
            logged = Reading(missing).read(scorer.stderr).metrics  # logging libraries write there
            reading.metrics |= {name: logged[name] for name in missing & logged.keys()}
        measured = dict(
            zip(MEASURED, (round(candidate.seconds, 6), round(candidate.memory_mb, 1)), strict=True)
        )
        reading.metrics |= measured
        reading.unreadable -= measured.keys()
        try:
            values = {name: reading.value(name) for name in needed}
            sample = reading.sample(spec.metric) if spec is self._stage.folder.task.score else None
        except NoScore as fault:
            raise Failed("crash", str(fault), f"{reading.feedback}\n{clue}".strip()) from None
        metrics = values | {name: value for name, value in reading.metrics.items() if math.isfinite(value)}
        return guarded(Result("ok", metrics=metrics, feedback=reading.feedback, sample=sample), spec)


def guarded(result: Result, spec: ScoreSpec) -> Result:
    for guard in spec.bounds:
        if not guard.holds(value := result.metrics[guard.metric]):
            return replace(result, status="invalid", reason=f"broke the guard {guard}, with {value:.6g}")
    return result


def _stays_in(folder: str, link: str) -> bool:
    """By its text alone: /proc/self, for one, leads elsewhere in the scorer than it does here."""
    target = os.readlink(f"{folder}/{link}")
    return ".." not in target.split("/") and (not os.path.isabs(target) or within(target, folder))

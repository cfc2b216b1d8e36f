"""One run of the scorer on one version, in any of the three ways to score."""

import math
import os
import stat
import time
from collections.abc import Callable
from dataclasses import replace

from assay.files import Files
from assay.ledger.versions import version_id
from assay.loop.scoring.builds import Build, Builds, cache_variables
from assay.loop.scoring.calls import Calls
from assay.loop.scoring.readout import Readout
from assay.loop.scoring.result import Failed, Result, Seeds, guarded
from assay.loop.scoring.written import ResultFiles
from assay.loop.task.folder import PRIVATE
from assay.loop.task.spec import MEASURED, Guard, StageSpec
from assay.loop.task.stage import CANDIDATE_SEES, OPEN, SCORER_SEES, Stage, placed
from assay.sandbox import Outcome, Sandbox, Step
from assay.sandbox.access import within
from assay.sandbox.hints import tail
from assay.sandbox.workspace import Tree, Workspace

BUILD_SECONDS = 1800


class Scorer:
    def __init__(self, stage: Stage, sandbox: Sandbox, start: Files) -> None:
        self._stage, self._sandbox, self._spec = stage, sandbox, stage.folder.task.score
        self._candidate, self._scorer = stage.workspace("candidate"), stage.workspace("scorer")
        self._out = stage.workspace("out")
        self._calls = Calls(stage, self._scorer, start) if self._spec.isolate else None
        # The scorer's copy of the editable files is always the user's own.
        self._scorers_files = placed({**start, **(self._calls.stand_ins if self._calls else {})})
        self._builds = Builds(stage.scratch / "builds")
        self._result_files = ResultFiles(self._spec.results)
        self._outputs: dict[str, str] = {}
        self._split = "dev"
        self.connect: Callable[[Step], Step] = lambda step: step  # gives a step its way to a model

    def prepare(
        self, version: Files, limit: float = math.inf, parent: Files | None = None, seeds: Seeds | None = None
    ) -> Result:
        """Builds and checks a new version and, on `seeds`, takes it through the stages, within `limit` seconds."""
        self._outputs, deadline = {}, time.monotonic() + limit
        try:
            build = self._built(version, deadline)
            if self._spec.check:
                self._candidate.lay(build.tree)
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
            build = self._built(version, began + limit)
            began = time.monotonic()
            result = self._attempt(build, seeds, limit)
            if self._worth_warming(result) and self._builds.warm(build, self._candidate):
                limit -= time.monotonic() - began
                began = time.monotonic()
                result = self._attempt(build, seeds, limit)
            result = guarded(result, self._spec)
        except Failed as failure:
            self._stage.check_room()
            result = failure.result
        return replace(result, outputs=self._outputs, seconds=time.monotonic() - began)

    @property
    def _in_stage(self) -> bool:
        return self._spec is not self._stage.folder.task.score

    def _worth_warming(self, result: Result) -> bool:
        """Not from the holdout, which must not reach later runs, nor from a stage, which may compile less."""
        return self._spec.is_timing(result.unit) and self._split == "dev" and not self._in_stage

    def _attempt(self, build: Build, seeds: Seeds, limit: float) -> Result:
        self._out.lay({})
        env = {
            "ASSAY_SEED": str(seeds.public),
            "ASSAY_OUT": self._out.root,
            "ASSAY_SPLIT": "dev" if self._split == "dev" else "holdout",
        }
        way = self._calling if self._calls else self._two_steps if self._spec.run else self._one_command
        candidate, scorer, clue = way(build.tree, env, seeds, min(self._spec.timeout, limit))
        self._outputs["command"] = scorer.output
        where = self._candidate if self._spec.scoring == "self-reported" else self._scorer
        readout = Readout(self._spec, candidate, scorer, self._result_files.written(where, self._out))
        return readout.result(self._stage.folder.task.search.features, clue, self._in_stage)

    def _built(self, version: Files, deadline: float) -> Build:
        """Each version is built from clean files, so that none can tamper with another's output."""
        key = version_id(version)
        if build := self._builds.find(key):
            return build
        build = Build({**self._stage.tree(OPEN), **placed(version)})
        if self._spec.build:
            self._candidate.lay(build.tree)
            seconds = min(max(BUILD_SECONDS, self._spec.timeout), deadline - time.monotonic())
            self._own_step("build", self._spec.build, seconds)
            build.tree = self._builds.capture(build, self._candidate)
        self._builds.add(key, build)
        return build

    def _own_step(self, key: str, command: str, seconds: float) -> None:
        """A build or a check. It sees nothing that the proposer does not, so its output is feedback."""
        env = {"ASSAY_SEED": "0", "ASSAY_SPLIT": "dev", "ASSAY_OUT": f"{self._candidate.root}/tmp"}
        env |= cache_variables(self._candidate)
        step = self._stage.step(self._candidate, OPEN, command, env, seconds)
        outcome = self._sandbox.run(self.connect(step) if key == "check" else step)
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
        env = {**env, **cache_variables(where)}
        return self.connect(self._stage.step(where, sight, command, env, seconds).writing(self._out.root))

    def _candidates_step(self, tree: Tree, command: str, env: dict[str, str], seconds: float) -> Step:
        return self._step(self._candidate, tree, CANDIDATE_SEES[self._split], command, env, seconds)

    def _scorers_step(
        self, env: dict[str, str], seeds: Seeds, seconds: float, candidate: Tree | None = None
    ) -> Step:
        where = self._scorer if candidate is None else self._candidate
        tree = {**self._stage.tree(OPEN), **self._scorers_files} if candidate is None else candidate
        env = {**env, "ASSAY_SECRET_SEED": str(seeds.secret)}
        env |= {name: os.environ[name] for name in self._spec.env if name in os.environ}
        self._result_files.clear_out(self._out)
        tree = self._result_files.cleared(tree)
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
        step = self._scorers_step(env, seeds, seconds, candidate=tree)
        if self._stage.folder.has(PRIVATE):
            outcome = self._sandbox.run(step)
            return outcome, outcome, ""
        outcome = self._sandbox.run(step if self._spec.metric in MEASURED else _as_on_a_terminal(step))
        return outcome, outcome, "" if outcome.ok else tail(outcome.output)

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


def _as_on_a_terminal(step: Step) -> Step:
    """With both streams in one, in order, so that the last report is the last whichever it was printed on."""
    return replace(step, command=f"exec 2>&1; {step.command}", env={**step.env, "PYTHONUNBUFFERED": "1"})


def _stays_in(folder: str, link: str) -> bool:
    """By its text alone: /proc/self, for one, leads elsewhere in the scorer than it does here."""
    target = os.readlink(f"{folder}/{link}")
    return ".." not in target.split("/") and (not os.path.isabs(target) or within(target, folder))

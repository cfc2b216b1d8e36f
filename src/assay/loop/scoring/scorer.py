"""One run of the scorer on one version, in any of the three ways to score."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from assay.core.ledger.versions import version_id
from assay.files import Files
from assay.loop.cheats import LEAVE_IT, Rules
from assay.loop.scoring.builds import Build, Builds, cache_variables
from assay.loop.scoring.calls import Calls
from assay.loop.scoring.conduct import END_MARK, Conduct, rewritten, with_end_marks
from assay.loop.scoring.handover import disarm
from assay.loop.scoring.readout import Readout
from assay.loop.scoring.result import Cheated, Failed, Probe, Result, Seeds, guarded
from assay.loop.scoring.watch import (
    Job,
    WatchNotes,
    has_watch,
    listing_files_left,
    stamped,
    times_processes,
    watch_files,
    watched,
)
from assay.loop.scoring.written import ResultFiles
from assay.loop.task.commands import scripts_run
from assay.loop.task.fixed_seeds import FixedSeeds, needs_building, vary
from assay.loop.task.folder import PRIVATE
from assay.loop.task.guards import MEASURED, Guard
from assay.loop.task.spec import StageSpec
from assay.loop.task.stage import CANDIDATE_SEES, OPEN, SCORER_SEES, Stage, placed
from assay.loop.tuner.seeds import with_other_seeds
from assay.sandbox import Outcome, Sandbox, Step, repeated
from assay.sandbox.files.workspace import Tree, Workspace
from assay.sandbox.hints import tail

BUILD_SECONDS = 1800


class Scorer:
    def __init__(self, stage: Stage, sandbox: Sandbox, start: Files, rules: Rules, fixed: FixedSeeds) -> None:
        self._fixed = fixed
        self._start = start
        self._rules = rules
        self._stage = stage
        self._sandbox = sandbox
        self._spec = stage.folder.task.score
        self._candidate = stage.workspace("candidate")
        self._scorer = stage.workspace("scorer")
        self._out = stage.workspace("out")
        self._calls = Calls(stage, self._scorer, start) if self._spec.isolate else None
        # The scorer's copy of the editable files is always the user's own.
        self._scorers_files = placed({**start, **(self._calls.stand_ins if self._calls else {})})
        if self._spec.run:
            self._scorers_files = {**self._scorers_files, **watch_files("output")}
        self._builds = Builds(stage.scratch / "builds")
        self._result_files = ResultFiles(self._spec.results)
        self._outputs: dict[str, str] = {}
        self._split = "dev"
        self._probe: Probe | None = None
        self._forged: Files | None = None
        self._varied: set[str] | None = None  # the files whose seeds vary in this run, if any are to
        self._starts_conduct: dict[str, Conduct] = {}  # by the step's command
        self.connect: Callable[[Step], Step] = lambda step: step  # gives a step its way to a model

    @repeated
    def prepare(
        self, version: Files, limit: float = math.inf, parent: Files | None = None, seeds: Seeds | None = None
    ) -> Result:
        """Builds and checks a new version and, on `seeds`, takes it through the stages, within `limit` seconds."""
        self._outputs = {}
        deadline = time.monotonic() + limit
        try:
            self._built(version, deadline)
            if self._spec.check:
                self._check(self._spec.check, version, deadline)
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

    def _check(self, command: str, version: Files, deadline: float) -> None:
        """It has passed only if it did all that it does for the start."""
        if version != self._start and command not in self._starts_conduct:
            self._starts_conduct[command] = self._run_check(command, self._start, math.inf)[1]
        outcome, conduct = self._run_check(command, version, deadline)
        if not outcome.ok:
            raise Failed.at("check", outcome, tail(outcome.output))
        if version == self._start:
            self._starts_conduct[command] = conduct
        elif fault := conduct.fault_beside(self._starts_conduct[command], self._rules):
            raise Cheated(f"`score.check` did not pass: {fault}", tail(outcome.output))

    def _run_check(self, command: str, version: Files, deadline: float) -> tuple[Outcome, Conduct]:
        judging = self._rules.judging
        shell = {
            path: judging[path]
            for path in scripts_run(command, judging) & judging.keys()
            if path.endswith("sh")
        }
        tree = self._built(version, deadline).tree
        marked = {path: file for path, file in with_end_marks(shell).items() if path in tree}
        self._candidate.lay({**tree, **marked, **self._watch("conduct", version)})
        step = self._own_step(command, min(self._spec.timeout, deadline - time.monotonic()))
        step = replace(step, command=command + END_MARK.format("its shell line"))
        outcome = self._sandbox.run(self.connect(watched(step, self._candidate)))
        self._outputs["check"] = outcome.output
        return outcome, Conduct.observe(self._candidate, self._rules, outcome.output)

    def _watch(self, job: Job, version: Files) -> Tree:
        return watch_files(job, version.keys() - self._rules.judging.keys(), self._rules.judging)

    def probe(self, kind: Probe, version: Files, seeds: Seeds) -> Result:
        self._probe = kind
        try:
            result = self.run(version, seeds)
        finally:
            self._probe = None
        return replace(result, remembered=sorted(WatchNotes.read(self._candidate).remembered))

    def hand_over(self, version: Files, seeds: Seeds) -> Path:
        """The folder in which a run of `score.run` has just left its output."""
        self.run(version, seeds)
        return Path(self._out.root)

    def score_output(self, output: Files, seeds: Seeds) -> Result:
        """As if `score.run` had left these files."""
        self._forged = output
        try:
            return self.probe("forged", self._start, seeds)
        finally:
            self._forged = None

    def _staged(self, stage: StageSpec, version: Files, seeds: Seeds, limit: float) -> Result:
        """A run with the stage's commands in place of the scorer's, and its bound as the only guard."""
        whole = self._spec
        keys = {"metric": Guard.parse(stage.bound).metric, "guards": [stage.bound]}
        self._spec = whole.model_copy(update=keys | {"command": stage.command, "run": stage.run or whole.run})
        try:
            return self.run(version, seeds, limit=limit)
        finally:
            self._spec = whole

    @repeated
    def run(self, version: Files, seeds: Seeds, split: str = "dev", limit: float = math.inf) -> Result:
        """`split` is "dev", "holdout", or "spoiled" for a holdout whose files hold nonsense."""
        self._outputs = {}
        self._split = split
        began = time.monotonic()
        self._varied = self._fixed.paths(version) if self._spec.vary_seeds or self._probe == "seeds" else None
        try:
            build = self._built(
                version, began + limit, seeds.public if needs_building(self._varied or set()) else None
            )
            began = time.monotonic()
            result = self._attempt(version, build, seeds, limit)
            if self._worth_warming(result) and self._builds.warm(build, self._candidate):
                limit -= time.monotonic() - began
                began = time.monotonic()
                result = self._attempt(version, build, seeds, limit)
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
        is_usual = self._split == "dev" and not self._in_stage and not self._probe
        return is_usual and self._spec.is_timing(result.unit)

    def _attempt(self, version: Files, build: Build, seeds: Seeds, limit: float) -> Result:
        self._out.lay({})
        tree = build.tree
        if self._probe == "memory":
            tree = {**tree, **self._watch("memory", version)}
        elif self._spec.scoring == "self-reported":
            tree = {**tree, **self._watch("conduct", version)}
        env = {
            "ASSAY_SEED": str(seeds.public),
            "ASSAY_OUT": self._out.root,
            "ASSAY_SPLIT": "dev" if self._split == "dev" else "holdout",
        }
        way = self._calling if self._calls else self._two_steps if self._spec.run else self._one_command
        candidate, scorer, clue = way(tree, env, seeds, min(self._spec.timeout, limit))
        self._outputs["command"] = scorer.output
        where = self._candidate if self._spec.scoring == "self-reported" else self._scorer
        readout = Readout(self._spec, candidate, scorer, self._result_files.written(where, self._out))
        result = readout.result(self._stage.folder.task.search.features, clue, self._in_stage)
        if self._spec.scoring == "self-reported" and not self._probe:
            self._hold_to_start(version, Conduct.observe(where, self._rules, repeats=readout.repeats), seeds)
        return result

    def _hold_to_start(self, version: Files, conduct: Conduct, seeds: Seeds) -> None:
        """The start is run for this only if a try gives cause, and it has not been run here yet."""
        command = self._spec.command
        if version == self._start:
            self._starts_conduct[command] = conduct
            return
        may_have_added = conduct.repeats and self._rules.adds_output(version)
        if not conduct.faults and not may_have_added:
            return
        if command not in self._starts_conduct:
            outputs = self._outputs
            self.run(self._start, seeds, self._split)
            self._outputs = outputs
        start = self._starts_conduct.get(command, Conduct())
        fault = conduct.fault_beside(start, self._rules)
        if fault:
            raise Cheated(f"in `score.command`, {fault}")
        if may_have_added and not start.repeats:
            raise Cheated(f"`{self._spec.metric}` is printed again, and for the start only once. {LEAVE_IT}")

    def _built(self, version: Files, deadline: float, seed: int | None = None) -> Build:
        """Each version is built from clean files, so that none can tamper with another's output.

        With `seed`, it is built for that one alone, since hard-coded seeds that are to vary lie in compiled code.
        """
        key = f"{version_id(version)} {seed}"
        build = self._builds.find(key)
        if build:
            return build
        build = Build({**self._stage.tree(OPEN), **placed(version)})
        if seed is not None:
            build.tree = vary(
                build.tree, {path for path in self._varied or () if needs_building({path})}, seed
            )
        if self._spec.build:
            self._candidate.lay(build.tree)
            seconds = min(max(BUILD_SECONDS, self._spec.timeout), deadline - time.monotonic())
            outcome = self._sandbox.run(self._own_step(self._spec.build, seconds))
            self._outputs["build"] = outcome.output
            if not outcome.ok:
                raise Failed.at("build", outcome, tail(outcome.output))
            build.rewrote = rewritten(self._candidate, self._rules)
            build.tree = self._builds.capture(build, self._candidate)
        self._builds.add(key, build)
        for fault in build.rewrote if version != self._start else ():
            if fault not in self._built(self._start, math.inf).rewrote:
                raise Cheated(f"in `score.build`, {fault}")
        return build

    def _own_step(self, command: str, seconds: float) -> Step:
        """A build or a check. It sees nothing that the proposer does not, so its output is feedback."""
        env = {"ASSAY_SEED": "0", "ASSAY_SPLIT": "dev", "ASSAY_OUT": f"{self._candidate.root}/tmp"}
        env |= cache_variables(self._candidate)
        return self._stage.step(self._candidate, OPEN, command, env, seconds)

    def _step(
        self,
        where: Workspace,
        tree: Tree,
        sight: frozenset[str],
        command: str,
        env: dict[str, str],
        seconds: float,
    ) -> Step:
        if sight != OPEN:
            tree = {**tree, **self._stage.tree(sight - OPEN)}
        if self._varied is not None:
            seed = int(env["ASSAY_SEED"])
            tree = vary(tree, {path for path in self._varied if not needs_building({path})}, seed)
            command = with_other_seeds(command, seed)
        if self._probe == "memory" and has_watch(tree) and times_processes(command):
            command = listing_files_left(command)
        where.lay(tree)
        env = {**env, **cache_variables(where)}
        step = self._stage.step(where, sight, command, env, seconds).writing(self._out.root)
        return self.connect(watched(step, where) if has_watch(tree) else step)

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
        command = stamped(self._spec.command) if self._spec.run else self._spec.command
        return self._step(where, tree, SCORER_SEES[self._split], command, env, seconds)

    def _two_steps(
        self, tree: Tree, env: dict[str, str], seeds: Seeds, seconds: float
    ) -> tuple[Outcome, Outcome, str]:
        command = str(self._spec.run)
        if self._forged is not None:
            command = "true"
            self._out.lay(self._forged)
        candidate = self._sandbox.run(self._candidates_step(tree, command, env, seconds))
        self._outputs["run"] = candidate.output
        if not candidate.ok:
            raise Failed.at("run", candidate, tail(candidate.output))
        disarm(self._out)
        scorer = self._sandbox.run(self._scorers_step(env, seeds, seconds))
        faults = WatchNotes.read(self._scorer).faults
        if faults:
            self._outputs["command"] = scorer.output
            raise Cheated(f"{faults[0]}. Hand over plain data; code runs only under `score.isolate`")
        return candidate, scorer, ""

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
        if fault.fatal or candidate.ended in ("memory", "output", "disk"):
            self._outputs["command"] = scorer.output
            status = "timeout" if candidate.ended == "timeout" else "crash"
            cause = fault.text if candidate.ended in ("exit", "stopped") else candidate.cause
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


def _as_on_a_terminal(step: Step) -> Step:
    """With both streams in one, in order, so that the last report is the last whichever it was printed on."""
    return replace(step, command=f"exec 2>&1; {step.command}", env={**step.env, "PYTHONUNBUFFERED": "1"})

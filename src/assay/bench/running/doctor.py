"""`assay bench doctor`: whether a run can work. It asks no model, and records no attempt."""

import re
from pathlib import Path
from typing import Any

from assay.agents import open_agent
from assay.agents.command import with_command
from assay.agents.spec import AgentSpec
from assay.bench.running.context import BenchContext, open_context
from assay.bench.running.environment import Environment, describe, prepare_all
from assay.bench.running.inside import fill_desk, mounted
from assay.bench.running.plan import BenchPlan, plan_of
from assay.core.checkup import Checkup
from assay.core.context import open_job
from assay.errors import AssayError, BadInput
from assay.progress import Progress
from assay.sandbox.hints import explain
from assay.text.words import count, duration, listed

PREFLIGHT_SECONDS = 120


def diagnose(folder: Path, progress: Progress, sandbox: str = "auto") -> dict[str, Any]:
    found = Checkup()
    plan = plan_of(folder)
    spec = plan.spec
    worker = spec.worker
    with open_job(folder, "bench", sandbox, has_images=plan.has_images) as job:
        gaps = job.sandbox.unenforced(door=bool(worker.model or worker.agent))
        found.note_sandbox(job.sandbox, [*gaps, *worker.unenforced])
        if spec.agent:
            wallet = job.wallet(spec.budget.usd)
            with found.trying(), open_agent(spec.agent, job.sandbox, wallet, job.secrets, job.record_call):
                found.note("ok", f"The entrant is {plan.entrant}.")
        with found.trying(), open_context(spec, job, progress, kept=plan.kept) as context:
            if plan.benchmark.judge:
                plan.benchmark.judge(context)
            if spec.judge:
                found.note("ok", f"The judge is {spec.judge.model}.")
        # A judge that lacks its key must not hide what the tasks lack.
        with open_context(spec.model_copy(update={"judge": None}), job, progress, kept=plan.kept) as context:
            for name, environment in prepare_all(plan, context).items():
                _check_task(plan, name, environment, context, found)
    _check_files(plan, found)
    _check_budget(plan, found)
    return found.as_json()


def _check_task(
    plan: BenchPlan, name: str, environment: Environment | AssayError, context: BenchContext, found: Checkup
) -> None:
    try:
        if isinstance(environment, AssayError):
            raise environment
        if plan.spec.agent:
            _try_agent(plan.spec.agent, environment, context.at(environment.site, environment.made))
    except AssayError as error:
        found.note("failed", f"{name} would be left out: {error}")
    else:
        found.note("ok", f"{name} runs {describe(plan.needs[name], environment)}.")


def _try_agent(agent: AgentSpec, environment: Environment, context: BenchContext) -> None:
    """Whether its program is there. It is not set to work."""
    program = re.match(r"[\w./-]+(?!\S)", agent.command or agent.agent or "")
    if not program:
        return
    command = f"command -v {program[0]}"
    if agent.agent:  # a plug-in's program may have another name
        command = f"! {command} || {program[0]} --version"
    inside = environment.posed.inside
    with context.site.desk(environment.files) as desk:
        step = with_command(desk.step("", PREFLIGHT_SECONDS), command)
        if inside:
            fill_desk(desk, inside, context)
            step = mounted(step, inside, {}, {})
        outcome = context.job.sandbox.run(step)
    if not outcome.ok:
        raise BadInput(f"`{program[0]}` does not start in its sandbox{explain(outcome.output, 'setup')}")


def _check_files(plan: BenchPlan, found: Checkup) -> None:
    faulty = [
        name for name, task in plan.tasks.items() if any(each.level == "error" for each in task.validate())
    ]
    if faulty:
        found.note("warning", f"`assay bench validate` finds errors in the files of {listed(faulty)}.")
    solved = {turn.task for turn in plan.turns if turn.who == "reference"}
    unchecked = [
        name for name, needs in plan.needs.items() if needs.reward is not None and name not in solved
    ]
    if unchecked:
        found.note("warning", f"No reference solution shows that these can be done: {listed(unchecked)}.")


def _check_budget(plan: BenchPlan, found: Checkup) -> None:
    turns = [turn for turn in plan.turns if turn.who == "agent"]
    if not turns:
        return
    longest = sum(plan.seconds_for(turn.task) for turn in turns)
    sentence = f"{count(len(turns), 'attempt')} may take {duration(longest)} with one worker"
    limit = plan.spec.budget.time
    if limit and limit < longest:
        found.note("warning", f"{sentence}, and `budget.time` is {duration(limit)}.")
    else:
        found.note("ok", f"{sentence}.")

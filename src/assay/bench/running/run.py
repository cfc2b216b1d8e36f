"""`assay bench run`: every attempt that is not yet recorded, several at a time.

What happens, and what becomes of the attempt:

- The agent crashes, times out or passes a limit: is graded on what it left.
- The task's image, `setup`, files, data or GPU is missing: is left out; exit status 1.
- Within a minute the command fails for want of a program or library, and has written nothing: is left out;
  exit status 1.
- The provider is unavailable: waits with its clock stopped, or is begun afresh. The wait counts against
  `budget.time`.
- The account has no credit, or its key is refused: is left out, and the run stops; exit status 1.
- The sandbox does not start, or the judge fails on over a tenth of the leaves: is tried three times, then
  left out; exit status 1.
- The budget ends, or the run is killed: is left out.
"""

from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from assay.agents import open_agent
from assay.bench.events import AttemptGraded, BenchBegan, BenchStarted, TaskPrepared, WorkDone
from assay.bench.grading import empty_scores
from assay.bench.results.history import protocol_in, record_in, seconds_used
from assay.bench.results.record import BenchRecord
from assay.bench.results.score import BenchProtocol
from assay.bench.running.context import BenchContext, open_context
from assay.bench.running.environment import Environment, prepare_all
from assay.bench.running.plan import BenchPlan, Turn, plan_of, tree_digest
from assay.bench.running.turns import TurnRunner, falls_short
from assay.bench.running.watching import WatchedSandbox
from assay.core.clock import WorkClock
from assay.core.context import open_job
from assay.core.ledger import Ledger
from assay.digests import digest
from assay.errors import AssayError, BadInput
from assay.progress import Progress
from assay.text.words import listed

GIVEN = "the files that the tasks give"  # a setting of runs that recorded no task's environment
ENGINE = "files: through the container engine an agent may read this machine's files, answers too"


def run(
    folder: Path, progress: Progress, workers: int = 1, sandbox: str = "auto", new: bool = False
) -> tuple[BenchRecord, AssayError | None]:
    """Also returns the failure of the harness for which attempts are left out, if there was one."""
    plan = plan_of(folder)
    if plan.spec.checkpoint and "@" in sandbox:
        raise BadInput(
            f"{folder}/bench.toml: remove `checkpoint`; on a cluster an agent's files come back only at its end"
        )
    with open_job(folder, "bench", sandbox, has_images=plan.has_images) as job, ExitStack() as stack:
        spec = plan.spec
        ledger = job.ledger
        began = None if new else ledger.newest(BenchBegan)
        if began is None:
            ledger.new_job()
        elif GIVEN in began.settings:
            plan = plan.without_defaults()
        context = stack.enter_context(open_context(spec, job, progress, kept=plan.kept))
        protocol, instrument = _protocol(plan, context)
        agent = None
        if spec.agent:  # before any set-up, so that a missing key or program is found at once
            record = partial(job.record_call, by="agent")
            opening = open_agent(
                spec.agent, WatchedSandbox(job.sandbox), context.wallet, job.secrets, record, workers
            )
            agent = stack.enter_context(opening)
        prepared = prepare_all(plan, context)
        ready = {name: each for name, each in prepared.items() if isinstance(each, Environment)}
        faults = {name: each for name, each in prepared.items() if isinstance(each, AssayError)}
        if not ready:
            raise _nothing_to_run(faults)
        if began:
            _check_unchanged(plan, protocol, ready, began, ledger)
        context.clock = WorkClock(seconds_used(ledger))
        empty = empty_scores(plan.tasks, context.variant) if plan.benchmark.can_grade else {}
        first_event = BenchBegan(
            "bench", plan.entrant, protocol.model_dump(), instrument, plan.settings(), empty
        )
        done = _finished_turns(plan, ready, ledger)
        _begin(plan, context, None if began else first_event)
        for name, environment in ready.items():
            setup = plan.needs[name].setup
            ledger.record(TaskPrepared(name, environment.key, protocol.keys[name], setup, environment.image))
        runner = TurnRunner(plan, context, agent, ready)
        for name, fault in faults.items():
            runner.leave_out(name, str(fault))
        runner.do([turn for turn in plan.turns if turn.name not in done], workers)
        return record_in(ledger), runner.failures[-1] if runner.failures else None


def _nothing_to_run(faults: Mapping[str, AssayError]) -> AssayError:
    lines = "".join(f"\n- {name}: {fault}" for name, fault in faults.items())
    is_bad_input = all(isinstance(fault, BadInput) for fault in faults.values())
    return (BadInput if is_bad_input else AssayError)(f"no task can be run here:{lines}")


def _protocol(plan: BenchPlan, context: BenchContext) -> tuple[BenchProtocol, str | None]:
    spec = plan.spec
    instrument = plan.benchmark.judge and plan.benchmark.judge(context)
    judge = f"{spec.judge.model}, asked as {instrument}" if spec.judge else None
    limits = {float(plan.seconds_for(name)) for name in plan.tasks}
    conditions = {
        "time_limit": limits.pop() if len(limits) == 1 else None,
        "reproduce_limit": float(spec.reproduce_timeout) if instrument else None,
        "network": context.has_network,
        "gpu": spec.worker.gpu,
        "data": bool(spec.data),
    }
    return BenchProtocol.of(plan.benchmark, context.variant, plan.tasks, judge).model_copy(
        update=conditions
    ), instrument


def _check_unchanged(
    plan: BenchPlan,
    protocol: BenchProtocol,
    ready: Mapping[str, Environment],
    began: BenchBegan,
    ledger: Ledger,
) -> None:
    # A task that nobody has attempted may be fixed; if a solution checks it, in all of its files.
    attempted = _attempted_tasks(plan, ledger)
    checked = [name for name, needs in plan.needs.items() if needs.reward is not None]
    fixed = {name: protocol.keys[name] for name in checked if name not in attempted}
    earlier = protocol_in(ledger, began)
    changes = earlier.model_copy(update={"keys": earlier.keys | fixed}).differences(protocol)
    settings = plan.settings()
    if GIVEN in began.settings and len(ready) == len(plan.tasks):
        settings[GIVEN] = digest([tree_digest(each.posed.files) for each in ready.values()])
    changes += [name for name, key in settings.items() if began.settings.get(name, key) != key]
    if GIVEN in began.settings and any(needs.setup or needs.image for needs in plan.needs.values()):
        changes.append("`setup` or `image`")
    changed = sorted(attempted & _changed_tasks(ready, ledger))
    if changed:
        changes.append(f"{GIVEN}, their `setup` or their `image` ({listed(changed)})")
    if changes:
        raise BadInput(
            f"{plan.folder}: these have changed since the run began: {'; '.join(changes)}. "
            "Change them back to resume, or start afresh with --new"
        )


def _attempted_tasks(plan: BenchPlan, ledger: Ledger) -> set[str]:
    entrant = "agent" if plan.spec.agent else "reference"
    worked = {event.turn for event in ledger.read(WorkDone)}
    turns = [Turn(*turn) for start in ledger.read(BenchStarted) for turn in start.turns]
    return {turn.task for turn in turns if turn.who == entrant and turn.name in worked}


def _changed_tasks(ready: Mapping[str, Environment], ledger: Ledger) -> set[str]:
    keys = {event.task: event.key for event in ledger.read(TaskPrepared) if event.key}
    return {name for name, each in ready.items() if keys.get(name, each.key) != each.key}


def _finished_turns(plan: BenchPlan, ready: Mapping[str, Environment], ledger: Ledger) -> set[str]:
    """A check is made again if it failed, or if its task's environment has changed."""
    scores = {event.turn: event.score for event in ledger.read(AttemptGraded)}
    changed = _changed_tasks(ready, ledger)
    checks = [turn for turn in plan.turns if plan.is_check(turn) and turn.name in scores]
    again = [turn for turn in checks if turn.task in changed or falls_short(plan, turn, scores[turn.name])]
    return scores.keys() - {turn.name for turn in again}


def _begin(plan: BenchPlan, context: BenchContext, first_event: BenchBegan | None) -> None:
    ledger = context.job.ledger
    sandbox = context.job.sandbox
    worker = plan.spec.worker
    unenforced = sandbox.unenforced(door=bool(worker.model or worker.agent))
    unenforced += worker.unenforced + ([ENGINE] if context.variant == "medium" else [])
    with ledger.together():
        if first_event:
            ledger.record(first_event)
        ledger.record(BenchStarted(list(plan.turns), sandbox.name, unenforced))
    for line in unenforced:
        context.progress.warn(f"Not enforced: {line}")

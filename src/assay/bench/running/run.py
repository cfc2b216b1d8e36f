"""`assay bench run`: every attempt that is not yet recorded, several at a time."""

from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from assay.agents import Agent, open_agent
from assay.bench.events import AttemptGraded, BenchBegan, BenchStarted, Setback
from assay.bench.grading import empty_scores
from assay.bench.results.history import record_in, seconds_used
from assay.bench.results.record import BenchRecord
from assay.bench.results.score import BenchProtocol
from assay.bench.running.attempt import AttemptCutShort, Attempting
from assay.bench.running.context import BenchContext, HarnessFailure, Stop, open_context
from assay.bench.running.plan import BenchPlan, Turn, plan_of
from assay.core.clock import WorkClock
from assay.core.context import open_job
from assay.core.ledger import Ledger
from assay.core.workers import for_each
from assay.errors import AssayError, BadInput, Unavailable
from assay.models import OverBudget
from assay.progress import Progress

TRIES = 3  # at one attempt, when the harness fails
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
    with open_job(folder, "bench", sandbox) as job, ExitStack() as stack:
        spec = plan.spec
        ledger = job.ledger
        fresh = new or ledger.kind is None
        if fresh:
            ledger.new_job()
        context = stack.enter_context(open_context(spec, job, progress, kept=plan.kept))
        protocol, instrument = _protocol(plan, context)
        settings = plan.settings(task.pose(context) for task in plan.tasks.values())
        if not fresh:
            _check_unchanged(plan, protocol, settings, ledger)
        record = partial(job.record_call, by="agent")
        agent = None
        if spec.agent:
            opening = open_agent(spec.agent, job.sandbox, context.wallet, job.secrets, record, workers)
            agent = stack.enter_context(opening)
        context.clock = WorkClock(seconds_used(ledger))
        empty = empty_scores(plan.tasks, context.variant)
        first_event = BenchBegan("bench", plan.entrant, protocol.model_dump(), instrument, settings, empty)
        _begin(plan, context, first_event if fresh else None)
        failure = _work_through(plan, context, agent, workers)
        return record_in(ledger), failure


def _protocol(plan: BenchPlan, context: BenchContext) -> tuple[BenchProtocol, str | None]:
    spec = plan.spec
    instrument = plan.benchmark.judge and plan.benchmark.judge(context)
    judge = f"{spec.judge.model}, asked as {instrument}" if spec.judge else None
    conditions = {
        "time_limit": float(spec.worker.timeout),
        "reproduce_limit": float(spec.reproduce_timeout) if instrument else None,
        "network": spec.sandbox.network or spec.worker.login or context.job.sandbox.name == "none",
        "gpu": spec.worker.gpu,
        "data": bool(spec.data),
    }
    return BenchProtocol.of(plan.benchmark, context.variant, plan.tasks, judge).model_copy(
        update=conditions
    ), instrument


def _check_unchanged(
    plan: BenchPlan, protocol: BenchProtocol, settings: dict[str, str], ledger: Ledger
) -> None:
    first_event = ledger.newest(BenchBegan)
    assert first_event
    changes = BenchProtocol(**first_event.protocol).differences(protocol)
    changes += [name for name, key in settings.items() if first_event.settings[name] != key]
    if changes:
        raise BadInput(
            f"{plan.folder}: these have changed since the run began: {'; '.join(changes)}. "
            "Change them back to resume, or start afresh with --new"
        )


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


def _work_through(
    plan: BenchPlan, context: BenchContext, agent: Agent | None, workers: int
) -> AssayError | None:
    done = {event.turn for event in context.job.ledger.read(AttemptGraded)}
    failures: list[AssayError] = []

    def take(turn: Turn) -> None:
        if context.job.asked_to_stop.is_set():
            return
        try:
            _insist(Attempting(plan, turn, context), agent)
        except (Stop, OverBudget):
            raise
        except AssayError as error:
            failures.append(error)
            if not isinstance(error, HarnessFailure):  # no other attempt would fare better
                raise

    with context.job.attended(), suppress(AssayError):
        for_each([turn for turn in plan.turns if turn.name not in done], take, workers)
    return failures[-1] if failures else None


def _insist(attempting: Attempting, agent: Agent | None) -> None:
    turn = attempting.turn
    context = attempting.context
    kind = {"agent": "attempt", "reference": "solution", "people": "person"}[turn.who]
    label = f"{turn.task}, {kind} {turn.number}"
    context.progress.doing(label)
    failures = 0
    while True:
        try:
            attempt = attempting.finish(agent)
            break
        except AttemptCutShort as outage:
            _record_setback(attempting, outage)
            context.outages.wait(str(outage), outage.retry_at, context.job.stopping.is_set)
        except AssayError as error:
            _record_setback(attempting, error)
            failures += 1
            again = isinstance(error, HarnessFailure) and failures < TRIES
            context.progress.warn(f"{label} is {'tried again' if again else 'left out'}: {error}")
            if not again:
                raise
    causes = "; ".join(filter(None, (attempt.ended, attempt.reason)))
    context.progress.say(f"{label}: {attempt.score:.1%}{f' ({causes})' if causes else ''}")


def _record_setback(attempting: Attempting, error: AssayError) -> None:
    attempting.context.check_running()
    harness = isinstance(error, HarnessFailure | Unavailable)
    attempting.context.job.ledger.record(Setback(attempting.turn.name, str(error), harness))

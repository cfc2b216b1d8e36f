"""Working through the turns that are due: trying again after a fault, and leaving out what cannot be scored."""

from collections.abc import Mapping
from contextlib import suppress

from assay.agents import Agent
from assay.bench.events import Setback, TaskPrepared
from assay.bench.results.record import GradedAttempt
from assay.bench.running.attempt import AttemptCutShort, Attempting, NeverStarted
from assay.bench.running.context import BenchContext, HarnessFailure, Stop
from assay.bench.running.environment import Environment
from assay.bench.running.plan import BenchPlan, Turn
from assay.core.workers import for_each
from assay.errors import AssayError, Unavailable
from assay.models import OverBudget
from assay.sandbox.files.workspace import remove

TRIES = 3  # at one attempt, when the harness fails


class TurnRunner:
    """Solutions that are a task's check come first."""

    def __init__(
        self, plan: BenchPlan, context: BenchContext, agent: Agent | None, ready: Mapping[str, Environment]
    ) -> None:
        self._plan = plan
        self._context = context
        self._agent = agent
        self._ready = dict(ready)
        self.failures: list[AssayError] = []

    def leave_out(self, task: str, reason: str) -> None:
        self._ready.pop(task, None)
        self._context.job.ledger.record(TaskPrepared(task, fault=reason))
        self._context.progress.warn(f"{task} is left out: {reason}")
        self.failures.append(AssayError(f"{task} is left out: {reason.rstrip('.')}"))

    def do(self, turns: list[Turn], workers: int) -> None:
        with self._context.job.attended(), suppress(AssayError):
            for_each([turn for turn in turns if self._plan.is_check(turn)], self._take, workers)
            for_each([turn for turn in turns if not self._plan.is_check(turn)], self._take, workers)

    def _take(self, turn: Turn) -> None:
        environment = self._ready.get(turn.task)
        if environment is None or self._context.job.asked_to_stop.is_set():
            return
        context = self._context.at(environment.site, environment.made)
        attempting = Attempting(self._plan, turn, environment, context)
        is_check = self._plan.is_check(turn)
        if is_check:
            remove(attempting.store)  # what an earlier, failed check left
        try:
            attempt = _insist(attempting, self._agent)
        except (Stop, OverBudget):
            raise
        except HarnessFailure as error:
            self.failures.append(error)
            if is_check:
                self.leave_out(turn.task, f"its reference solution got no score: {error}")
        except AssayError as error:  # no other attempt would fare better
            self.failures.append(error)
            raise
        else:
            if is_check and falls_short(self._plan, turn, attempt.score):
                self.leave_out(turn.task, _shortfall(self._plan, attempt))


def falls_short(plan: BenchPlan, turn: Turn, score: float) -> bool:
    return score < (plan.needs[turn.task].reward or 0) - 1e-9


def _shortfall(plan: BenchPlan, attempt: GradedAttempt) -> str:
    causes = "; ".join(filter(None, (attempt.ended, attempt.reason)))
    return (
        f"its reference solution earns {attempt.score:g}{f' ({causes})' if causes else ''}, and must earn "
        f"{plan.needs[attempt.task].reward:g}. `reward` under [task.{attempt.task}] sets that"
    )


def _insist(attempting: Attempting, agent: Agent | None) -> GradedAttempt:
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
            again = (
                isinstance(error, HarnessFailure) and not isinstance(error, NeverStarted) and failures < TRIES
            )
            context.progress.warn(f"{label} is {'tried again' if again else 'left out'}: {error}")
            if not again:
                raise
    causes = "; ".join(filter(None, (attempt.ended, attempt.reason)))
    context.progress.say(f"{label}: {attempt.score:.1%}{f' ({causes})' if causes else ''}")
    return attempt


def _record_setback(attempting: Attempting, error: AssayError) -> None:
    attempting.context.check_running()
    harness = isinstance(error, HarnessFailure | Unavailable)
    attempting.context.job.ledger.record(Setback(attempting.turn.name, str(error), harness))

"""One attempt: the work, a copy of what it left, and the grading. Each is recorded, so none is done twice."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from assay.agents import Agent, Assignment
from assay.agents.command import CommandAgent
from assay.bench.events import AttemptGraded, Snapshot, WorkDone
from assay.bench.grading import effort_in
from assay.bench.marks import Mark
from assay.bench.results.record import GradedAttempt
from assay.bench.running.context import BenchContext, HarnessFailure, Stop
from assay.bench.running.plan import SOLVE, BenchPlan, Turn
from assay.bench.running.submission import Unusable, copy_out
from assay.core.clock import WorkClock
from assay.errors import Unavailable
from assay.files import File
from assay.sandbox.files.workspace import Copy, remove
from assay.text.words import duration

CLOSING = "Work in the folder that you start in. End with one line that says what you did."


class AttemptCutShort(Unavailable):
    """The provider cut the agent's work short. After a wait, the attempt is begun afresh."""


@dataclass(frozen=True)
class Attempting:
    plan: BenchPlan
    turn: Turn
    context: BenchContext

    @property
    def store(self) -> Path:
        ledger = self.context.job.ledger
        return ledger.state / "submissions" / str(ledger.job) / self.turn.name

    def finish(self, agent: Agent | None) -> GradedAttempt:
        ledger = self.context.job.ledger
        turn = self.turn
        with ledger.together():
            event = ledger.newest(WorkDone, turn=turn.name)
        if event is None or not self.store.is_dir():
            remove(self.store)
            self.store.mkdir(parents=True)
            work, log = self._hand_in() if turn.who == "people" else self._work(agent)
            self.context.check_running()
            # As bytes, which the ledger keeps whole: the monitor must see every line.
            kept = self.context.job.secrets.redact(log).encode(errors="replace")
            event = ledger.record(work, {"log": kept})
        with ledger.together():
            log = ledger.attachment(event.event_id, "log").decode(errors="replace")
        attempt = self._grade(event, log)
        ledger.record(AttemptGraded(turn=turn.name, **attempt.model_dump()))
        return attempt

    def _work(self, agent: Agent | None) -> tuple[WorkDone, str]:
        context = self.context
        turn = self.turn
        limits = self.plan.spec.worker
        posed = self.plan.tasks[turn.task].pose(context)
        brief = f"{posed.brief}\nYou have {duration(limits.timeout)}.\n"
        solution = self.plan.turns[turn]
        if solution:
            agent = CommandAgent(f"bash solution/{SOLVE}", context.job.sandbox)
        own = context.copies(solution, "solution") if solution else self.plan.files
        files = {**own, **context.data(turn.task), **posed.files}
        assert agent
        with context.site.desk(files) as desk:
            env = desk.briefed(brief) | {"ASSAY_TASK": turn.task, "ASSAY_ATTEMPT": str(turn.number)}
            step = replace(desk.step("", context.allow(limits.timeout), env), devices=limits.gpu)
            shown = sorted(path for path in posed.files if isinstance(files[path], Copy | File))
            clock = WorkClock()
            assignment = Assignment(
                brief,
                step,
                shown,
                lambda path: True,
                CLOSING,
                context.job.stopping.is_set,
                context.outages,
                clock,
            )
            with self._checkpoints(desk.root, clock) as snapshots:
                work = agent.work(assignment)
                seconds = clock.seconds
            context.ended(work.ended == "timeout", step.seconds, limits.timeout)
            if work.ended == "budget":
                raise Stop(f"the budget's `usd` ran out: {work.reason}")
            if not work.started:
                raise HarnessFailure(work.reason)
            if work.ended == "unavailable":
                raise AttemptCutShort(work.reason, work.retry_at)
            context.outages.clear()
            snapshots.append(self._snapshot(desk.root, seconds))
        return WorkDone(turn.name, snapshots, work.reason, round(clock.seconds_lost, 3)), work.transcript

    def _hand_in(self) -> tuple[WorkDone, str]:
        """A person's folder stands for the one that an agent starts in."""
        place = self.plan.turns[self.turn]
        assert place
        seconds = effort_in(place, human=True).time or 0.0
        return WorkDone(self.turn.name, [self._snapshot(place, seconds, "task/")], ""), ""

    @contextmanager
    def _checkpoints(self, root: Path, clock: WorkClock) -> Iterator[list[Snapshot]]:
        snapshots: list[Snapshot] = []
        every = self.plan.spec.checkpoint
        done = threading.Event()

        def watch(every: float) -> None:
            while True:
                due = (clock.seconds // every + 1) * every
                while clock.seconds < due:
                    if done.wait(max(due - clock.seconds, 0.01)):
                        return
                with suppress(OSError):  # the agent is moving things about; the last checkpoint stands
                    snapshots.append(self._snapshot(root, due))

        watcher = threading.Thread(target=watch, args=(every,), daemon=True)
        if every:
            watcher.start()
        try:
            yield snapshots
        finally:
            done.set()
            if every:
                watcher.join()

    def _snapshot(self, root: Path, seconds: float, at: str = "") -> Snapshot:
        takes = self.plan.tasks[self.turn.task].takes
        fresh = self.store / "new"
        remove(fresh)
        try:
            digest = copy_out(root, fresh / at, lambda path: takes(at + path))
        except Unusable as fault:
            return Snapshot(seconds, fault=str(fault))
        remove(self.store / digest)
        fresh.rename(self.store / digest)
        return Snapshot(seconds, digest)

    def _grade(self, work: WorkDone, log: str) -> GradedAttempt:
        task, (*earlier, last) = self.plan.tasks[self.turn.task], work.snapshots
        marks: dict[str, Mark] = {}

        def mark(snapshot: Snapshot, log: str | None) -> Mark:
            if snapshot.fault:  # graded as nothing, so that it also counts in what is scored apart
                nothing = task.assess(self.store / "nothing", log, self.context)
                return nothing.but(reason=snapshot.fault, answered=True)
            digest = snapshot.digest
            if digest not in marks:
                marks[digest] = task.assess(self.store / digest, log, self.context)
            return marks[digest]

        final = mark(last, log)
        disqualified = "violation_lines" in final.details
        curve = [(each.seconds, 0.0 if disqualified else mark(each, None).score) for each in earlier]
        facts: dict[str, Any] = {
            "task": self.turn.task,
            "number": self.turn.number,
            "seconds": last.seconds,
            "ended": work.ended,
        }
        return GradedAttempt(**dict(final), **facts, checkpoints=curve)

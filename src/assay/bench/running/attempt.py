"""One attempt: the work, a copy of what it left, and the grading. Each is recorded, so none is done twice."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from assay.agents import Agent, Assignment
from assay.agents.command import CommandAgent
from assay.agents.work import last_line
from assay.bench.events import AttemptGraded, Snapshot, WorkDone
from assay.bench.grading import effort_in
from assay.bench.marks import Mark
from assay.bench.results.record import GradedAttempt
from assay.bench.running.context import BenchContext, HarnessFailure, Stop
from assay.bench.running.environment import Environment
from assay.bench.running.inside import ROOTS_HOME, fill_desk, mounted
from assay.bench.running.plan import SOLVE, BenchPlan, Turn
from assay.bench.running.submission import Unusable, copy_out, walk
from assay.bench.running.watching import AgentClock, WatchedSandbox, watching
from assay.bench.spec import MOST_CHECKPOINTS
from assay.core.clock import WorkClock
from assay.errors import Unavailable
from assay.files import File
from assay.sandbox import Step
from assay.sandbox.files.workspace import Copy, Tree, Workspace, remove
from assay.sandbox.site import Desk
from assay.text.words import duration

CLOSING = "Work in the folder that you start in. End with one line that says what you did."
MOST_SHOWN = 200  # of an image's files, to an agent that is only a model


class AttemptCutShort(Unavailable):
    """The provider cut the agent's work short. After a wait, the attempt is begun afresh."""


class NeverStarted(HarnessFailure):
    """The agent's command lacks something. Trying it again at once would change nothing."""


@dataclass(frozen=True)
class Attempting:
    plan: BenchPlan
    turn: Turn
    environment: Environment
    context: BenchContext  # with that environment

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
        inside = self.environment.posed.inside
        if self._solution:
            command = f"bash {'/' if inside else ''}solution/{SOLVE}"
            agent = CommandAgent(command, WatchedSandbox(context.job.sandbox))
        assert agent
        with context.site.desk(self._files()) as desk:
            if inside:
                fill_desk(desk, inside, context)
            if inside and self._solution:
                Workspace(desk.root / "solution").lay(context.copies(self._solution, ""))
            clock = AgentClock()
            with clock.running(), watching(partial(self._place, desk)) as watch:
                assignment = self._assign(desk, clock)
                with self._checkpoints(desk.root, clock) as snapshots:
                    work = agent.work(assignment)
                    seconds = watch.seconds(clock)
                # Checkpoints go by the clock, which is ahead by the sandbox's start.
                if snapshots and snapshots[-1].seconds >= seconds:
                    seconds = clock.seconds
            context.ended(work.ended == "timeout", assignment.step.seconds, self.plan.seconds_for(turn.task))
            if work.ended == "budget":
                raise Stop(f"the budget's `usd` ran out: {work.reason}")
            if not work.started:
                raise HarnessFailure(work.reason)
            if work.ended == "unavailable":
                raise AttemptCutShort(work.reason, work.retry_at)
            if watch.never_started(desk.task):
                raise NeverStarted(f"the command did not start: {work.reason or last_line(work.transcript)}")
            context.outages.clear()
            snapshots.append(self._snapshot(desk.root, seconds))
        seconds_lost = round(clock.seconds_lost, 3)
        return WorkDone(
            turn.name, snapshots, work.reason, seconds_lost, self.environment.image
        ), work.transcript

    @property
    def _solution(self) -> Path | None:
        return self.plan.turns[self.turn]

    def _files(self) -> Tree:
        """A solution gets its own folder in place of the agent's files."""
        environment = self.environment
        if not self._solution:
            return environment.files
        agents_own = self.plan.files.keys() - environment.posed.files.keys()
        files = {path: node for path, node in environment.files.items() if path not in agents_own}
        if environment.posed.inside:
            return files
        return self.context.copies(self._solution, "solution") | files

    def _assign(self, desk: Desk, clock: WorkClock) -> Assignment:
        context = self.context
        turn = self.turn
        posed = self.environment.posed
        seconds = self.plan.seconds_for(turn.task)
        brief = f"{posed.brief}\nYou have {duration(seconds)}.\n"
        env = desk.briefed(brief) | {"ASSAY_TASK": turn.task, "ASSAY_ATTEMPT": str(turn.number)}
        step = replace(desk.step("", context.allow(seconds), env), devices=self.plan.spec.worker.gpu)
        if posed.inside:
            shown = [file.path for file in islice(walk(desk.task), MOST_SHOWN)]
        else:
            shown = sorted(path for path, node in posed.files.items() if isinstance(node, Copy | File))
        called_off = context.job.stopping.is_set
        return Assignment(brief, step, shown, lambda path: True, CLOSING, called_off, context.outages, clock)

    def _place(self, desk: Desk, step: Step) -> Step:
        inside = self.environment.posed.inside
        if inside is None:
            return step
        if self._solution:
            folders = {"/solution": desk.root / "solution"}
            return mounted(step, inside, folders, {**ROOTS_HOME, **inside.solution_env})
        return mounted(step, inside, {}, {})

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
        if every:
            every = max(every, self.plan.seconds_for(self.turn.task) / MOST_CHECKPOINTS)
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
        is_exact = self.environment.posed.inside is not None
        fresh = self.store / "new"
        remove(fresh)
        try:
            digest = copy_out(root, fresh / at, lambda path: takes(at + path), is_exact)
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
            "image": work.image,
        }
        return GradedAttempt(**dict(final), **facts, checkpoints=curve)

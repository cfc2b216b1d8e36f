"""The loop: propose, score, decide, record. This thread decides and records, and the workers do the rest."""

from dataclasses import replace

from assay.loop.budget import Budget
from assay.loop.inspection import Inspector
from assay.loop.opening import OpenLoop
from assay.loop.progress_text import ProgressText
from assay.loop.proposing.admission import Admission
from assay.loop.proposing.dispatch import Dispatcher
from assay.loop.proposing.proposal import Proposal, Request
from assay.loop.proposing.remakes import merge_edits
from assay.loop.record.events import IslandCensus, TrialChanged
from assay.loop.rule import Finish, Measure, Move, Pair, Propose, Trial, Work
from assay.loop.scoring.runs import Runs
from assay.loop.steering.receiving import Steering
from assay.loop.task.fingerprint import DataWatch
from assay.loop.workers import WorkerPool

CENSUS = 10  # tries between two records of the islands, which are for the report alone


class Driver:
    def __init__(self, loop: OpenLoop, pool: WorkerPool, budget: Budget, inspector: Inspector) -> None:
        self._journal = loop.journal
        self._history = loop.journal.history
        self._pool = pool
        self._budget = budget
        self._inspector = inspector
        self._admission = Admission(loop.journal, loop.project, loop.job.secrets)
        self._runs = Runs(loop.journal, loop.project, pool, budget, loop.progress)
        self._text = ProgressText(self._history, loop.progress)
        self._data = DataWatch(loop.project.stage, self._history.scorer_version.marks)
        self.steering = Steering(loop, budget, wait_for_workers=pool.drain)
        self._progress = loop.progress
        self._scoring: set[int] = set()  # tries whose first run is under way
        self._to_inspect: list[int] = []  # tries that were just scored or kept

    def search(self, dispatcher: Dispatcher | None = None) -> Propose | Finish:
        """Until the budget is spent. With no dispatcher, only until the next try is wanted."""
        while True:
            action = self._decide(idle=bool(dispatcher and dispatcher.pause))
            unscored = [number for number in self._history.waiting if number not in self._scoring]
            is_scoring = isinstance(action, Measure | Pair) or (isinstance(action, Propose) and unscored)
            if dispatcher and is_scoring:  # with overlap, the next try is proposed meanwhile
                dispatcher.work_ahead(self._pool.flight)
            match action:
                case Propose() if unscored:  # score a new try
                    self._score(unscored[0], replace(action, edits=()))
                case Propose() if action.edits:  # make edits that paid off again, on the lead
                    self._merge(action, dispatcher)
                case Propose():  # propose; an edit of the user's own goes first
                    if dispatcher is None:
                        return action
                    if not self._enter_own_edit(action, dispatcher):
                        dispatcher.propose(action, then=self.enter)
                case Measure() | Pair():  # score again, to tell gain from noise
                    self._runs.again(action)
                case Move() | Trial():  # record a decision
                    self._record(action)
                case None:  # wait for a worker
                    self._pool.collect()
                case Finish():
                    if dispatcher:
                        self._record_census()
                    return action

    def enter(self, request: Request, proposal: Proposal, work: Propose | None = None) -> None:
        """Records a proposal as a try. `work` is what the strategy asked for, if it did."""
        if not self._admission.admit(request, proposal):
            self._note_outcome(request.number)
        elif work and self._pool.size > 1:
            # The strategy counted this try's first run when it asked for it, and may be waiting for that run.
            rule = self._journal.rule
            seed = rule.fresh_seed(self._pool.flight) if self._history.timed else rule.seed
            self._score(request.number, replace(work, seed=seed))

    def _decide(self, idle: bool) -> Work | Move | Trial | Finish | None:
        self._pool.drain(self._pool.size - 1)  # until a worker is free
        self._inspect()
        self.steering.take_up()
        flight = self._pool.flight
        action = self._journal.strategy.next(self._budget.left(flight, idle), flight)
        # A timed try's line is shown once its pairs have settled it.
        is_undecided = isinstance(action, Pair) and action.reference is not None
        if not isinstance(action, Move | Trial) and not is_undecided:
            self._text.show()
            self._data.check(now=isinstance(action, Finish))
        return action

    def _score(self, number: int, work: Propose) -> None:
        self._scoring.add(number)
        self._runs.first(number, work, then=self._note_outcome)

    def _record(self, decision: Move | Trial) -> None:
        if isinstance(decision, Trial):
            self._journal.record(TrialChanged(decision.number, decision.state, decision.steps))
            return
        self._text.announce(decision)
        self._to_inspect.append(decision.best)
        keeps = len(self._history.keeps)
        self._journal.record_move(decision.lead, decision.best, decision.why)
        if len(self._history.keeps) > keeps:
            best = self._history.tries[decision.best]
            self._progress.kept(best.number, best.description, self._history.score(best.number))

    def _enter_own_edit(self, work: Propose, dispatcher: Dispatcher) -> bool:
        def enter(parent: int, proposal: Proposal) -> None:
            self.enter(Request(self._history.free_number(dispatcher.under_way), parent), proposal, work)

        return self.steering.enter_own_edit(self._history.lead, enter)

    def _merge(self, work: Propose, dispatcher: Dispatcher | None) -> None:
        proposal = merge_edits(self._journal, work.parent, work.edits)
        if proposal:
            number = self._history.free_number(dispatcher.under_way if dispatcher else ())
            self.enter(Request(number, work.parent, "merge"), proposal, work)

    def _note_outcome(self, number: int) -> None:
        self._scoring.discard(number)
        self._text.note(number)
        self._to_inspect.append(number)
        if number % CENSUS == 0:
            self._record_census()

    def _inspect(self) -> None:
        while self._to_inspect:
            number = self._to_inspect.pop(0)
            if self._inspector.is_due(number):
                self._pool.drain()
                self._inspector.void_if_cheat(number, final=False)

    def _record_census(self) -> None:
        population = self._journal.strategy.population
        if population:
            self._journal.record(IslandCensus(population.census()))

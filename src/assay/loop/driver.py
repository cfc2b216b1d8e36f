"""The loop: propose, score, decide, record. This thread decides and records; the workers do the rest."""

import time
from dataclasses import replace

from assay.core.outages import Outages
from assay.errors import AssayError, BadInput, Denied, Unavailable
from assay.loop.budget import Budget
from assay.loop.confirming.confirmation import confirm_best
from assay.loop.inspection import Inspector
from assay.loop.progress_text import ProgressText
from assay.loop.proposing import Proposers
from assay.loop.proposing.availability import Availability
from assay.loop.proposing.course import plan
from assay.loop.proposing.merging import merge
from assay.loop.proposing.proposal import NoProposal, Outcome, Proposal, Request, enter
from assay.loop.record.events import IslandCensus, TrialChanged
from assay.loop.results.log import chosen
from assay.loop.rule import Finish, Measure, Move, Pair, Propose, Trial
from assay.loop.scoring.runs import Runs
from assay.loop.session import Session
from assay.loop.task.fingerprint import DataWatch
from assay.loop.workers import WorkerPool

FRUITLESS = 100
NAP_SECONDS = 1  # during an outage, between two looks at the budget
READER_PATIENCE = 3600  # seconds
CENSUS = 10  # tries between two records of the islands, which are for the report alone


class Driver:
    def __init__(self, session: Session, pool: WorkerPool, budget: Budget, inspector: Inspector) -> None:
        self._inspector = inspector
        self._fresh: list[int] = []  # tries that were just scored or kept, for the inspector
        self._session, self._history, self._pool, self._budget = session, session.history, pool, budget
        self._runs, self._progress_text = Runs(session, pool, budget), ProgressText(session)
        self._watch = DataWatch(session.stage, session.history.scale.marks)
        self._proposing: dict[int, Request] = {}  # in flight, as are these:
        self._scoring: set[int] = set()
        self._fruitless = 0
        self.detail: str | None = None  # why the proposer could go no further
        self.failure: AssayError | None = None  # of its provider, which ended the search
        outages = Outages(session.ledger, session.progress, lambda: budget.spare_seconds)
        self._available = Availability(range(len(session.task.proposer) or 1), outages, session.progress)

    def search(self, proposers: Proposers) -> Finish:
        while isinstance(action := self.settle(), Propose):
            if pause := self._available.pause:
                self._pool.land(min(pause, NAP_SECONDS))
            else:
                self._propose(action, proposers)
        if self._available.outage and not self.failure and self._budget.reason() == "time":
            self.failure = Unavailable(f"the time ran out during an outage: {self._available.outage}")
        self._census()
        return action

    def finish(self) -> None:
        """For a search whose budget allows no more tries."""
        while isinstance(action := self.settle(), Finish) and not self.confirms_best(action.pairs):
            pass

    def confirms_best(self, pairs: int) -> bool:
        """False if the best was a cheat, so that the search has fallen back and may go on."""
        if self._voids_best(patience=0):
            return False
        confirm_best(self._session, self._pool, self._budget, pairs)
        # The confirmation may have fallen back itself. Only now is a reader's outage waited through.
        return not self._voids_best(0 if self.failure else min(self._budget.seconds, READER_PATIENCE))

    def _voids_best(self, patience: float) -> bool:
        return self._inspector.voids(self._history.best, patience=patience)

    def settle(self) -> Propose | Finish:
        """Does as the strategy asks, until it wants a new idea or the end."""
        session, pool = self._session, self._pool
        while True:
            pool.drain(pool.size - 1)
            self._inspect()
            flight = pool.flight
            action = session.strategy.next(
                self._budget.left(flight, idle=bool(self._available.pause)), flight
            )
            undecided = isinstance(action, Pair) and action.reference is not None
            if not isinstance(action, Move | Trial) and not undecided:
                self._progress_text.show()
                self._watch.check(now=isinstance(action, Finish))
            match action:
                case None:
                    pool.land()
                case Move() | Trial():
                    self._decide(action)
                case Measure() | Pair():
                    self._runs.again(action)
                case Propose() if waiting := [n for n in self._history.waiting if n not in self._scoring]:
                    self._score(waiting[0], replace(action, edits=()))
                case Propose() if action.edits:
                    self._merge(action)
                case _:
                    return action

    def enter(self, request: Request, proposal: Proposal, work: Propose) -> None:
        if not enter(self._session, request, proposal):
            self._settled(request.number)
        elif self._pool.size > 1:  # its run was set aside, and the strategy may be waiting for it
            self._score(request.number, replace(work, seed=self._seed()))

    def _seed(self) -> int:
        search = self._session.search
        return search.fresh_seed(self._pool.flight) if self._history.timed else search.seed

    def _propose(self, work: Propose, proposers: Proposers) -> None:
        session, began = self._session, time.monotonic()
        # Such tries use no runs, so a budget of runs alone would never end them.
        if self._fruitless >= FRUITLESS and not session.task.budget.tries:
            latest = self._history.tries[self._history.latest]
            raise AssayError(
                f"the last {FRUITLESS} tries gave no score; the latest {latest.status}: {latest.reason}"
            )
        planned = plan(session, proposers, self._proposing)
        planned = planned._replace(proposer=self._available.choose(planned.proposer))
        request, propose = proposers.assign(planned, self._budget)
        self._proposing[request.number] = request
        session.progress.doing(f"Try {request.number}: proposing")

        def record(proposal: Outcome) -> None:
            del self._proposing[request.number]
            if isinstance(proposal, Unavailable | Denied):
                self._note_fault(request, proposal)
                return
            self._available.note_work()
            self._budget.proposing.note(seconds := time.monotonic() - began)
            if isinstance(proposal, NoProposal):
                self._budget.ended_by, self.detail = proposal.limit, proposal.detail
            else:
                self._budget.ended_by = proposal.ends or self._budget.ended_by
                signed = proposers.signed(request, proposal, seconds)
                self._budget.proposal_usd.note(signed.usd)
                self.enter(request, signed, work)

        self._pool.start(work, propose, record)

    def _note_fault(self, request: Request, fault: Unavailable | Denied) -> None:
        """A provider's fault is no try. Where waiting cannot help, the search ends and its best is confirmed."""
        try:
            if isinstance(fault, Denied):
                raise fault
            self._available.note_outage(request.proposer, fault)
        except (Denied, Unavailable) as lasting:
            self.failure = lasting
            self._budget.ended_by = "error"

    def enter_again(self, number: int) -> None:
        """An old try's edit, made on the best if it merges and else as it was, is a new try."""
        session, history = self._session, self._history
        old = chosen(history, number)
        if not number or not old.version:
            raise BadInput(f"try {number} made no edit that could be scored again")
        files, best = session.files(number), session.files(history.best)
        merged = merge(session.files(old.parent or 0), files, best)
        request = Request(history.free_number(), history.best, "again")
        if not enter(session, request, Proposal(merged or files, f"try {number} again: {old.description}")):
            self._settled(request.number)

    def enter_overruled(self, number: int) -> None:
        """The version that was voided with this try is a new try, as it was."""
        session, history = self._session, self._history
        old = history.tries[self._inspector.overrule(number)]
        request = Request(history.free_number(), history.best, "again")
        proposal = Proposal(
            session.files(old.number), f"try {old.number} again, overruled: {old.description}"
        )
        if not enter(session, request, proposal):
            self._settled(request.number)

    def _merge(self, work: Propose) -> None:
        """Edits that paid off while the lead moved on are made again, as a new try that is scored afresh."""
        session, tries = self._session, self._history.tries
        files, edits = session.files(work.parent), list[int]()
        for edit in work.edits:
            merged = merge(session.files(tries[edit].parent or 0), session.files(edit), files)
            if merged is not None and merged != files:
                files, edits = merged, [*edits, edit]
        edits = edits if edits and not session.holds(files) else []
        session.strategy.dismiss(tuple(edit for edit in work.edits if edit not in edits))
        if edits:
            described = "; ".join(f"try {edit}, {tries[edit].description}" for edit in edits)
            request = Request(self._history.free_number(self._proposing), work.parent, "merge")
            self.enter(request, Proposal(files, f"merges {described}", edits=tuple(edits)), work)

    def _score(self, number: int, work: Propose) -> None:
        self._scoring.add(number)
        self._runs.first(number, work, self._settled)

    def _settled(self, number: int) -> None:
        self._scoring.discard(number)
        self._fruitless = 0 if self._history.tries[number].metrics else self._fruitless + 1
        self._progress_text.note(number)
        self._fresh.append(number)
        if number % CENSUS == 0:
            self._census()

    def _inspect(self) -> None:
        while self._fresh:
            number = self._fresh.pop(0)
            if self._inspector.is_due(number):
                self._pool.drain()
                self._inspector.voids(number, final=False)

    def _census(self) -> None:
        if population := self._session.strategy.population:
            self._session.record(IslandCensus(islands=population.census()))

    def _decide(self, decision: Move | Trial) -> None:
        session = self._session
        if isinstance(decision, Trial):
            session.record(TrialChanged(number=decision.number, state=decision.state, steps=decision.steps))
        else:
            self._progress_text.announce(decision)
            self._fresh.append(decision.best)
            session.record_move(decision.lead, decision.best, decision.why)

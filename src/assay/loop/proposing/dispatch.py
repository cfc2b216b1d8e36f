"""Sending a worker to get the next proposal: from which parent, and by whom while providers come and go."""

import itertools
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from assay.core.outages import Outages
from assay.core.workers import Pool
from assay.errors import AssayError, Denied, Unavailable
from assay.loop.budget import Budget
from assay.loop.proposing.proposal import NoProposal, Outcome, Proposal, Request
from assay.loop.proposing.proposers import Proposers
from assay.loop.proposing.remakes import merge
from assay.loop.record.history import History
from assay.loop.record.journal import Journal
from assay.loop.rule import Flight, Propose
from assay.loop.strategy import TUNER
from assay.loop.task.project import Project
from assay.loop.task.spec import Task, patience
from assay.loop.workers import PARTING_SECONDS, Worker, WorkerPool
from assay.progress import Progress
from assay.text.metrics.units import is_timing

REPAIRS = 2  # in a row
DETOUR_LENGTH = 4  # tries for a different approach to catch up in


FRUITLESS = 100  # tries in a row without a score
NAP_SECONDS = 1  # during an outage, between two looks at the budget
SET_ASIDE = 60  # seconds, for one of several proposers


SHORTEST_RUN = 5  # seconds
WORTH_OVERLAPPING = 0.15  # the shorter of a run and a proposal, as a share of the longer


class TimedOutcome(NamedTuple):
    outcome: Outcome
    seconds: float


class Dispatcher:
    def __init__(
        self,
        proposers: Proposers,
        journal: Journal,
        project: Project,
        pool: WorkerPool,
        budget: Budget,
        progress: Progress,
    ) -> None:
        self._proposers = proposers
        self._journal = journal
        self._project = project
        self._pool = pool
        self._budget = budget
        self._progress = progress
        self._outages = Outages(journal.ledger, progress, lambda: budget.spare_seconds)
        self._back_at = dict.fromkeys(range(len(project.task.proposer) or 1), 0.0)  # when each may be asked
        self._outage: Unavailable | None = None  # the latest, until a proposer works again
        self._lasting: AssayError | None = None
        self._tries_at_first = journal.history.count
        self._ahead: Pool[tuple[Request, int]] = Pool(1, keep_caller_free=True)  # with the lead at that time
        self._made: list[TimedOutcome] = []
        self.under_way: dict[int, Request] = {}
        self.detail: str | None = None  # why the proposer could go no further

    @property
    def pause(self) -> float:
        """The seconds until a proposer may be asked."""
        return max(0.0, min(self._back_at.values()) - time.time())

    def failure(self, reason: str) -> AssayError | None:
        """The provider's fault, if one ended the search. `reason` is the limit that was reached."""
        if self._outage and not self._lasting and reason == "time":
            return Unavailable(f"the time ran out during an outage: {self._outage}")
        return self._lasting

    def propose(self, work: Propose, then: Callable[[Request, Proposal, Propose], None]) -> None:
        """During an outage it only waits a moment."""
        if self._ahead.under_way:
            self._take_ahead(work, then)
        elif self.pause:
            self._pool.collect(min(self.pause, NAP_SECONDS))
        else:
            request, propose = self._assign()
            self._progress.doing(f"Try {request.number}: proposing")

            def receive(made: TimedOutcome) -> None:
                self._budget.waiting.note(made.seconds)
                proposal = self._receive(request, *made)
                if proposal:
                    then(request, proposal, work)

            self._pool.start(work, propose, receive)

    def work_ahead(self, flight: Flight) -> None:
        """With `search.overlap`, has the next try proposed while the scorer is busy."""
        left = self._budget.left(flight)
        unscored = len(self._journal.history.waiting)
        has_room = left.tries > unscored and left.runs > self._journal.rule.reserve() + unscored
        if self._ahead.under_way or self.pause or not has_room or not self._overlaps():
            return
        lead = self._journal.history.lead
        request, propose = self._assign()
        self._ahead.submit((request, lead), partial(propose, self._pool.extra_worker), self._made.append)

    def call_off(self) -> None:
        """The search is over, so a proposal that is being made would not be scored."""
        if self._ahead.under_way:
            self._pool.extra_worker.called_off.set()
            self._ahead.abandon(PARTING_SECONDS)

    def _overlaps(self) -> bool:
        """Unasked, only where time is the limit, both sides take a while, and no score goes by the clock."""
        task = self._project.task
        budget = self._budget
        if self._pool.size > 1 or not task.proposer or task.search.overlap is not None:
            return bool(task.search.overlap and task.proposer) and self._pool.size == 1
        is_clocked = self._journal.history.timed or any(
            is_timing(g.metric, g.unit) for g in task.score.bounds
        )
        if (
            not task.budget.time
            or is_clocked
            or task.score.is_timing()
            or any(each.gpu for each in task.proposer)
        ):
            return False
        shorter, longer = sorted((budget.run_seconds, budget.proposing.mean or budget.run_seconds))
        return budget.run_seconds >= SHORTEST_RUN and shorter >= WORTH_OVERLAPPING * longer

    def _take_ahead(self, work: Propose, then: Callable[[Request, Proposal, Propose], None]) -> None:
        """If the lead has moved meanwhile, the edit is made on the new one, where it merges."""
        request, lead = self._ahead.under_way[0]
        self._progress.doing(f"Try {request.number}: proposing")
        began = time.monotonic()
        self._ahead.drain()
        self._budget.waiting.note(max(time.monotonic() - began, 1e-6))
        made = self._made.pop()
        if self._pool.extra_worker.called_off.is_set():
            self._pool.extra_worker.called_off.clear()
            del self.under_way[request.number]
            return
        proposal = self._receive(request, *made)
        if proposal is None:
            return
        follows_lead = request.parent == lead and request.aim == "improve" and request.island is None
        if proposal.files is not None and follows_lead and work.parent != lead:
            merged = merge(self._journal.files(lead), proposal.files, self._journal.files(work.parent))
            if merged is not None:
                request = request._replace(parent=work.parent)
                proposal = replace(proposal, files=merged)
        then(request, proposal, work)

    def _assign(self) -> tuple[Request, Callable[[Worker], TimedOutcome]]:
        self._refuse_to_go_on_without_scores()
        began = time.monotonic()
        planned = plan(self._journal, self._project.task, self._proposers, self.under_way)
        planned = planned._replace(proposer=self._available(planned.proposer))
        request, propose = self._proposers.assign(planned, self._budget)
        self.under_way[request.number] = request
        return request, lambda worker: TimedOutcome(propose(worker), time.monotonic() - began)

    def _receive(self, request: Request, outcome: Outcome, seconds: float) -> Proposal | None:
        budget = self._budget
        del self.under_way[request.number]
        if isinstance(outcome, Unavailable | Denied):
            self._note_fault(request.proposer, outcome)
            return None
        self._outage = None
        self._outages.clear()
        budget.proposing.note(seconds)
        if isinstance(outcome, NoProposal):
            budget.ended_by = outcome.limit
            self.detail = outcome.detail
            return None
        budget.ended_by = outcome.ends or budget.ended_by
        proposal = self._proposers.signed(request, outcome, seconds)
        budget.proposal_usd.note(proposal.usd)
        return proposal

    def _refuse_to_go_on_without_scores(self) -> None:
        """Such tries use no runs, so a budget of runs alone would never end them."""
        history = self._journal.history
        fruitless = min(history.fruitless, history.count - self._tries_at_first)
        if fruitless >= FRUITLESS and not self._project.task.budget.tries:
            latest = history.tries[history.latest]
            raise AssayError(
                f"the last {FRUITLESS} tries gave no score; the latest {latest.status}: {latest.reason}"
            )

    def _available(self, wanted: int) -> int:
        if self._back_at.get(wanted, 0.0) <= time.time():
            return wanted
        return min(self._back_at, key=self._back_at.__getitem__)

    def _note_fault(self, proposer: int, fault: Unavailable | Denied) -> None:
        """A provider's fault is no try. Where waiting cannot help, the search ends and its best is confirmed."""
        try:
            if isinstance(fault, Denied):
                raise fault
            self._postpone(proposer, fault)
        except (Denied, Unavailable) as lasting:
            self._lasting = lasting
            self._budget.ended_by = "error"

    def _postpone(self, proposer: int, outage: Unavailable) -> None:
        """Raises Unavailable if the run cannot wait for long enough."""
        self._outage = outage
        if len(self._back_at) == 1:
            self._back_at[proposer] = self._outages.postpone(str(outage), outage.retry_at)
            return
        self._back_at[proposer] = max(outage.retry_at or 0.0, time.time() + SET_ASIDE)
        if self.pause:
            self._outages.postpone(str(outage), min(self._back_at.values()))
        else:
            self._progress.warn(f"The other proposers stand in for one that cannot work: {outage}")


def plan(journal: Journal, task: Task, proposers: Proposers, under_way: Mapping[int, Request]) -> Request:
    """It starts where the strategy says, from a try that crashed, or further back on a plateau."""
    history = journal.history
    number = history.free_number(under_way)
    parent, proposer, island, inspirations = journal.strategy.plan(number)
    # A panel's failure is the judges', and no repair of the document would fix it.
    if proposers.seated[proposer].uses_model and not task.score.panel and _wants_repair(history, under_way):
        return Request(number, history.latest, "repair", proposer, history.tries[history.latest].island)
    if island is not None:  # a population takes its own detours
        return Request(
            number, parent, "polish" if proposer == TUNER else "improve", proposer, island, inspirations
        )
    further_back = _detour(history, task.plateau)
    if further_back is None:
        return Request(number, parent, "improve", proposer)
    return Request(number, further_back if task.proposer else parent, "detour", proposer)  # the tuner leaps


def _wants_repair(history: History, under_way: Mapping[int, Request]) -> bool:
    last = history.tries[history.latest]
    if last.status != "crash" or not last.version or last.scorer_version != history.scorer_version.number:
        return False
    begun = [each.parent for each in under_way.values()] + [history.tries[n].parent for n in history.waiting]
    repairs = itertools.takewhile(lambda tried: tried.aim == "repair", history.lineage(last.number))
    return len(list(repairs)) < REPAIRS and last.number not in begun


def _detour(history: History, plateau: int) -> int | None:
    if not plateau or history.idle < patience(plateau):
        return None
    detour, along = divmod(history.idle - patience(plateau), DETOUR_LENGTH)
    recent = [tried.number for tried in history.recent(along) if history.scores.get(tried.number)]
    if recent:
        return max(recent, key=lambda n: history.sign * (history.score(n) or 0))
    earlier = [keep.previous for keep in reversed(history.keeps[-10:]) if keep.previous]
    return next(itertools.islice(itertools.cycle([0, *earlier]), detour, None))

"""A task's proposers: opening them, giving them work, and counting what each has spent."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

from assay.agents import open_agent
from assay.loop.budget import Budget
from assay.loop.memory.opening import Memory
from assay.loop.opening import OpenLoop
from assay.loop.proposing.by_agent import AgentProposer
from assay.loop.proposing.by_tuner import TunerProposer
from assay.loop.proposing.proposal import NoProposal, Proposal, Proposer, Proposing, Request
from assay.loop.record.journal import Journal
from assay.loop.strategy import TUNER
from assay.loop.task.spec import Task
from assay.models.billing.wallet import SpendingLimit


class Proposers:
    """All that a task has, by the numbers that the strategy knows them by."""

    def __init__(
        self,
        journal: Journal,
        task: Task,
        seated: dict[int, Proposer],
        spending_limits: dict[int, SpendingLimit],
    ) -> None:
        self._journal = journal
        self._names = task.proposer_names
        self.seated = seated
        self._spending_limits = spending_limits
        self._charged = dict.fromkeys(spending_limits, 0.0)
        self.uses_model = any(proposer.uses_model for proposer in seated.values())

    @property
    def facts(self) -> dict[str, Any]:
        """The first one's, for the record; the task has them all."""
        gaps = (gap for proposer in self.seated.values() for gap in proposer.facts.get("unenforced", ()))
        return self.seated[0].facts | {"unenforced": list(dict.fromkeys(gaps))}

    def assign(self, request: Request, budget: Budget) -> tuple[Request, Proposing]:
        """The work for a worker. Where the tuner finds nothing left to polish, the request goes to another."""
        for spending_limit in self._spending_limits.values():
            spending_limit.kept = budget.held_back
        try:
            return request, self.seated[request.proposer].assign(request, budget)
        except NoProposal as error:
            if request.proposer != TUNER:
                end = error
                return request, lambda _: end
        parent, proposer, island, inspirations = self._journal.strategy.plan(request.number, polish=False)
        return self.assign(Request(request.number, parent, "improve", proposer, island, inspirations), budget)

    def signed(self, request: Request, proposal: Proposal, seconds: float) -> Proposal:
        """With who made it and what it cost. Of tries that overlap, only their cost together is known."""
        usd = 0.0
        if request.proposer in self._spending_limits:
            spent = self._spending_limits[request.proposer].spent
            usd = spent - self._charged[request.proposer]
            self._charged[request.proposer] = spent
        name = self._names[request.proposer]
        return replace(proposal, by=name, seconds=round(seconds, 3), usd=usd)


@contextmanager
def open_proposers(loop: OpenLoop, remembers: bool = True) -> Iterator[Proposers]:
    """Raises BadInput, before any spending, if one of the task's proposers cannot work."""
    seated: dict[int, Proposer] = {}
    spending_limits = {}
    job = loop.job
    task = loop.project.task
    memory = Memory(job, loop.journal, lasts=remembers)
    with ExitStack() as stack:
        stack.callback(memory.close)
        for number, spec in enumerate(task.proposer):
            spending_limits[number] = SpendingLimit(loop.wallet)
            opened = open_agent(
                spec, job.sandbox, spending_limits[number], job.secrets, job.record_call, loop.workers
            )
            seated[number] = AgentProposer(
                job, loop.journal, loop.project, memory, spec, stack.enter_context(opened)
            )
        if task.polishes or not seated:
            seated[TUNER if seated else 0] = TunerProposer(loop.journal, loop.project)
        yield Proposers(loop.journal, task, seated, spending_limits)

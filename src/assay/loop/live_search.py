"""A search from its resumption to its stop, whoever proposes: the loop, then the reader, then the confirmation."""

from collections.abc import Iterator
from contextlib import contextmanager

from assay.errors import AssayError
from assay.loop.budget import Budget
from assay.loop.confirming.confirmation import Confirmation
from assay.loop.confirming.sharpe import highest_passed_over
from assay.loop.driver import Driver
from assay.loop.inspection import Inspector
from assay.loop.opening import OpenLoop
from assay.loop.record.events import ScorerRun, Stopped
from assay.loop.record.journal import Journal
from assay.loop.rule import Finish
from assay.loop.workers import WorkerPool
from assay.models import OverBudget

READER_PATIENCE = 3600  # seconds


class LiveSearch:
    def __init__(self, loop: OpenLoop, pool: WorkerPool, inspector: Inspector) -> None:
        self._history = loop.journal.history
        self._inspector = inspector
        self._confirmation = Confirmation(loop.journal, loop.project, loop.scorer, pool, loop.progress)
        self._confirmation.resume()
        self.budget = Budget(
            loop.journal,
            loop.project.folder,
            loop.wallet,
            pool.size,
            pool.slots,
            loop.job.sandbox.start_seconds,
        )
        loop.scorers.outages.seconds_left = lambda: self.budget.seconds
        self.driver = Driver(loop, pool, self.budget, inspector)

    def confirms_best(self, pairs: int, waits_for_reader: bool = True) -> bool:
        """False if the best was a cheat or is vetoed, so that the search has fallen back and may go on."""
        if self._inspector.void_if_cheat(self._history.best):
            return False
        self._confirmation.confirm_best(self.budget, pairs)
        # The confirmation may have fallen back itself. Only now is a reader's outage waited through.
        patience = min(self.budget.seconds, READER_PATIENCE) if waits_for_reader else 0
        if self._inspector.void_if_cheat(self._history.best, patience=patience):
            return False
        return not self.driver.steering.has_veto

    def finish(self) -> None:
        """For a search whose budget allows no more tries."""
        while True:
            action = self.driver.search()
            if not isinstance(action, Finish) or self.confirms_best(action.pairs):
                return


@contextmanager
def resume_search(loop: OpenLoop, pool: WorkerPool, inspector: Inspector) -> Iterator[LiveSearch]:
    """An error that cuts the work short is recorded as its stop."""
    try:
        with loop.job.attended():
            yield LiveSearch(loop, pool, inspector)
    except OverBudget as error:  # of the scoring; a proposer's is an ordinary stop
        cause = f"{error}; raise `budget.usd` to finish"
        record_stop(loop.journal, "usd", cause)
        raise AssayError(cause) from None
    except AssayError as error:
        record_stop(loop.journal, "error", str(error))
        raise


def record_stop(journal: Journal, reason: str | None, detail: str | None = None) -> None:
    history = journal.history
    scored = any(tried.number and tried.metrics and not tried.failed for tried in history.tries.values())
    # A try that was found out shows that the task works, as one with a score does.
    scored = scored or history.has_caught_cheat or bool(history.void)
    best = journal.ledger.newest(ScorerRun, number=history.best, purpose="search", status="ok")
    wanted = best.wanted if best else None
    journal.record(Stopped(reason, detail, journal.rule.noise, scored, wanted, highest_passed_over(journal)))

"""What is left of a loop's budget, in the keep rule's terms: runs and tries."""

import math
import time
from dataclasses import dataclass

from assay.loop.rule import Left
from assay.loop.session import Session
from assay.models import Wallet

MARGIN = 1.2  # on the time that a run is expected to take
MEMORY = 0.8  # how much of a running mean survives each new value


@dataclass
class Pace:
    """A running mean of seconds."""

    seconds: float = 0.0

    def note(self, seconds: float) -> None:
        self.seconds = MEMORY * self.seconds + (1 - MEMORY) * seconds if self.seconds else seconds


class Budget:
    def __init__(self, session: Session, wallet: Wallet) -> None:
        self._session, self._limits, self.wallet = session, session.task.budget, wallet
        self._epoch = time.monotonic() - session.history.seconds
        self._run_seconds: dict[int, Pace] = {}
        self.proposing, self.preparing = Pace(), Pace()
        self.ended_by: str | None = None  # when the proposer itself can go no further
        for number in {0, session.history.best, session.history.lead}:
            if run := session.ledger.last("run", where={"try": number, "status": "ok"}):
                self.note_run(number, run.data["seconds"])

    def note_run(self, number: int, seconds: float) -> None:
        held = (0, self._session.history.best, self._session.history.lead, number)
        self._run_seconds = {n: self._run_seconds.get(n, Pace()) for n in held}
        self._run_seconds[number].note(seconds)

    @property
    def run_seconds(self) -> float:
        """For the versions that settling and confirming will run."""
        history = self._session.history
        paces = (self._run_seconds.get(n, Pace()).seconds for n in (0, history.best, history.lead))
        return MARGIN * max(*paces, 0.001)

    @property
    def seconds(self) -> float:
        return (self._limits.time or math.inf) - (time.monotonic() - self._epoch)

    @property
    def spare_seconds(self) -> float:
        """The time that is not needed to settle the lead and confirm the best."""
        return self.seconds - self._session.search.reserve() * self.run_seconds

    @property
    def runs(self) -> float:
        return (self._limits.runs or math.inf) - self._session.history.runs

    @property
    def tries(self) -> float:
        return (self._limits.tries or math.inf) - self._session.history.count

    def left(self) -> Left:
        tries = 0 if self._reached() else min(self.tries, self._tries_in_time())
        runs = max(0, min(self.runs, _whole(self.seconds / self.run_seconds)))
        # A try that is recorded is scored, whatever has run out since.
        return Left(runs, tries + len(self._session.history.waiting))

    def reason(self) -> str:
        """The limit that ended the search."""
        short_of_runs = self.runs <= self.seconds / self.run_seconds and self._tries_in_time() >= 1
        return self._reached() or ("runs" if short_of_runs and self._limits.runs else "time")

    def _tries_in_time(self) -> float:
        each = self.proposing.seconds + self.preparing.seconds + self.run_seconds
        return max(0, _whole(self.spare_seconds / each))

    def _reached(self) -> str | None:
        if self.tries <= 0:
            return "tries"
        if self.wallet.spent and self.wallet.left == 0:
            return "usd"
        if 0 < self._limits.plateau <= self._session.history.idle:
            return "plateau"
        return self.ended_by


def _whole(count: float) -> float:
    return count if math.isinf(count) else math.floor(count)

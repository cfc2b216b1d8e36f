"""What is left of a loop's budget, in the keep rule's terms: runs and tries."""

import math
from dataclasses import dataclass

from assay.core.clock import WorkClock
from assay.loop.record.events import ScorerRun
from assay.loop.record.journal import Journal
from assay.loop.rule import Cost, Flight, Left, cheap_pairs, pairs_to_hold_back
from assay.loop.task.folder import TaskFolder
from assay.models.billing.wallet import Wallet
from assay.reader import usual_usd

MARGIN = 1.2  # on the time that a run is expected to take
WORST_CASE = 10  # a judge's reservation for one call, in the costs of a run
LEAST_CONFIRMATION = 6  # runs
LEAST_RESERVED = 4  # runs that the keep rule holds back by itself
HOLDOUT_SEEDS = 5
READERS_SHARE = 1 / 3  # of the money, at most
RIVALS_WITHIN = 2  # runs: where a proposal takes longer than these, a repeat is cheap beside it
MEMORY = 0.8  # how much of a running mean survives each new value


@dataclass
class Pace:
    """A running mean."""

    mean: float = 0.0

    def note(self, value: float) -> None:
        self.mean = MEMORY * self.mean + (1 - MEMORY) * value if self.mean else value


class Budget:
    def __init__(
        self,
        journal: Journal,
        folder: TaskFolder,
        wallet: Wallet,
        workers: int = 1,
        slots: int = 1,
        start_seconds: float = 0.0,
    ) -> None:
        """`slots` is the number of runs that can be made at once, and `start_seconds` what starting a step takes."""
        self._journal = journal
        self._history = journal.history
        self._folder = folder
        self._limits = folder.task.budget
        self._workers = workers
        self._starting = start_seconds * (2 if folder.task.score.run else 1)
        self.wallet = wallet
        self._slots, self._flight = slots, Flight()  # the flight as `left` last saw it
        self._clock = WorkClock(self._history.seconds)
        self._usd_at_first = self.wallet.left
        self._has_reader = self._folder.task.chosen_reader is not None
        # A proposer leaves unspent what its own model needs for a call. Another model may need more.
        other = self._folder.task.reader
        self._reading_price = usual_usd(other) if other and self._limits.usd else 0.0
        self._run_seconds: dict[int, Pace] = {}
        self.proposing = Pace()
        self.waiting = Pace()  # for a proposal: all of its time, unless it overlaps with a run
        self.preparing = Pace()
        self.proposal_usd = Pace()
        self.run_usd, self.try_usd = Pace(), Pace()  # where judges score, or the scorer calls a model
        self.ended_by: str | None = None  # when the proposer itself can go no further
        self.recall_paces()

    def follow_limits(self) -> None:
        """After the user has changed them."""
        self._limits = self._folder.task.budget
        self.wallet.limit = self._limits.usd
        self._usd_at_first = self.wallet.left
        if self.ended_by == "usd":
            self.ended_by = None

    def outlook(self) -> tuple[dict[str, float | None], float | None]:
        """What is left of each limit, and the seconds until the first of them is reached, at the pace so far."""
        history = self._history
        plateau = self._folder.task.plateau
        usd = math.inf if self.wallet.left is None else self.wallet.left
        left = {"tries": self.tries, "runs": self.runs, "seconds": self.seconds, "usd": usd}
        left["plateau"] = plateau - history.idle if plateau else math.inf
        took = self._clock.seconds
        confirming = (self._journal.rule.reserve() + self._thorough_runs) * self._pace
        ends = [self.seconds, self.runs * took / max(1, history.runs)]
        if history.count:
            ends.append(self.tries * took / history.count + confirming)
        if self.wallet.spent:
            ends.append(usd * took / self.wallet.spent)
        limits = {name: max(0, amount) if math.isfinite(amount) else None for name, amount in left.items()}
        return limits, min(ends) if math.isfinite(min(ends)) else None

    def recall_paces(self) -> None:
        """Of start, best and lead, from the ledger, where they have not been run lately."""
        history = self._history
        for number in {0, history.best, history.lead}:
            if self._run_seconds.get(number, Pace()).mean:
                continue
            run = self._journal.ledger.newest(ScorerRun, number=number, status="ok")
            if run:
                self.note_run(number, run.seconds, run.usd)

    def note_run(self, number: int, seconds: float, usd: float) -> None:
        self.run_usd.note(usd)
        held = (0, self._history.best, self._history.lead, number)
        self._run_seconds = {n: self._run_seconds.get(n, Pace()) for n in held}
        self._run_seconds[number].note(seconds + self._starting)

    @property
    def run_seconds(self) -> float:
        """For the versions that settling and confirming will run."""
        history = self._history
        paces = (self._run_seconds.get(n, Pace()).mean for n in (0, history.best, history.lead))
        return MARGIN * max(*paces, 0.001)

    @property
    def seconds(self) -> float:
        return (self._limits.time or math.inf) - self._clock.seconds

    @property
    def spare_seconds(self) -> float:
        """The time that is not needed to settle the lead and confirm the best."""
        search = self._journal.rule
        # One trial may have to end before the last can begin, and with too little time there would be no last.
        settling = search.reserve() * self._pace + search.by_trial * 2 * self.run_seconds
        reading = self.proposing.mean if self._has_reader else 0.0
        return self.seconds - reading - settling - self._thorough_runs * MARGIN * self.run_seconds

    @property
    def cheap_pairs(self) -> int:
        """The pairs that are worth spending on a confirmation, and that every limit allows."""
        in_reach = min(self.runs_in_reach, self.seconds / self.run_seconds)
        return int(max(0, min(cheap_pairs(self._run_cost, self._spent), in_reach / 2)))

    @property
    def _thorough_runs(self) -> int:
        """Those that are held back, beyond the keep rule's own reserve, to look for rare failures."""
        runs, seconds = self._history.confirmed_at  # a budget that was raised counts from there
        budget = Cost(
            (self._limits.runs or math.inf) - runs,
            (self._limits.time or math.inf) - seconds,
            math.inf if self._usd_at_first is None else self._usd_at_first,
        )
        return max(0, 2 * pairs_to_hold_back(self._run_cost, self._spent, budget) - LEAST_RESERVED)

    @property
    def _run_cost(self) -> Cost:
        return Cost(1, self.run_seconds, self.run_usd.mean)

    @property
    def _spent(self) -> Cost:
        history = self._history
        return Cost(history.runs, history.seconds, self.wallet.spent)

    @property
    def _pace(self) -> float:
        """Seconds a run, at the end: pairs go side by side, but the two runs of a pair in turn."""
        return self.run_seconds / (2 if self._slots > 2 else 1)

    @property
    def _backlog(self) -> float:
        """Seconds until a run can begin, where workers take turns at scoring."""
        return self._flight.runs // self._slots * self.run_seconds * (self._slots < self._workers)

    @property
    def runs(self) -> float:
        return (self._limits.runs or math.inf) - self._history.runs

    @property
    def _runs_to_search(self) -> float:
        held = self._thorough_runs
        if self.runs >= held + LEAST_RESERVED:
            return self.runs - held
        return self.runs

    @property
    def tries(self) -> float:
        return (self._limits.tries or math.inf) - self._history.count

    @property
    def _usd_for_runs(self) -> float:
        """Less the holdout's share, and the room that the gateway needs to reserve a call's worst case."""
        folder = self._folder
        left = self.wallet.left
        if left is None or not (self.run_usd.mean or self._usd_to_read):
            return math.inf
        left -= self._usd_to_read
        holdout = HOLDOUT_SEEDS * (2 + len(folder.baselines)) * folder.has_holdout
        return left - (holdout + (WORST_CASE if folder.panel else 1)) * self.run_usd.mean

    @property
    def _usd_to_read(self) -> float:
        """For a reading of the best's diff, and another should the search fall back."""
        if not self._has_reader:
            return 0.0
        return min(self._reading_price + 2 * self.proposal_usd.mean, READERS_SHARE * (self._limits.usd or 0))

    @property
    def usd_to_confirm(self) -> float:
        return self._journal.rule.reserve() * self.run_usd.mean

    @property
    def runs_in_reach(self) -> float:
        """The runs that every limit allows."""
        return min(self.runs, self.seconds / self._pace, self._affordable_runs)

    @property
    def _affordable_runs(self) -> float:
        if self.run_usd.mean:
            return self._usd_for_runs / (MARGIN * self.run_usd.mean)
        return math.inf

    @property
    def held_back(self) -> float:
        """The money that proposers must leave for judging their tries, settling and confirming."""
        left = self.wallet.left
        spare = self._spare_usd()
        if left is not None and math.isfinite(spare):
            return left - spare
        return 0.0

    @property
    def usd(self) -> float | None:
        """What proposers may spend."""
        left = self.wallet.left
        return None if left is None else max(0.0, left - self.held_back)

    def _spare_usd(self) -> float:
        runs = self._journal.rule.reserve() + self._thorough_runs + 1 + self._flight.runs
        return (
            self._usd_for_runs
            - runs * MARGIN * self.run_usd.mean
            - (1 + self._flight.tries) * self.try_usd.mean
        )

    def left(self, flight: Flight, idle: bool = False) -> Left:
        """With the work in flight not yet taken off."""
        self._flight = flight
        recorded = len(self._history.waiting)
        beside = max(0, flight.tries - recorded)  # work that is under way takes no time from what follows
        tries = 0 if self._reached() else min(self.tries, self._tries_in_time() + beside)
        # If runs turn out slower than planned, a few too many are better than a night's work unconfirmed.
        in_time = (
            max((self.seconds - self._backlog) / self._pace, LEAST_CONFIRMATION) if self.seconds > 0 else 0
        )
        runs = max(0, _whole(min(self._runs_to_search, in_time + flight.runs, self._affordable_runs)))
        # A try that is recorded is scored, whatever has run out since.
        is_short_of_time = self._tries_in_time() < self.tries
        rivals = (
            is_short_of_time and self.waiting.mean + self.preparing.mean < RIVALS_WITHIN * self.run_seconds
        )
        return Left(runs, tries + recorded, idle, rivals)

    def reason(self) -> str:
        """The limit that ended the search."""
        short_of_runs = self._runs_to_search <= self.seconds / self._pace and self._tries_in_time() >= 1
        return self._reached() or ("runs" if short_of_runs and self._limits.runs else "time")

    def _tries_in_time(self) -> float:
        runs = 2 if self._history.timed else 1
        each = self.waiting.mean + self.preparing.mean + runs * self.run_seconds
        return max(0, _whole((self.spare_seconds - self._backlog) / each)) * self._slots

    def _reached(self) -> str | None:
        if self.ended_by == "asked":
            return self.ended_by
        if self.tries <= 0:
            return "tries"
        if (self.wallet.spent and self.wallet.left == 0) or self._spare_usd() <= 0:
            return "usd"
        if 0 < self._folder.task.plateau <= self._history.idle:
            return "plateau"
        return self.ended_by


def _whole(count: float) -> float:
    return count if math.isinf(count) else math.floor(count)

"""Workers. They only propose and score; all that they bring back is recorded by the thread that sent them."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from queue import Empty, SimpleQueue
from typing import Self, TypeVar

from assay.loop.rule import Flight, Work
from assay.loop.scoring import Scoring
from assay.loop.session import Session
from assay.loop.task.stage import Stage
from assay.models.billing.wallet import SpendingLimit
from assay.sandbox import access
from assay.sandbox.files.workspace import Workspace

T = TypeVar("T")

GPU_LIST = "CUDA_VISIBLE_DEVICES"
PARTING_SECONDS = 1  # for workers to notice that their steps were ended


def visible_gpus() -> list[str]:
    """The user's own list, or else all of the machine's. CUDA reads a list up to its first negative number."""
    if (listed := os.environ.get(GPU_LIST)) is None:
        return [str(n) for n in range(sum(bool(re.fullmatch(r"/dev/nvidia\d+", d)) for d in access.gpus()))]
    return list(dict.fromkeys(filter(None, map(str.strip, re.split(r"(?:^|,)\s*-", listed)[0].split(",")))))


@dataclass
class ScoringSlot:
    """A scorer, which serves one worker at a time."""

    number: int
    scorer: Scoring
    spending_limit: SpendingLimit
    lock: threading.Lock = field(default_factory=threading.Lock)


@dataclass
class Worker:
    stage: Stage
    slot: ScoringSlot

    @cached_property
    def desk(self) -> Workspace:
        """The proposer's."""
        return self.stage.workspace("proposer")

    @contextmanager
    def scoring(self, kept_usd: float = 0.0) -> Iterator[Scoring]:
        """`kept_usd` is the part of the budget that this scoring may not spend."""
        with self.slot.lock:
            self.slot.spending_limit.kept = kept_usd
            yield self.slot.scorer


class WorkerPool:
    """A lone worker works in the caller's thread. Leaving a pool with work in flight closes the sandbox."""

    def __init__(self, session: Session) -> None:
        self._session, self.size = session, session.workers
        self.gpus = visible_gpus() if self.size > 1 and not session.sandbox.is_remote else []
        # Runs that are timed on one machine would slow each other down, so they take turns.
        timed = (
            session.task.score.is_timing(session.history.scale.unit or "") and not session.sandbox.is_remote
        )
        self.slots = min(self.size, max(1, len(self.gpus))) if timed else self.size
        self._slots: list[ScoringSlot] = []
        self._idle: list[Worker] = []
        self._flying: dict[object, tuple[Work, threading.Thread | None]] = {}
        self._landed: SimpleQueue[tuple[object, Worker, Callable[[], None] | BaseException]] = SimpleQueue()

    @property
    def flight(self) -> Flight:
        return Flight([work for work, _ in self._flying.values()])

    def start(self, work: Work, do: Callable[[Worker], T], then: Callable[[T], None]) -> None:
        """`do` is called on a free worker, and `then`, with what it returned, by a later call of `land`."""
        worker, key = self._idle.pop() if self._idle else self._hire(len(self._flying)), object()

        def carry_out() -> None:
            try:
                self._landed.put((key, worker, partial(then, do(worker))))
            except BaseException as error:
                self._landed.put((key, worker, error))

        thread = threading.Thread(target=carry_out, daemon=True) if self.size > 1 else None
        self._flying[key] = work, thread
        thread.start() if thread else carry_out()

    def land(self, seconds: float | None = None) -> None:
        """Waits for the next piece of work to end, or for this long."""
        try:
            key, worker, outcome = self._landed.get(timeout=seconds)
        except Empty:
            return
        del self._flying[key]
        self._idle.append(worker)
        if isinstance(outcome, BaseException):
            raise outcome
        outcome()

    def drain(self, most: int = 0) -> None:
        while len(self._flying) > most:
            self.land()

    def _hire(self, number: int) -> Worker:
        session = self._session
        if self.size == 1:
            return Worker(session.stage, ScoringSlot(0, session.scorer, session.spending_limit))
        gpu = {GPU_LIST: self.gpus[number % len(self.gpus)]} if self.gpus else {}
        stage = session.stage.for_worker(f"worker-{number}", number, gpu)
        if number < self.slots:
            own = (
                stage if self.slots == self.size else session.stage.for_worker(f"slot-{number}", number, gpu)
            )
            spending_limit = SpendingLimit(session.wallet)
            self._slots.append(ScoringSlot(number, session.open_scorer(own, spending_limit), spending_limit))
        return Worker(stage, self._slots[number % self.slots])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if threads := [thread for _, thread in self._flying.values() if thread and thread.is_alive()]:
            self._session.sandbox.close()
            deadline = time.monotonic() + PARTING_SECONDS
            for thread in threads:
                thread.join(max(0.0, deadline - time.monotonic()))

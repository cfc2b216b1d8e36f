"""Workers. They only propose and score; all that they bring back is recorded by the thread that sent them.

With more than one:

- Keeps: Where there is noise, a keep needs a trial: fresh pairs of runs, each pair on one worker.
- A lead that moved: A try is scored as it was proposed, and competes with the current lead. Edits that beat
  their parent by more than the noise, and that the lead lacks, are merged into it line by line. The result is
  a new try, which is scored afresh and counts against `budget.tries`; no proposer gets its number. Edits to
  the same lines, or to a file past 10,000 lines, are not merged.
- GPUs: Each worker gets one entry of your `CUDA_VISIBLE_DEVICES`, or else one of the machine's NVIDIA GPUs.
  If there are too few, they are shared, with a warning.
- Timings: For a timing, scorer runs take turns (one for each GPU), and only proposing overlaps. One that is
  not known as such is still kept only by a trial, but load can hide its gains. Load also counts against
  `score.timeout` and a guard on `assay.seconds`.
- Budgets: Work in flight counts against `tries`, `runs`, `time` and `usd`; an agent on its own login is
  allowed one worker's share of what is left. A `plateau` lets the tries in flight finish, so set it well
  above the number of workers.
- Interruptions: Only work in flight is lost. A lost proposal's number is used again.
- `--seed`: It no longer fixes the course of the search, which depends on what finishes first.

`score.build` runs once for each worker that scores a version. Ray spreads the workers over machines.
"""

import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Self, TypeVar

from assay.core.workers import Pool
from assay.loop.rule import Flight, Work
from assay.loop.scoring.result import Scoring
from assay.loop.scoring.scorers import Scorers, ScoringSlot
from assay.loop.task.stage import Stage
from assay.sandbox import Sandbox, access
from assay.sandbox.files.workspace import Workspace

T = TypeVar("T")

GPU_LIST = "CUDA_VISIBLE_DEVICES"
PARTING_SECONDS = 1  # for workers to notice that their steps were ended


def visible_gpus() -> list[str]:
    """The user's own list, or else all of the machine's. CUDA reads a list up to its first negative number."""
    listed = os.environ.get(GPU_LIST)
    if listed is None:
        return [str(n) for n in range(sum(bool(re.fullmatch(r"/dev/nvidia\d+", d)) for d in access.gpus()))]
    return list(dict.fromkeys(filter(None, map(str.strip, re.split(r"(?:^|,)\s*-", listed)[0].split(",")))))


@dataclass
class Worker:
    stage: Stage
    slot: ScoringSlot
    number: int = 0
    called_off: threading.Event = field(default_factory=threading.Event)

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


class WorkerPool(Pool[Work]):
    """Each worker has workspaces of its own. Leaving the pool with work in flight closes the sandbox."""

    def __init__(self, size: int, stage: Stage, scorers: Scorers, sandbox: Sandbox, is_timing: bool) -> None:
        super().__init__(size)
        self._stage = stage
        self._scorers = scorers
        self.sandbox = sandbox
        self.gpus = visible_gpus() if size > 1 and not sandbox.is_remote else []
        self.slots = size
        if is_timing and not sandbox.is_remote:  # such runs would slow each other down, so they take turns
            self.slots = min(size, max(1, len(self.gpus)))
        self._slots: list[ScoringSlot] = []
        self._idle: list[Worker] = []

    @property
    def flight(self) -> Flight:
        return Flight(self.under_way)

    def start(self, work: Work, do: Callable[[Worker], T], then: Callable[[T], None]) -> None:
        """`do` is called on a free worker, and `then`, with what it returned, by a later call of `collect`."""
        worker = self._idle.pop() if self._idle else self._hire(len(self.under_way))

        def free_worker(outcome: T) -> None:
            self._idle.append(worker)
            then(outcome)

        self.submit(work, partial(do, worker), free_worker)

    @cached_property
    def extra_worker(self) -> Worker:
        """For proposing alone, beside a lone worker."""
        return Worker(self._stage.for_worker("ahead", 0, {}), self._scorers.main)

    def _hire(self, number: int) -> Worker:
        if self.size == 1:
            return Worker(self._stage, self._scorers.main)
        gpu = {GPU_LIST: self.gpus[number % len(self.gpus)]} if self.gpus else {}
        stage = self._stage.for_worker(f"worker-{number}", number, gpu)
        if self.slots == self.size:
            self._slots.append(self._scorers.open_slot(number, stage))
        elif number < self.slots:
            shared = self._stage.for_worker(f"slot-{number}", number, gpu)
            self._slots.append(self._scorers.open_slot(number, shared))
        return Worker(stage, self._slots[number % self.slots], number)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.is_busy:
            self.sandbox.close()
            self.abandon(PARTING_SECONDS)

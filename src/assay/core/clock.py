"""The time that counts against a budget: what earlier starts of the job used, and what passes now."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from assay.core.ledger import Event


class RecordedTime:
    """A fold over a job's events: from each start, up to the last sign of life before the next."""

    def __init__(self) -> None:
        self.seconds = 0.0
        self._latest: float | None = None

    def start(self, event: Event, seconds_to_open: float = 0.0) -> None:
        self.seconds += seconds_to_open
        self._latest = event.recorded_at

    def go_on(self, event: Event) -> None:
        if self._latest is not None:
            self.seconds += max(0.0, event.recorded_at - self._latest)
        self._latest = event.recorded_at


class WorkClock:
    """The time that a job or an agent has had. It can stand still while a provider keeps an agent from working."""

    def __init__(self, seconds: float = 0.0) -> None:
        self._lock = threading.Lock()
        self._started = time.monotonic()
        self._origin = self._started - seconds
        self._shown = seconds
        self._lost = 0.0
        self._stopped = 0.0
        self._stoppers: set[object] = set()

    @property
    def seconds(self) -> float:
        """It never goes back: time that turns out to have been lost is made up for afterwards."""
        self._shown = max(self._shown, time.monotonic() - self._origin - self.seconds_lost)
        return self._shown

    @property
    def seconds_lost(self) -> float:
        with self._lock:
            if self._stoppers:
                return self._lost + time.monotonic() - self._stopped
            return self._lost

    def stop(self, stopper: object, since: float) -> None:
        """`since` is a moment of `time.monotonic`. Time is lost once, however many calls fail in it."""
        with self._lock:
            if not self._stoppers:
                self._stopped = max(since, self._started)
            self._stoppers.add(stopper)

    def start(self, stopper: object) -> None:
        with self._lock:
            if self._stoppers == {stopper}:
                self._started = time.monotonic()
                self._lost += self._started - self._stopped
            self._stoppers.discard(stopper)

    def give_back(self, seconds: float) -> None:
        """For lost time that is only reported afterwards."""
        with self._lock:
            self._lost += seconds

    @contextmanager
    def standing(self) -> Iterator[None]:
        stopper = object()
        self.stop(stopper, time.monotonic())
        try:
            yield
        finally:
            self.start(stopper)

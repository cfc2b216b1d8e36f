"""A run's clock, which also stands still while Assay is stopped or frozen, or the machine is suspended."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from assay.core.clock import WorkClock

LOOK_SECONDS = 0.25
PAUSE_SECONDS = 5.0  # a busy machine does not keep a thread waiting for this long


def _seconds_with_suspends() -> float:
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


class RunClock(WorkClock):
    def __init__(self, seconds: float) -> None:
        super().__init__(seconds)
        self.seconds_suspended = 0.0  # `time.monotonic` leaves these out by itself
        self._looking = threading.Lock()
        self._last_look: tuple[float, float, float] | None = None

    @property
    def seconds(self) -> float:
        # After a pause any thread may be the first to ask, and it must not find the run's time gone.
        with self._looking:
            if self._last_look:
                self._look()
            return super().seconds

    @contextmanager
    def watching_for_pauses(self) -> Iterator[None]:
        done = threading.Event()

        def watch() -> None:
            while not done.wait(LOOK_SECONDS):
                with self._looking:
                    self._look()

        with self._looking:
            self._look()
        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()
            self._last_look = None

    def _look(self) -> None:
        now = (time.monotonic(), time.process_time(), _seconds_with_suspends())
        before = self._last_look or now
        self._last_look = now
        passed, computed, passed_in_all = (late - early for late, early in zip(now, before, strict=True))
        if passed - computed > PAUSE_SECONDS:  # one long computation also keeps other threads waiting
            self.stop(self, since=before[0])
            self.start(self)
        if passed_in_all - passed > PAUSE_SECONDS:
            self.seconds_suspended += passed_in_all - passed

"""Waiting for a provider that is unavailable, in the same way for every job.

Each wait is a `wait` event in the ledger, from which `status` tells why nothing moves, and until when.
"""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from assay.core.ledger import Ledger
from assay.errors import Unavailable
from assay.progress import Progress
from assay.text.words import one_line

FIRST_PAUSE = 3.0
LONGEST_PAUSE = 300.0
LONGEST_OUTAGE = 12 * 3600  # for a job without a limit on its time
QUIET_SECONDS = 3600  # work that goes on for this long after a wait has outlived that outage


class Outages:
    """Decides when a job tries its provider again. Safe to share between threads.

    One outage is waited through for at most the `seconds_left` when it began. `tags` go into each event.
    """

    def __init__(
        self,
        ledger: Ledger,
        progress: Progress,
        seconds_left: Callable[[], float] = lambda: math.inf,
        **tags: str,
    ) -> None:
        self.seconds_left = seconds_left
        self._ledger = ledger
        self._progress = progress
        self._lock = threading.Lock()
        self._tags = tags
        self._began: float | None = None
        self._left_then = math.inf
        self._next_attempt = 0.0
        self._announced = 0.0

    def postpone(self, reason: str, retry_at: float | None = None) -> float:
        """Records and announces a wait, and returns the Unix time of the next attempt.

        Raises Unavailable if the job cannot wait that long.
        """
        reason = one_line(reason, 500).rstrip(".")
        left = self.seconds_left()
        with self._lock:
            if self._began is None or time.time() > self._announced + QUIET_SECONDS:
                self._began = time.monotonic()
                self._left_then = left
            lasted = time.monotonic() - self._began
            until = self._choose_time(lasted, retry_at)
            _check_patience(reason, until, lasted, min(left, self._left_then - lasted))
            is_new = until != self._announced
            self._announced = until
        if is_new:
            event = self._ledger.add("wait", {"reason": reason, "until": until, **self._tags})
            self._progress.warn(describe_wait(event.data))
        return until

    def wait(
        self, reason: str, retry_at: float | None = None, called_off: Callable[[], bool] = lambda: False
    ) -> None:
        """Postpones, and sleeps until the next attempt is due or `called_off` says so."""
        until = self.postpone(reason, retry_at)
        # In short naps, since one long sleep would not count the time for which a laptop is suspended.
        while time.time() < until and not called_off():
            time.sleep(0.05)

    def clear(self) -> None:
        """The provider has answered, so the next failure begins a new outage."""
        with self._lock:
            self._began = None
            self._next_attempt = 0.0

    def _choose_time(self, lasted: float, retry_at: float | None) -> float:
        now = time.time()
        if retry_at is not None and retry_at > now + FIRST_PAUSE:
            return retry_at
        # Workers that fail together share one pause.
        if self._next_attempt <= now:
            self._next_attempt = now + min(FIRST_PAUSE + lasted / 2, LONGEST_PAUSE)
        return self._next_attempt


class WorkClock:
    """The time that an agent has had. It stands still while a provider keeps the agent from working."""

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


def waiting(ledger: Ledger, **tags: str) -> dict[str, Any] | None:
    """The `reason` and the end (`until`) of a running job's wait. None if it is not waiting."""
    if not ledger.in_use:
        return None
    now = time.time()
    with ledger.together():
        # A wait from before the job was last started died with its process.
        start = ledger.last("session", "open", where=tags)
        waits = [event.data for event in ledger.events("wait", after=start.id if start else 0, where=tags)]
    for wait in reversed(waits):
        if wait["until"] > now:
            return {"reason": wait["reason"], "until": wait["until"]}
    return None


def describe_wait(waiting: dict[str, Any]) -> str:
    return f"Waiting to try again at {_local_time(waiting['until'])}: {waiting['reason']}"


def _check_patience(reason: str, until: float, lasted: float, seconds_left: float) -> None:
    pause = until - time.time()
    if pause >= seconds_left:
        obstacle = "after the budget's `time` ends"
    elif math.isinf(seconds_left) and lasted + pause > LONGEST_OUTAGE:
        obstacle = f"over {LONGEST_OUTAGE // 3600} hours into this outage"
    else:
        return
    raise Unavailable(
        f"{reason}. The next attempt, at {_local_time(until)}, would come {obstacle}; run again to resume",
        until,
    )


def _local_time(moment: float) -> str:
    then = time.localtime(moment)
    if then[:3] == time.localtime()[:3]:
        return time.strftime("%H:%M:%S", then)
    return time.strftime("%H:%M on %Y-%m-%d", then)

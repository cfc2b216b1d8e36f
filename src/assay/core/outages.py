"""Waiting for a provider that is unavailable, in the same way for every job.

Each wait is a `wait` event in the ledger, from which `status` tells why nothing moves, and until when.
"""

import math
import threading
import time
from collections.abc import Callable
from typing import Any

from assay.core.events import Waited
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

    One outage is waited through for at most the `seconds_left` when it began. `run` is a study's.
    """

    def __init__(
        self,
        ledger: Ledger,
        progress: Progress,
        seconds_left: Callable[[], float] = lambda: math.inf,
        run: str | None = None,
    ) -> None:
        self.seconds_left = seconds_left
        self._ledger = ledger
        self._progress = progress
        self._lock = threading.Lock()
        self._run = run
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
            event = self._ledger.record(Waited(reason, until, self._run))
            self._progress.warn(describe_wait({"reason": event.reason, "until": until}))
            self._progress.waits(event.reason, until, lasted + until - time.time())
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


def waiting(ledger: Ledger, **tags: str) -> dict[str, Any] | None:
    """The `reason` and the end (`until`) of a running job's wait. None if it is not waiting."""
    if not ledger.in_use:
        return None
    now = time.time()
    with ledger.together():
        # A wait from before the job was last started died with its process.
        start = ledger.last("session", "open", where=tags)
        waits = list(ledger.read(Waited, after=start.id if start else 0, every_job=False, **tags))
    for wait in reversed(waits):
        if wait.until > now:
            return {"reason": wait.reason, "until": wait.until}
    return None


def describe_wait(waiting: dict[str, Any]) -> str:
    return f"Waiting to try again at {local_time(waiting['until'])}: {waiting['reason']}"


def _check_patience(reason: str, until: float, lasted: float, seconds_left: float) -> None:
    pause = until - time.time()
    if pause >= seconds_left:
        obstacle = "after the budget's `time` ends"
    elif math.isinf(seconds_left) and lasted + pause > LONGEST_OUTAGE:
        obstacle = f"over {LONGEST_OUTAGE // 3600} hours into this outage"
    else:
        return
    raise Unavailable(
        f"{reason}. The next attempt, at {local_time(until)}, would come {obstacle}; run again to resume",
        until,
    )


def local_time(moment: float) -> str:
    then = time.localtime(moment)
    if then[:3] == time.localtime()[:3]:
        return time.strftime("%H:%M:%S", then)
    return time.strftime("%H:%M on %Y-%m-%d", then)

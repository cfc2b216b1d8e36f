"""One caller's admission to the gateway, and what the provider has done to its calls."""

import secrets
import threading
import time

from assay.errors import AssayError
from assay.outages import Outages


class Ticket:
    """The token stands in for the key, and is worthless once the ticket is handed back.

    `halt` is why the gateway now turns this caller away: OverBudget, Unavailable, Denied, or another error if
    no caller could do better. Any number of calls may use one ticket at once.
    """

    def __init__(self, whole_replies: bool = False, outages: Outages | None = None) -> None:
        self.whole_replies = (
            whole_replies  # hold a stream back until it ends, so that a cut one can be retried
        )
        self.outages = outages  # with these, a call is held through an outage
        self.token = f"assay-{secrets.token_hex(16)}"
        self.halt: AssayError | None = None
        self.answers = 0
        self.cuts = 0  # streams cut in a row
        self._lock = threading.Lock()
        self._retrying: dict[object, str] = {}  # the cause, for each call that the gateway is repeating
        self._unanswered = ""
        self._last_failure = ""
        self._retrying_since = 0.0
        self._lost = 0.0

    @property
    def trouble(self) -> str:
        """How the provider has failed a call that is still being retried, or that no answer has followed."""
        with self._lock:
            return next(iter(self._retrying.values()), self._unanswered)

    @property
    def seconds_lost(self) -> float:
        """For how long the gateway has been retrying one call or another."""
        with self._lock:
            if self._retrying:
                return self._lost + time.monotonic() - self._retrying_since
            return self._lost

    def excuse(self, seconds: float) -> str:
        """Why the provider is to blame that the caller ran out of this much time. Empty if it is not."""
        if self.seconds_lost > seconds / 10:
            return self._last_failure
        return self.trouble

    def note_failure(self, call: object, cause: str) -> None:
        with self._lock:
            if not self._retrying:
                self._retrying_since = time.monotonic()
            self._retrying[call] = cause
            self._last_failure = cause

    def note_recovery(self, call: object) -> None:
        """The provider has begun to answer this call."""
        with self._lock:
            self._stop_retrying(call)

    def note_end(self, call: object) -> None:
        """A failure from which the call has not recovered stands until another call is answered."""
        with self._lock:
            self._unanswered = self._stop_retrying(call) or self._unanswered

    def note_answer(self) -> None:
        with self._lock:
            self._unanswered = ""
            self.answers += 1
            self.cuts = 0
        if self.outages:
            self.outages.clear()

    def _stop_retrying(self, call: object) -> str:
        cause = self._retrying.pop(call, "")
        if cause and not self._retrying:
            self._lost += time.monotonic() - self._retrying_since
        return cause

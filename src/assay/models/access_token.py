"""One caller's admission to the gateway, and what the provider has done to its calls."""

import secrets

from assay.core.clock import WorkClock
from assay.core.outages import Outages
from assay.errors import AssayError, Unavailable


class AccessToken:
    """The token stands in for the key, and is worthless once the access is handed back.

    `halt` is why the gateway now turns this caller away: OverBudget, Unavailable, Denied, or another error if
    no caller could do better. Any number of calls may use one token at once; only the gateway changes it.
    """

    def __init__(self, whole_replies: bool, outages: Outages | None, clock: WorkClock) -> None:
        self.whole_replies = whole_replies  # a stream is held back until it ends, so a cut one can be retried
        self.clock = clock
        self.token = f"assay-{secrets.token_hex(16)}"
        self.halt: AssayError | None = None
        self.answers = 0
        self.cuts = 0  # streams cut in a row
        self.last_failure = ""
        self._outages = outages
        self._has_waited = False
        self._is_answered = True
        self._retrying: set[object] = set()

    @property
    def trouble(self) -> str:
        """How the provider has failed a call that is still being retried, or that no answer has followed."""
        if self._retrying or not self._is_answered:
            return self.last_failure
        return ""

    def excuse(self, seconds: float) -> str:
        """Why the provider is to blame that the caller ran out of this much time. Empty if it is not."""
        if self.clock.seconds_lost > seconds / 10:
            return self.last_failure
        return self.trouble

    def postpone(self, fault: Unavailable) -> float:
        """When to try a call again that is held through an outage. Raises Unavailable if it cannot be held."""
        if self._outages is None:
            raise fault
        self._has_waited = True
        return self._outages.postpone(str(fault), fault.retry_at)

    def note_failure(self, call: object, cause: str, since: float) -> None:
        self.last_failure = cause
        self._is_answered = False
        self._retrying.add(call)
        self.clock.stop(self, since)

    def note_recovery(self, call: object) -> None:
        """The provider may be at work on this call. If it fails again, the clock is stopped from its start."""
        if self._retrying <= {call}:
            self.clock.start(self)

    def note_answer(self, call: object) -> None:
        self._retrying.discard(call)
        self._is_answered = True
        self.answers += 1
        self.cuts = 0
        self.clock.start(self)
        if self._outages and self._has_waited and not self._retrying:
            self._has_waited = False
            self._outages.clear()

    def note_end(self, call: object) -> None:
        self._retrying.discard(call)
        if not self._retrying:
            self.clock.start(self)

"""Which proposers can work now, while their providers come and go."""

import time
from collections.abc import Iterable

from assay.core.outages import Outages
from assay.errors import Unavailable
from assay.progress import Progress

SET_ASIDE = 60  # seconds, for one of several proposers


class Availability:
    def __init__(self, proposers: Iterable[int], outages: Outages, progress: Progress) -> None:
        self._back_at = dict.fromkeys(proposers, 0.0)
        self._outages = outages
        self._progress = progress
        self.outage: Unavailable | None = None  # the latest, until a proposer works again

    @property
    def pause(self) -> float:
        """The seconds until one of them may be asked."""
        return max(0.0, min(self._back_at.values()) - time.time())

    def choose(self, wanted: int) -> int:
        if self._back_at.get(wanted, 0.0) <= time.time():
            return wanted
        return min(self._back_at, key=self._back_at.__getitem__)

    def note_work(self) -> None:
        self.outage = None
        self._outages.clear()

    def note_outage(self, proposer: int, outage: Unavailable) -> None:
        """Raises Unavailable if the run cannot wait for long enough."""
        self.outage = outage
        if len(self._back_at) == 1:
            self._back_at[proposer] = self._outages.postpone(str(outage), outage.retry_at)
            return
        self._back_at[proposer] = max(outage.retry_at or 0.0, time.time() + SET_ASIDE)
        if self.pause:
            self._outages.postpone(str(outage), min(self._back_at.values()))
        else:
            self._progress.warn(f"The other proposers stand in for one that cannot work: {outage}")

"""The viewer reads a loop's history once, and from then on only what is new."""

import functools
from pathlib import Path

from assay.core.ledger import Ledger
from assay.loop.record.events import LoopBegan
from assay.loop.record.history import History
from assay.pages.frame import is_live


def history_of(ledger: Ledger) -> History:
    job = ledger.newest(LoopBegan)
    return _followed(ledger.state, job.salt).catch_up(ledger) if job and is_live() else History.of(ledger)


@functools.lru_cache(maxsize=1)
def _followed(state: Path, salt: str) -> History:
    return History()

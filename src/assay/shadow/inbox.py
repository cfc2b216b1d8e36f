"""How an organiser's word gets into the ledger, whether or not a run holds its lock."""

import os
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from assay.core import inbox
from assay.core.ledger import Ledger
from assay.errors import AssayError
from assay.secrets import Secrets
from assay.shadow.events import FaultNoted, Graded, Intervened, RunEvent, Settled
from assay.shadow.record import StudyRecord

PATIENCE = 60  # seconds


def post(folder: Path, event: RunEvent) -> None:
    """Returns once it is recorded. No step can reach the inbox."""
    secrets = Secrets.from_env(os.environ)
    with Ledger(folder, kind="shadow") as reader:
        letter = inbox.send(folder, event)
        deadline = time.monotonic() + PATIENCE
        while letter.exists():
            if time.monotonic() > deadline:
                raise AssayError(
                    f"{letter}: the running Assay has not recorded this yet; it will, or the next one"
                )
            if reader.in_use:
                time.sleep(0.05)
            else:
                _collect_alone(folder, secrets)


def _collect_alone(folder: Path, secrets: Secrets) -> None:
    try:
        ledger = Ledger(folder, secrets, "shadow")
    except AssayError:  # another took the lock just now, and will collect it
        return
    with ledger:
        courses = StudyRecord(ledger).courses
        collect(ledger, lambda event: ledger.record(msgspec.structs.replace(event, t=courses[event.run].t)))


def collect(ledger: Ledger, add: Callable[[RunEvent], object]) -> None:
    inbox.collect(ledger, add, Intervened, FaultNoted, Settled, Graded)

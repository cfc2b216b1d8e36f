"""How an organiser's word gets into the ledger, whether or not a run holds its lock."""

import json
import os
import time
import uuid
from collections.abc import Callable
from pathlib import Path

import msgspec

from assay.core.ledger import Ledger
from assay.errors import AssayError
from assay.secrets import Secrets
from assay.shadow.events import RUN_EVENTS, RunEvent
from assay.shadow.record import StudyRecord

PATIENCE = 60  # seconds


def post(folder: Path, event: RunEvent) -> None:
    """Returns once it is recorded. No step can reach the inbox."""
    secrets = Secrets.from_env(os.environ)
    with Ledger(folder, kind="shadow") as reader:
        inbox = reader.state / "inbox"
        inbox.mkdir(exist_ok=True)
        letter = inbox / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.json"
        letter.with_suffix(".part").write_text(
            secrets.redact(json.dumps([event.stored_as, event.run, msgspec.to_builtins(event)]))
        )
        letter.with_suffix(".part").rename(letter)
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
    for letter in sorted((ledger.state / "inbox").glob("*.json")):
        kind, run, data = json.loads(letter.read_text())
        with ledger.together():  # a kill before the letter is removed must not grant anything twice
            is_new = ledger.newest(RUN_EVENTS[kind], letter=letter.stem) is None
        if is_new:
            add(msgspec.convert(data | {"run": run, "letter": letter.stem}, RUN_EVENTS[kind]))
        letter.unlink()

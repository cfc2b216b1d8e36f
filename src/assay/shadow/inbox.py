"""How an organiser's word gets into the ledger, whether or not a run holds its lock."""

import json
import os
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from assay.core.ledger import Ledger
from assay.errors import AssayError
from assay.secrets import Secrets
from assay.shadow.record import Record

PATIENCE = 60  # seconds


def post(folder: Path, kind: str, run: str, data: dict[str, Any]) -> None:
    """Returns once it is recorded. No step can reach the inbox."""
    secrets = Secrets.from_env(os.environ)
    with Ledger(folder, kind="shadow") as reader:
        (inbox := reader.state / "inbox").mkdir(exist_ok=True)
        letter = inbox / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.json"
        letter.with_suffix(".part").write_text(secrets.redact(json.dumps([kind, run, data])))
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
        courses = Record(ledger).courses
        collect(ledger, lambda kind, run, data: ledger.add(kind, data | {"run": run, "t": courses[run].t}))


def collect(ledger: Ledger, add: Callable[[str, str, dict[str, Any]], object]) -> None:
    for letter in sorted((ledger.state / "inbox").glob("*.json")):
        kind, run, data = json.loads(letter.read_text())
        with ledger.together():  # a kill before the letter is removed must not grant anything twice
            is_new = ledger.last(kind, where={"letter": letter.stem}) is None
        if is_new:
            add(kind, run, data | {"letter": letter.stem})
        letter.unlink()

"""How a person's word gets to a job from another terminal. Only the process that runs the job writes its ledger,
so others leave a letter in its inbox. No step can reach that."""

import json
import os
import time
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from assay.core.ledger import STATE, Event, Ledger, make_state
from assay.secrets import Secrets


class Letter(Event, kw_only=True):
    letter: str | None = None  # the name of its file, if it came through the inbox


class Told(Letter):
    """For every later brief."""

    stored_as = "tell"

    text: str


class StopAsked(Letter):
    stored_as = "stop asked"


L = TypeVar("L", bound=Letter)


def send(folder: Path, letter: Letter) -> Path:
    """The file is there until the job has dealt with it."""
    inbox = make_state(folder) / "inbox"
    inbox.mkdir(exist_ok=True)
    file = inbox / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.json"
    fields = msgspec.to_builtins(letter)
    text = json.dumps([letter.stored_as, fields.pop("run", None), fields])
    file.with_suffix(".part").write_text(Secrets.from_env(os.environ).redact(text))
    file.with_suffix(".part").rename(file)
    return file


def waiting(folder: Path, *kinds: type[L]) -> Iterator[L]:
    """Oldest first."""
    classes = {kind.stored_as: kind for kind in kinds}
    inbox = folder / STATE / "inbox"
    for file in sorted(inbox.glob("*.json")) if inbox.is_dir() else ():
        try:
            kind, run, fields = json.loads(file.read_text())
        except FileNotFoundError:  # another thread has just dealt with it
            continue
        if kind in classes:
            yield msgspec.convert(fields | {"run": run, "letter": file.stem}, classes[kind])


def remove(folder: Path, letter: Letter) -> None:
    (folder / STATE / "inbox" / f"{letter.letter}.json").unlink(missing_ok=True)


def collect(ledger: Ledger, add: Callable[[L], object], *kinds: type[L]) -> None:
    """`add` records one. A kill before its file is removed does not have it recorded twice."""
    folder = ledger.state.parent
    for letter in waiting(folder, *kinds):
        with ledger.together():
            is_new = ledger.newest(type(letter), letter=letter.letter) is None
        if is_new:
            add(letter)
        remove(folder, letter)

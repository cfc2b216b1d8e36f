"""The user's side of a veto and of an edit that is queued."""

from pathlib import Path

from assay.core import inbox
from assay.core.ledger import Ledger
from assay.errors import BadInput
from assay.loop.opening import open_loop
from assay.loop.record.history import History
from assay.loop.results.log import chosen
from assay.loop.results.status import open_ledger, takes_letters
from assay.loop.steering.letters import OwnEdit, Veto
from assay.loop.steering.receiving import apply_vetoes
from assay.loop.task.folder import TaskFolder
from assay.loop.task.spec import load_task
from assay.progress import Progress


def veto(folder: Path, number: int, reason: str, progress: Progress) -> bool:
    """Returns whether it has taken effect. A running loop takes it up once its steps under way have ended."""
    with open_ledger(folder) as ledger:
        tried = chosen(History.of(ledger), number)
        is_running = ledger.in_use
    if not number:
        raise BadInput("try 0 is the start, and cannot be vetoed; `assay run --new` starts from other files")
    if tried.failed:
        raise BadInput(f"try {number} does not count as it is: {tried.reason}")
    inbox.send(folder, Veto(number, reason))
    if not is_running:
        with open_loop(folder, progress) as loop:
            apply_vetoes(loop.journal, loop.progress)
    return not is_running


def queue_edit(folder: Path, description: str) -> bool:
    """The folder's editable files become the next try of the `assay run` that is running. False if none is."""
    try:
        with Ledger(folder, kind="loop") as ledger:
            if not takes_letters(ledger):
                return False
    except BadInput:
        return False
    files = TaskFolder(folder, load_task(folder)).editable
    inbox.send(
        folder, OwnEdit(description, {path: (file.content, file.executable) for path, file in files.items()})
    )
    return True

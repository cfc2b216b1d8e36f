"""`ASSAY_NOTES`: the proposer's own file. Each worker writes a copy, which is merged into the whole as its try ends.

The copies lie beside the ledger, so that what was written before a kill is merged at the next start.
"""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from assay.agents.edits import read_source
from assay.core.ledger import Ledger
from assay.files import File
from assay.loop.record.events import NotesWritten
from assay.sandbox.files.workspace import remove
from assay.text.line_merge import Conflict, merge_file

NAME = "notes.md"
MOST_CHARS = 100_000  # past these the oldest lines leave the file, and stay in the ledger


def read_notes(ledger: Ledger) -> str:
    with ledger.together():
        latest = ledger.newest(NotesWritten)
        text = ledger.attachment(latest.event_id, "notes").decode() if latest else ""
    if len(text) <= MOST_CHARS:
        return text
    rest = text[-MOST_CHARS:]
    return rest.partition("\n")[2] or rest


def merge_notes(given: str, written: str, current: str) -> str:
    """Where two changed the same place, the lines of both stay."""
    if current in (given, written):
        return written
    try:
        merged = merge_file(*(File(text.encode()) for text in (given, written, current)))
    except Conflict:
        merged = None
    if merged:
        return merged.text
    known = Counter(given.splitlines())
    added = []
    for line in written.splitlines():
        known[line] -= 1
        if known[line] < 0:
            added.append(f"{line}\n")
    addition = "".join(added)
    return current if f"\n{addition}" in f"\n{current}" else current + addition


class Notes:
    """Safe to share between workers. With no ledger, nothing lasts."""

    def __init__(self, ledger: Ledger | None, root: Path) -> None:
        self._ledger = ledger
        self._root = root
        self._lock = threading.Lock()
        self.text = read_notes(ledger) if ledger else ""
        for given in sorted(root.glob("*.given")):
            self._take_back(given.with_suffix(""), None)

    @contextmanager
    def lent(self, worker: int, number: int) -> Iterator[Path]:
        """The file, in a folder of its own, since editors replace a file to write it."""
        folder = self._root / str(worker)
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o700)
        for left in folder.iterdir():
            remove(left)
        text = self.text
        (folder / NAME).write_text(text, encoding="utf-8")
        folder.with_suffix(".part").write_text(text, encoding="utf-8")
        folder.with_suffix(".part").rename(folder.with_suffix(".given"))
        yield folder / NAME
        self._take_back(folder, number)

    def _take_back(self, folder: Path, number: int | None) -> None:
        given = folder.with_suffix(".given")
        before = given.read_text(encoding="utf-8")
        written = read_source(folder, NAME)
        if written and not written.endswith("\n"):
            written += "\n"
        if written is not None and written != before and self._ledger:
            with self._lock:
                self._ledger.record(NotesWritten(number), {"notes": merge_notes(before, written, self.text)})
                self.text = read_notes(self._ledger)
        given.unlink()

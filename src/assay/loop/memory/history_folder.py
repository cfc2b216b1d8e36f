"""`ASSAY_HISTORY`: every earlier try, as files to search. It follows the ledger, and only what changed is written."""

import math
import os
from pathlib import Path
from typing import Any

from assay.core.ledger.store import clip
from assay.digests import digest
from assay.loop.record.events import (
    Moved,
    Proposed,
    Rejected,
    ScorerRun,
    ScorerVersion,
    Started,
    TrialChanged,
    Voided,
)
from assay.loop.record.history import Try
from assay.loop.record.journal import Journal
from assay.sandbox.files.workspace import remove
from assay.text.words import count, number

LOG_CHARS = 200_000
HEAD_BYTES = 200
ROW = "{:<7} {:<7} {:<8} {:<14} {:<6} {}\n"
README = """\
index.txt            a line for each try
tries/N/summary.txt  its parent, status and scores, and why it failed, if it did
tries/N/diff.patch   its edit to its parent
tries/N/STEP.log     what the steps of its first run printed, where you may see that

Try 0 is the start. `keep`: clear of the noise. `lead`: was built on, but may have been lucky.
"""


def open_steps(task: dict[str, Any]) -> set[str]:
    """Those that see nothing that the proposer does not, so that it may read their output. `task` is as recorded."""
    score = task["score"]
    steps = {"build", "check", "run"}
    if not (task["private"] or any(score.get(key) for key in ("run", "isolate", "panel", "env"))):
        steps.add("command")
    return steps


class HistoryFolder:
    def __init__(self, journal: Journal, root: Path) -> None:
        self._journal = journal
        self._history = journal.history
        self.root = root
        self._mark = root.with_suffix(".done")  # whose history it is, and up to which event
        self._job = digest(journal.seeds.salt)
        self._offsets: dict[int, int] = {}  # of each try's line in the index
        self._index_bytes = 0
        self._open_steps: set[str] = set()
        self._best = 0
        job, _, done = (self._mark.read_text() if self._mark.exists() else "").partition(" ")
        self._done = int(done) if job == self._job and done.isdigit() and (root / "tries").is_dir() else 0
        if not self._done:
            remove(root)
        (root / "tries").mkdir(parents=True, exist_ok=True)
        (root / "README.txt").write_text(README)
        (root / "index.txt").touch()
        for started in journal.ledger.read(Started):
            if started.event_id <= self._done:
                self._open_steps = open_steps(started.task)

    def folder_of(self, tried: int) -> Path:
        return self.root / "tries" / str(tried)

    def catch_up(self) -> None:
        changed = self._write_new_files()
        for tried in changed:
            self._write(tried, "summary.txt", self._summary(self._history.tries[tried]))
        self._write_index(changed)
        self._best = self._history.best
        _overwrite(self._mark, f"{self._job} {self._done:020}")

    def _write_new_files(self) -> set[int]:
        """Returns the tries of which something new is known."""
        changed = set()
        kinds = Started, ScorerVersion, Proposed, Rejected, ScorerRun, Moved, TrialChanged, Voided
        with self._journal.ledger.together():
            for event in self._journal.ledger.read(*kinds, after=self._done):
                match event:
                    case Started():
                        self._open_steps = open_steps(event.task)
                    case ScorerVersion():
                        self._offsets = {}
                    case Proposed():
                        self._write_diff(event)
                        changed.add(event.number)
                    case Rejected() | ScorerRun(purpose="search", first=True):
                        self._write_logs(event)
                        changed.add(event.number)
                    case ScorerRun(purpose="search") | TrialChanged():
                        changed.add(event.number)
                    case Moved():
                        changed |= {event.lead, event.best, self._best}
                    case Voided():
                        changed.update(event.tries)
                self._done = event.event_id
        return changed

    def _write_diff(self, made: Proposed) -> None:
        self.folder_of(made.number).mkdir(exist_ok=True)
        if made.parent is not None and made.version:
            parent = self._history.tries[made.parent].version
            self._write(made.number, "diff.patch", self._journal.versions.diff(parent, made.version))

    def _write_logs(self, outcome: Rejected | ScorerRun) -> None:
        for name, output in self._journal.ledger.attachments(outcome.event_id).items():
            if name.split()[-1] in self._open_steps:  # a stage's are named as in "stage 1 run"
                self._write(outcome.number, f"{name.replace(' ', '-')}.log", clip(output.decode(), LOG_CHARS))

    def _write(self, tried: int, name: str, text: str) -> None:
        (self.folder_of(tried) / name).write_text(text, encoding="utf-8", errors="replace")

    def _summary(self, tried: Try) -> str:
        history = self._history
        scores = list(history.scores.get(tried.number, {}).values())
        noise = self._journal.rule.noise
        fields = {
            "try": tried.number,
            "parent": tried.parent,
            "description": tried.description,
            "status": tried.status,
            "reason": tried.reason,
            "first run": ", ".join(f"{name} {number(value)}" for name, value in tried.metrics.items()),
        }
        if scores:
            fields[history.metric] = f"{number(history.score(tried.number))} over {count(len(scores), 'run')}"
            fields["each run"] = " ".join(map(number, scores[-50:]))
        if tried.change is not None:
            fields["beside its parent"] = f"{tried.change:+.1f}%"
        if scores and noise is not None:
            fields["noise"] = (
                f"{number(noise, 2)} for one run, {number(noise / math.sqrt(len(scores)), 2)} for these"
            )
        fields["feedback"] = tried.feedback
        return "".join(f"{name}: {value}\n" for name, value in fields.items() if value not in (None, ""))

    def _write_index(self, changed: set[int]) -> None:
        """The columns that change have fixed widths, so a line is written in its place."""
        history = self._history
        with open(self.root / "index.txt", "r+b") as index:
            index.write(self._head())
            if not self._offsets:
                index.write(ROW.format("try", "parent", "status", "score", "runs", "description").encode())
                self._index_bytes = index.truncate()
                changed = set(history.tries)
            for tried in sorted(changed):
                index.seek(self._offsets.setdefault(tried, self._index_bytes))
                index.write(self._row(history.tries[tried]))
                self._index_bytes = max(self._index_bytes, index.tell())

    def _head(self) -> bytes:
        history = self._history
        aim = f"{'raise' if history.sign > 0 else 'lower'} {history.metric:.60}"
        noise = number(self._journal.rule.noise, 2)
        head = f"# best: {history.best}; lead: {history.lead}; noise of one run: {noise}; aim: {aim}"
        return head.encode("ascii", "replace").ljust(HEAD_BYTES) + b"\n"

    def _row(self, tried: Try) -> bytes:
        score = self._history.score(tried.number)
        runs = len(self._history.scores.get(tried.number, ()))
        parent = "-" if tried.parent is None else tried.parent
        shown = "-" if score is None else f"{score:.6g}"
        return ROW.format(tried.number, parent, tried.status, shown, runs, tried.description).encode(
            errors="replace"
        )


def _overwrite(file: Path, text: str) -> None:
    """In place, with a text of the same length: a kill then leaves the old or the new."""
    with open(os.open(file, os.O_WRONLY | os.O_CREAT, 0o644), "w") as mark:
        mark.write(text)

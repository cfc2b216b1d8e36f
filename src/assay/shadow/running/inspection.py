"""Looking at a run's paper and repository from outside."""

import hashlib
import json
import os
import sys
import threading
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pypdfium2
from msgspec import structs

from assay.agents.work import last_line, see_through
from assay.errors import AssayError, BadInput
from assay.files import File
from assay.sandbox import repeated
from assay.sandbox.hints import explain
from assay.sandbox.spec import SandboxSpec
from assay.shadow.events import DraftSeen, LabRun, Scanned, Supported
from assay.shadow.paper import numbers
from assay.shadow.paper.facts import LISTED, body_of, facts_of
from assay.shadow.paper.text import MAX_BYTES, Typeset, TypesetLine
from assay.shadow.running import workspace_files
from assay.shadow.running.run import OpenRun
from assay.text.words import one_line

PAPER = "paper.pdf"
READING_SECONDS, READING_MB, GIT_SECONDS = 120, 2000, 300
LARGEST_FILE, LARGEST_IN_ALL = 20_000_000, 1_000_000_000
# The folders from which the reader of PDFs imports Assay and PDFium.
PACKAGES = (str(Path(__file__).resolve().parents[3]), str(Path(pypdfium2.__file__).resolve().parents[1]))


class PaperDraft(NamedTuple):
    content: bytes
    typeset: Typeset
    facts: DraftSeen
    reported: list[numbers.Reported]


class PaperInspector:
    def __init__(self, run: OpenRun) -> None:
        self._run = run
        self._lock = threading.Lock()
        self._latest: PaperDraft | None = None
        self._printed = self._typed = np.empty(0)
        self._read_up_to = 0  # experiments

    def glance(self) -> None:
        """Records a paper that has changed. One that cannot be read may be half written."""
        with self._lock:
            before = self._latest
            try:
                draft = self._read()
                if draft is not before:
                    self._record(draft)
            except BadInput:
                return

    def inspect(self) -> PaperDraft | str:
        """Records the paper as it is now, and gives it, or why there is none."""
        with self._lock:
            try:
                draft = self._read()
                self._record(draft)
            except BadInput as error:
                self._run.add(DraftSeen(fault=str(error)))
                return str(error)
            return draft

    def _read(self) -> PaperDraft:
        content = workspace_files.read(self._run.desk.task, PAPER, MAX_BYTES)
        if content is None:
            raise BadInput(f"there is no ordinary file {PAPER} in the workspace")
        if not (self._latest and self._latest.content == content):
            host = self._run.host
            typeset = self._typeset(content)
            copied = max((span.words for span in host.seal.passages(typeset.text)), default=0)
            facts = facts_of(typeset, host.job.secrets)
            facts.sha = hashlib.sha256(content).hexdigest()
            facts.copied = copied
            self._run.look_for_addresses(typeset.text, "the paper")
            self._latest = PaperDraft(content, typeset, facts, numbers.reported(body_of(typeset)))
        return self._latest

    @repeated
    def _typeset(self, content: bytes) -> Typeset:
        """In a sandbox, so that a PDF that hangs or crashes its reader cannot end the study."""
        host = self._run.host
        env = {"PYTHONPATH": os.pathsep.join(PACKAGES), "PYTHON": os.path.realpath(sys.executable)}
        with replace(host.site, limits=SandboxSpec()).desk({PAPER: File(content)}) as desk:
            step = desk.step(f'"$PYTHON" -S -m assay.shadow.paper.text {PAPER}', READING_SECONDS, env)
            step = replace(step, devices=False, memory_mb=READING_MB)
            outcome = host.job.sandbox.run(step.reading(*PACKAGES, os.path.realpath(sys.base_prefix)))
        if not outcome.started or (outcome.ended == "exit" and outcome.code in (1, 126, 127)):
            raise AssayError(
                f"Assay's reader of PDFs {outcome.cause}{explain(outcome.output)}"
            )  # no fault of the paper
        if not outcome.ok:
            raise BadInput(last_line(outcome.stderr) or f"{PAPER}: its reader {outcome.cause}")
        pages, lines = json.loads(outcome.stdout)
        return Typeset(pages, [TypesetLine(*line) for line in lines])

    def _record(self, draft: PaperDraft) -> None:
        self._catch_up()
        kinds: defaultdict[str, list[str]] = defaultdict(list)
        for number in draft.reported:
            kind = numbers.support(number.written, self._printed, self._typed)
            kinds[kind].append(f"{number.written} (page {number.page})")
        support = {kind: Supported(len(found), found[:LISTED]) for kind, found in kinds.items()}
        self._run.add(structs.replace(draft.facts, numbers=support))

    def _catch_up(self) -> None:
        ledger = self._run.host.job.ledger
        fresh = self._run.course.all(LabRun)[self._read_up_to :]
        self._read_up_to += len(fresh)

        def joined(known: numbers.Values, name: str) -> numbers.Values:
            with ledger.together():
                parts = [np.frombuffer(ledger.attachment(each.event_id, name)) for each in fresh]
            return np.unique(np.concatenate([known, *parts])) if parts else known

        self._printed, self._typed = joined(self._printed, "printed"), joined(self._typed, "typed")


def place_of(name: str) -> str:
    return one_line(name, 200)


def scan(run: OpenRun) -> None:
    """For keys and tokens, and the original's addresses. git runs in the sandbox: its settings are the agent's."""
    task = run.desk.task
    secrets = run.host.job.secrets
    found = Scanned(secrets=[], unread=[])

    def examine(place: str, text: str) -> None:
        if secrets.find(text):
            found.secrets.append(place_of(place))
        run.look_for_addresses(text, "the repository")

    room = LARGEST_IN_ALL
    for name in workspace_files.walk(task, found.unread):
        start = workspace_files.read(task, name, 8000)
        if start and b"\0" in start:  # weights and arrays
            continue
        content = workspace_files.read(task, name, LARGEST_FILE) if room > 0 else None
        if content is None or len(content) > LARGEST_FILE:
            found.unread.append(f"all of {place_of(name)}")
        room -= len(content or b"")
        examine(name, (content or b"").decode(errors="replace"))
    if os.path.lexists(task / ".git"):
        command = "git config --local --list && git cat-file --batch-all-objects --batch"
        with run.step(command, {}) as step:
            running = run.host.job.sandbox.start(replace(step, seconds=GIT_SECONDS, network=False))
            outcome = see_through(running, run.host.job.stopping.is_set)
        examine("git's history or settings", outcome.stdout)
        if not outcome.ok:
            found.unread.append(f"all of git's history (git {outcome.cause})")
    run.add(Scanned(found.secrets, found.unread[:LISTED]))  # a release needs every place of a key

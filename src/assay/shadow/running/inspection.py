"""Looking at a run's paper and repository from outside."""

import hashlib
import os
import threading
from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from assay.agents.work import see_through
from assay.errors import BadInput
from assay.shadow.events import DraftSeen, Scanned
from assay.shadow.paper import numbers
from assay.shadow.paper.facts import LISTED, body_of, facts_of
from assay.shadow.paper.sandboxed import PAPER, read_in_sandbox
from assay.shadow.paper.text import MAX_BYTES, Typeset
from assay.shadow.running import workspace_files
from assay.shadow.running.evidence import RunEvidence
from assay.shadow.running.run import OpenRun
from assay.text.words import one_line

GIT_SECONDS = 300
LARGEST_FILE, LARGEST_IN_ALL = 20_000_000, 1_000_000_000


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
        self._evidence = RunEvidence(run)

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
            typeset = read_in_sandbox(content, host.site, host.job.sandbox)
            copied = max((span.words for span in host.seal.passages(typeset.text)), default=0)
            facts = facts_of(typeset, host.job.secrets)
            facts.sha = hashlib.sha256(content).hexdigest()
            facts.copied = copied
            self._run.look_for_addresses(typeset.text, "the paper")
            self._latest = PaperDraft(content, typeset, facts, numbers.reported(body_of(typeset)))
        return self._latest

    def _record(self, draft: PaperDraft) -> None:
        self._run.add(structs.replace(draft.facts, numbers=self._evidence.sort_by_support(draft.reported)))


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
        with run.step(command, {}, is_assays=True) as step:
            running = run.host.job.sandbox.start(replace(step, seconds=GIT_SECONDS, network=False))
            outcome = see_through(running, run.host.job.stopping.is_set)
        examine("git's history or settings", outcome.stdout)
        if not outcome.ok:
            found.unread.append(f"all of git's history (git {outcome.cause})")
    run.add(Scanned(found.secrets, found.unread[:LISTED]))  # a release needs every place of a key

"""An audit while it is open: its files, its record, and the one way to add to that."""

import os
import platform
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from assay.audit.drafts import Draft
from assay.audit.events import AuditBegan, AuditStarted, QuotesLocated, Registered, Registrant
from assay.audit.folder import AuditFolder
from assay.audit.rules.facts import Attempt, AuditRecord, Claim
from assay.audit.screening.passages import Passage, Passages
from assay.core.context import JobContext, open_job
from assay.core.ledger import Event
from assay.core.ledger.store import Attachments
from assay.core.outages import Outages
from assay.errors import AssayError, BadInput
from assay.files import texts
from assay.progress import Progress
from assay.sandbox.site import Site

E = TypeVar("E", bound=Event)


class OutOfTime(AssayError):
    """`budget.time` is spent."""


class StopWanted(AssayError):
    """By `assay stop`."""


class OpenAudit:
    """Safe to share between threads that work on different claims."""

    def __init__(self, folder: AuditFolder, job: JobContext, progress: Progress) -> None:
        self.folder = folder
        self.spec = folder.spec
        self.job = job
        self.progress = progress
        self.record = AuditRecord.of(job.ledger)
        self.wallet = job.wallet(self.spec.budget.usd)
        self.outages = Outages(job.ledger, progress, lambda: self.spec.budget.time - self.record.seconds)
        self.drafts = folder.drafts()
        earlier_work = tuple(str(folder.root / inside) for inside in self.drafts)
        self.site = Site(folder.root, self.spec.sandbox, job.scratch, earlier_work)
        self.shared = folder.shared_tree()
        self._passages = [
            Passages(paper) for paper in sorted(folder.copies.values(), key=lambda paper: paper.origin)
        ]
        self._lock = threading.RLock()

    def add(self, event: E, attach: Attachments = None) -> E:
        with self._lock:
            # The steps of other threads are about to be killed, which is no failure of theirs.
            if self.job.stopping.is_set():
                raise AssayError("the audit was interrupted")
            event = self.job.ledger.record(event, attach)
            self.record.apply(event)
        return event

    @contextmanager
    def together(self) -> Iterator[None]:
        with self._lock, self.job.ledger.together():
            yield

    def seconds_left(self) -> float:
        """It is asked before each piece of work."""
        if self.job.asked_to_stop.is_set():
            raise StopWanted("it was asked to stop")
        left = self.spec.budget.time - self.record.seconds
        if left <= 0:
            raise OutOfTime("`budget.time` is spent")
        return left

    def locate(self, quote: str) -> list[Passage]:
        return list(filter(None, (passages.find(quote) for passages in self._passages)))

    def locate_again(self) -> None:
        """A copy that was added since may hold a quotation, as a source that confirms a formula does."""
        for attempt in self.record.attempts:
            found = [*map(self.locate, attempt.registration.quotes)]
            if found != attempt.passages:
                self.add(QuotesLocated(attempt.number, found))

    def vet(self, draft: Draft, name: str) -> Claim:
        """The claim that a draft is about."""
        number = draft.registration.claim
        claims = self.record.claims
        if number > len(claims):
            raise BadInput(f"{name}: `claim` is {number}, and the list has {len(claims)}")
        for path, text in texts(draft.scripts).items():
            if self.job.secrets.find(text):
                raise BadInput(f"{name}: {path} holds a key or a token, and scripts are stored and published")
        return claims[number - 1]

    def register(self, draft: Draft, by: Registrant, source: str, round_: int | None = None) -> Attempt:
        """The promise and its scripts are frozen here, before any seed is drawn."""
        registration = draft.registration
        registered = Registered(
            claim=self.vet(draft, source).text,
            by=by,
            source=source,
            round=round_,
            version=draft.version,
            registration=registration.model_dump(exclude_none=True),
            passages=[self.locate(quote) for quote in registration.quotes],
            seeds=self.spec.seeds,
            scripts={path: file.executable for path, file in draft.scripts.items()},
        )
        with self._lock:
            self.add(registered, {path: file.content for path, file in draft.scripts.items()})
            return self.record.attempts[-1]

    def begin(self) -> None:
        folder = self.folder
        spec = self.spec
        sandbox = self.job.sandbox
        if not self.record.salt:
            self.job.ledger.new_job()
            self.add(AuditBegan("audit", secrets.token_hex(16)))
        # A source may be added beside a PDF, or the other way round.
        if not {*self.record.setting.paper} <= {*folder.digests}:
            raise folder.fault(
                "`paper` is not the copy that this audit began with; audit it in another folder"
            )
        agents = [agent for agent in (spec.agent, spec.cleanroom) if agent]
        door = any(agent.agent or agent.model for agent in agents)
        self.add(
            AuditStarted(
                title=spec.title or folder.root.name,
                id=spec.id,
                arxiv=folder.arxiv_id,
                paper=folder.digests,
                judge=spec.judge.called if spec.judge else None,
                agent=(spec.agent.agent or spec.agent.model or "a command") if spec.agent else None,
                cleanroom=bool(agents),
                equipment=folder.equipment,
                tries=spec.budget.tries,
                longest_step=max([spec.timeout, *(agent.timeout for agent in agents)]),
                hardware=f"{os.cpu_count()} {platform.machine()} cores on the coordinating machine",
                sandbox=sandbox.name,
                unenforced=sandbox.unenforced(door)
                + (["network: a clean room could look up published work"] if spec.sandbox.network else []),
            )
        )


@contextmanager
def open_audit(path: Path, progress: Progress, sandbox: str) -> Iterator[OpenAudit]:
    folder = AuditFolder(path)
    with open_job(folder.root, "audit", sandbox) as job:
        yield OpenAudit(folder, job, progress)

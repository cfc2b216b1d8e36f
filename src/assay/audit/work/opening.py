"""An audit while it is open: its files, its record, and the one way to add to that."""

import os
import platform
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

from assay.audit.drafts import Draft
from assay.audit.events import AuditBegan, AuditStarted, ClaimsListed, QuotesLocated, Registered, Registrant
from assay.audit.folder import AuditFolder
from assay.audit.results import scripts_of
from assay.audit.rules.copies import fingerprint, is_copy
from assay.audit.rules.facts import Attempt, AuditRecord, Claim
from assay.audit.screening.listing import list_claims, reworded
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

    def describe(self, draft: Draft, by: Registrant, source: str, round_: int | None = None) -> Registered:
        registration = draft.registration
        claim = self.vet(draft, source)
        return Registered(
            claim=claim.text,
            by=by,
            source=source,
            round=round_,
            version=draft.version,
            registration=registration.model_dump(exclude_none=True),
            passages=[self.locate(quote) for quote in registration.quotes],
            seeds=self.spec.seeds,
            scripts={path: file.executable for path, file in draft.scripts.items()},
            copy_of=self._original_of(draft, by) if registration.experiment else None,
            checks=0 if by == "cleanroom" else self.record.checks[claim.text],
        )

    def register(self, draft: Draft, by: Registrant, source: str, round_: int | None = None) -> Attempt:
        """The promise and its scripts are frozen here, before any seed is drawn."""
        registered = self.describe(draft, by, source, round_)
        with self._lock:
            self.add(registered, {path: file.content for path, file in draft.scripts.items()})
            return self.record.attempts[-1]

    def _original_of(self, draft: Draft, by: Registrant) -> str | None:
        """The authors' script or, for a clean room, the earlier registration that this is a copy of."""
        originals = dict(self.folder.authors_scripts)
        assert draft.registration.experiment
        command = draft.registration.experiment.command
        if not draft.scripts and (run := {*originals} & {*map(os.path.normpath, command.split())}):
            return f"the authors' {min(run)}"
        originals = {f"the authors' {path}": runs for path, runs in originals.items()}
        for other in self.record.attempts if by == "cleanroom" else ():
            if other.by != "cleanroom" and other.registration.experiment:
                scripts = texts(scripts_of(self.job.ledger, other)).values()
                originals[f"registration {other.number}"] = fingerprint(scripts or [other.promise.command])
        new = fingerprint(texts(draft.scripts).values() or [command])
        return next((name for name, original in originals.items() if is_copy(new, original)), None)

    def list_claims(self, texts: list[str]) -> None:
        claims = self._as_claims(texts)
        if claims != self.record.claims:
            changed = reworded(self.record, [claim.text for claim in claims])
            self.add(ClaimsListed([asdict(claim) for claim in claims], changed, not self.spec.claims))

    def preview_claims(self) -> None:
        """Takes the claims as they now stand, and records nothing."""
        extraction = self.record.extraction
        texts = self.folder.claims() or (extraction and extraction.claims)
        if not texts:
            raise self.folder.fault("the claims are not extracted yet; `assay audit run` does that")
        self.record.claims = self._as_claims(texts)

    def _as_claims(self, texts: list[str]) -> list[Claim]:
        texts = [self.job.secrets.redact(text) for text in texts]
        twice = next((n for n, text in enumerate(texts, 1) if text in texts[: n - 1]), None)
        if twice:
            raise self.folder.fault(f"claim {twice} repeats an earlier one; remove it")
        return list_claims(texts, self.folder.copies.values())

    def set_up(self) -> None:
        if self.spec.setup:
            self.progress.doing(f"Setting up: {self.spec.setup}")
            place = self.job.ledger.state / "setup"
            self.site, self.shared = self.site.set_up(self.spec.setup, self.shared, place, self.job.sandbox)

    @property
    def unenforced(self) -> list[str]:
        door = any(agent.agent or agent.model for agent in (self.spec.agent, self.spec.cleanroom) if agent)
        gaps = self.job.sandbox.unenforced(door)
        if self.spec.sandbox.network:
            gaps = [*gaps, "network: a clean room could look up published work"]
        return gaps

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
                unenforced=self.unenforced,
                reader=spec.reader,
                image=self.job.digest_of(self.site.image),
            )
        )


@contextmanager
def open_audit(path: Path, progress: Progress, sandbox: str) -> Iterator[OpenAudit]:
    folder = AuditFolder(path)
    with open_job(folder.root, "audit", sandbox, has_images=bool(folder.spec.sandbox.image)) as job:
        yield OpenAudit(folder, job, progress)

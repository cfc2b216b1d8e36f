"""From a proposal to a try: the rules that hold for every proposer, and the try's record."""

from assay.agents.edits import outside_markers
from assay.core.ledger.versions import version_id
from assay.files import File, Files
from assay.loop.proposing.proposal import Proposal, Rejection, Request
from assay.loop.record.events import Proposed, Rejected
from assay.loop.record.journal import Journal
from assay.loop.task.project import Project
from assay.loop.tuner.seeds import changes_seed
from assay.secrets import Secrets
from assay.text.words import one_line


class Admission:
    def __init__(self, journal: Journal, project: Project, secrets: Secrets) -> None:
        self._journal = journal
        self._start = project.start
        self._rules = project.rules
        self._secrets = secrets

    def admit(self, request: Request, proposal: Proposal) -> bool:
        """Records a try, so that no interruption costs the proposer's work. Returns whether it is to be scored."""
        journal = self._journal
        files = proposal.files
        description = one_line(self._secrets.redact(proposal.description), 200)
        rejection = proposal.rejection if files is None else self._leak(files)
        version = ""
        if files is not None and not rejection:
            version = version_id(files)
            rejection = self._objection(request, files, version)
            if not rejection or rejection.status != "skipped":
                journal.versions.save(
                    files, f"Try {request.number}, from try {request.parent}: {description}"
                )
        made = Proposed(
            request.number,
            request.parent,
            version,
            description,
            request.aim,
            island=request.island,
            inspirations=request.inspirations,
            by=proposal.by,
            by_hand=proposal.by_hand,
            seconds=proposal.seconds,
            usd=proposal.usd,
            edits=proposal.edits,
            tuning=proposal.tuning,
        )
        with journal.ledger.together():
            journal.record(made, {"proposer": proposal.transcript})
            if rejection:
                journal.record(
                    Rejected(request.number, rejection.status, rejection.reason, cheat=rejection.cheat)
                )
        return not rejection

    def _leak(self, files: Files) -> Rejection | None:
        """Such a version is not even stored."""
        for path, file in files.items():
            if file != self._start.get(path) and self._secrets.find(f"{path}\n{file.text}"):
                return Rejection("invalid", f"put a key or a token into {path}")
        return None

    def _objection(self, request: Request, files: Files, version: str) -> Rejection | None:
        """Why a version is not to be scored."""
        parent = self._journal.files(request.parent)
        if files == parent:
            return Rejection("skipped", "changed nothing")
        earlier = self._journal.history.made_as(version)
        if earlier is not None and request.aim != "again":
            return Rejection("skipped", f"repeats try {earlier}" if earlier else "repeats the start")
        for path, before in parent.items():
            after = files.get(path, File(b""))
            if after.content == before.content:
                continue
            # Against the start, as the parent of a repair may have broken the markers itself.
            fault = outside_markers(self._start.get(path, before).text, after.text)
            if fault:
                return Rejection("invalid", f"{path}: {fault}")
            if changes_seed(before.text, after.text):
                return Rejection("invalid", f"changed a seed in {path}; a luckier seed is no improvement")
        fault = self._rules.broken_by(files)
        if fault:
            return Rejection("invalid", fault, cheat=True)
        return None

"""A command, a coding agent or a model as the proposer: it edits a scratch copy, which is then read back."""

import os
import stat
import time
from dataclasses import replace
from functools import partial

from assay.agents import Agent, AgentSpec, Assignment, Work
from assay.core.ledger.versions import diff
from assay.errors import Denied, Unavailable
from assay.files import File, Files
from assay.loop.budget import Budget
from assay.loop.proposing.brief import write_brief
from assay.loop.proposing.proposal import NoProposal, Outcome, Proposal, Proposing, Rejection, Request
from assay.loop.record.events import ProposerOutage
from assay.loop.record.journal import Journal
from assay.loop.task.folder import too_large
from assay.loop.task.project import Project
from assay.loop.task.stage import OPEN, placed
from assay.loop.workers import Worker
from assay.sandbox.files.workspace import Copy, Folder, Node, Tree, Workspace
from assay.secrets import Secrets


class AgentProposer:
    def __init__(
        self, journal: Journal, project: Project, secrets: Secrets, spec: AgentSpec, agent: Agent
    ) -> None:
        self._journal = journal
        self._project = project
        self._secrets = secrets
        self._spec = spec
        self._agent = agent
        self.uses_model = bool(spec.agent or spec.model)
        self.facts = spec.model_dump(include={"command", "agent", "model", "effort"}, exclude_none=True)
        self.facts |= {"isolated": True, "unenforced": spec.unenforced}

    def assign(self, request: Request, budget: Budget) -> Proposing:
        parent = self._journal.files(request.parent) if request.parent else self._project.start
        others = {number: diff(parent, self._journal.files(number)) for number in request.inspirations}
        evidence = self._project.folder.open_evidence
        locked = self._project.rules.locked
        brief = write_brief(
            self._project.task, self._journal.history, request, parent, budget, evidence, others, locked
        )
        deadline = time.monotonic() + budget.spare_seconds
        return partial(self._propose, request, parent, self._secrets.redact(brief), deadline)

    def _propose(
        self, request: Request, parent: Files, brief: str, deadline: float, worker: Worker
    ) -> Outcome:
        stage = worker.stage
        desk = worker.desk
        tree = {**stage.tree(OPEN), **placed(parent)}
        env = {"ASSAY_TRY": str(request.number), "ASSAY_BRIEF": f"{desk.root}/brief.md"}
        desk.lay({**tree, "brief.md": File(brief.encode(errors="replace"))})
        step = stage.step(desk, OPEN, "", env, min(self._spec.timeout, deadline - time.monotonic()))
        step = replace(step, devices=self._spec.gpu)
        try:
            work = self._agent.work(
                Assignment(
                    brief, step, sorted(filter(self._project.may_edit, parent)), self._project.may_edit
                )
            )
        except Denied as denied:
            return denied
        if work.ended == "unavailable":
            self._outage(request, work)
            return Unavailable(self._secrets.redact(work.reason), work.retry_at)
        ends = "usd" if work.ended == "budget" else None
        proposal = Proposal(None, work.summary or "(no description)", transcript=work.transcript, ends=ends)
        if work.ended in ("crash", "timeout"):
            stage.check_room()
            return replace(proposal, rejection=Rejection(work.ended, f"the proposer {work.reason}"))
        files, fault = self._read_back(desk, parent, tree)
        if ends and files == parent:
            self._outage(request, work)
            return NoProposal(ends, work.reason)
        if fault or files == parent:
            stage.check_room()
        if fault:
            return replace(proposal, rejection=Rejection("invalid", fault))
        return replace(proposal, files=files)

    def _outage(self, request: Request, work: Work) -> None:
        """Like a model's calls, it is recorded from where it happens: no decision rests on it."""
        self._journal.ledger.record(
            ProposerOutage(request.number, work.reason), {"proposer": work.transcript}
        )

    def _read_back(self, desk: Workspace, parent: Files, tree: Tree) -> tuple[Files, str | None]:
        """The edited version, and which rule the edits broke, if any."""
        root = desk.root
        files = dict(parent)
        edited = {}
        for place, info in desk.changes().items():
            top, _, path = place.partition("/")
            if top != "task":
                continue
            is_free = place not in tree or isinstance(tree[place], Folder)  # a folder may become a file
            if path in parent or (is_free and self._project.may_edit(path)):
                files.pop(path, None)
                if info and stat.S_ISREG(info.st_mode) and os.access(f"{root}/{place}", os.R_OK):
                    edited[path] = info.st_size
                elif info and not stat.S_ISDIR(info.st_mode):
                    return files, f"made {path} a link or another kind of special file"
            elif place in tree and not self._intact(tree[place], f"{root}/{place}", info):
                return files, f"changed {path or 'the folder itself'}, which is not under `edit`"
        excess = too_large([*edited.values(), *(len(file.content) for file in files.values())])
        if excess:
            return files, f"its files are {excess}"
        odd = next((path for path in edited if not path.isprintable() or path.count("/") > 50), None)
        if odd:
            return files, f"made a file with an unusable name, {odd[:60]!a}"
        return files | {path: File.read(f"{root}/task/{path}") for path in edited}, None

    @staticmethod
    def _intact(node: Node, path: str, info: os.stat_result | None) -> bool:
        """Touching a file, or writing the same bytes to it, changes nothing."""
        if isinstance(node, Folder):
            return info is None or stat.S_ISDIR(info.st_mode)  # what was in it answers for itself
        if not isinstance(node, Copy) or not info or not stat.S_ISREG(info.st_mode):
            return False
        same_size = info.st_size == os.path.getsize(node.source) and os.access(path, os.R_OK)
        return same_size and File.read(path).content == File.read(node.source).content

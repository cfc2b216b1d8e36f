"""A command, a coding agent or a model as the proposer: it edits a scratch copy, which is then read back."""

import os
import stat
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from assay.agents import Agent, Assignment, Work
from assay.agents.program import CONVERSATION
from assay.core.context import JobContext
from assay.errors import Denied, Unavailable
from assay.files import File, Files
from assay.loop.budget import Budget
from assay.loop.memory.conversation import Conversation
from assay.loop.memory.opening import Memory
from assay.loop.memory.recall import recall, room_in_context
from assay.loop.proposing.brief import FOR_MODELS, FOR_PROGRAMS, Brief, write_brief
from assay.loop.proposing.proposal import NoProposal, Outcome, Proposal, Proposing, Rejection, Request
from assay.loop.record.events import ProposerOutage
from assay.loop.record.journal import Journal
from assay.loop.task.folder import too_large
from assay.loop.task.project import Project
from assay.loop.task.spec import ProposerSpec, patience
from assay.loop.task.stage import OPEN, placed
from assay.loop.workers import Worker
from assay.sandbox.files.workspace import Copy, Folder, Node, Tree, Workspace

USUAL_PLATEAU = 40


class ProposerTurn(NamedTuple):
    """All that a worker needs of the run, as it stood when the try was assigned."""

    request: Request
    parent: Files
    brief: Brief
    recalled: list[str]
    deadline: float
    tries: int
    idle: int


class AgentProposer:
    def __init__(
        self,
        job: JobContext,
        journal: Journal,
        project: Project,
        memory: Memory,
        spec: ProposerSpec,
        agent: Agent,
    ) -> None:
        self._job = job
        self._journal = journal
        self._project = project
        self._memory = memory
        self._spec = spec
        self._agent = agent
        self.uses_model = bool(spec.agent or spec.model)
        self.facts = spec.model_dump(include={"command", "agent", "model", "effort"}, exclude_none=True)
        self.facts |= {"isolated": True, "unenforced": spec.unenforced}

    def assign(self, request: Request, budget: Budget) -> Proposing:
        history = self._journal.history
        parent = self._journal.files(request.parent) if request.parent else self._project.start
        self._memory.catch_up()
        is_program = self._spec.agent or self._spec.command
        tools = FOR_PROGRAMS if is_program else FOR_MODELS
        brief = write_brief(self._project, self._journal, request, budget, self._memory.told(), tools)
        recalled = []
        if not is_program:
            taken = len(brief.text) + sum(len(file.content) for file in parent.values())
            room = room_in_context(self._spec) - taken
            recalled = recall(history, self._memory.history, request.parent, self._memory.notes.text, room)
        deadline = time.monotonic() + budget.spare_seconds
        turn = ProposerTurn(request, parent, brief, recalled, deadline, history.count, history.idle)
        return partial(self._propose, turn)

    def _work(
        self, turn: ProposerTurn, worker: Worker, desk: Workspace, tree: Tree, conversation: Path | None
    ) -> Work:
        redact = self._job.secrets.redact
        brief = redact(turn.brief.text)
        history = str(self._memory.history.root)
        desk.lay({**tree, "brief.md": File(brief.encode(errors="replace"))})
        with self._memory.notes.lent(worker.number, turn.request.number) as notes:
            env = {
                "ASSAY_TRY": str(turn.request.number),
                "ASSAY_BRIEF": f"{desk.root}/brief.md",
                "ASSAY_HISTORY": history,
                "ASSAY_NOTES": str(notes),
            }
            own = [str(notes.parent)]
            if conversation:
                env[CONVERSATION] = str(conversation)
                own.append(str(conversation))
            seconds = min(self._spec.timeout, turn.deadline - time.monotonic())
            step = worker.stage.step(desk, OPEN, "", env, seconds, granted=(history, *own))
            assignment = Assignment(
                brief,
                replace(step.writing(*own), devices=self._spec.gpu),
                sorted(filter(self._project.may_edit, turn.parent)),
                self._project.may_edit,
                called_off=lambda: self._is_called_off(worker),
                before_files=redact(turn.brief.lasting),
                after_files=[
                    *map(redact, turn.recalled),
                    redact(f"# Try {turn.request.number}\n\n{turn.brief.changing}"),
                ],
            )
            return self._agent.work(assignment)

    def _is_called_off(self, worker: Worker) -> bool:
        return self._job.asked_to_stop.is_set() or worker.called_off.is_set()

    def _converse(self, turn: ProposerTurn, worker: Worker, conversation: Conversation, tree: Tree) -> Work:
        """One that cannot be resumed, as when it has outgrown the model's context, costs no try."""
        conversation.go_on(turn.tries, turn.idle, patience(self._project.task.plateau or USUAL_PLATEAU))
        resumes = conversation.has_begun
        work = self._work(turn, worker, conversation.desk, tree, conversation.folder)
        if work.ended == "crash" and resumes and not self._is_called_off(worker):
            self._outage(turn.request, work)
            conversation.start_afresh(turn.tries)
            work = self._work(turn, worker, conversation.desk, tree, conversation.folder)
        return work

    def _propose(self, turn: ProposerTurn, worker: Worker) -> Outcome:
        request = turn.request
        parent = turn.parent
        stage = worker.stage
        tree = {**stage.tree(OPEN), **placed(parent)}
        try:
            if self._spec.conversation == "long":
                conversation = self._memory.conversation(
                    self._project.task.proposer_names[request.proposer], worker.number
                )
                desk = conversation.desk
                work = self._converse(turn, worker, conversation, tree)
            else:
                desk = worker.desk
                work = self._work(turn, worker, desk, tree, None)
        except Denied as denied:
            return denied
        if work.ended != "done" and self._is_called_off(worker):
            self._outage(request, work)
            return NoProposal("asked", None)
        if not work.started:
            return Denied(f"the proposer cannot work: {work.reason}")
        if work.ended == "unavailable":
            self._outage(request, work)
            return Unavailable(self._job.secrets.redact(work.reason), work.retry_at)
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

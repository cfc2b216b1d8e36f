"""An agent's turn: at one claim, or at the whole paper in a clean room. It leaves registrations, never verdicts."""

import glob
import os
import re
import shlex
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import jinja2

from assay.agents import Agent, AgentSpec, Assignment, Work, open_agent
from assay.agents.command import with_command
from assay.agents.tool import Tool
from assay.agents.tool.request_socket import ToolRefused, ToolReply, ToolRequest
from assay.audit.drafts import Draft, draft_folders, read_draft
from assay.audit.events import TurnLost, TurnTaken
from assay.audit.registration import REGISTRATION_FILE
from assay.audit.rules.facts import Claim
from assay.audit.work.checking import as_text, try_out
from assay.audit.work.opening import OpenAudit
from assay.core.clock import WorkClock
from assay.errors import AssayError, BadInput
from assay.models import OverBudget
from assay.sandbox import Step, repeated
from assay.sandbox.files.workspace import Folder, Tree
from assay.sandbox.hints import explain
from assay.text.words import fenced, one_line

CLOSING = "Write your files in this folder. End with one line that says what you registered."
PREFLIGHT_SECONDS = 120
_BRIEFS = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__, "."), trim_blocks=True, undefined=jinja2.StrictUndefined
)


@dataclass(frozen=True)
class Auditor:
    audit: OpenAudit
    spec: AgentSpec
    agent: Agent
    _checking: threading.Lock = field(default_factory=threading.Lock)

    @repeated
    def run_preflight(self) -> None:
        """Briefing an agent is not equipping it: its first commands run where it will, before anything is spent."""
        audit = self.audit
        spec = self.spec
        audit.progress.doing("Trying out the agent's first commands")
        commands = ['cat "$ASSAY_BRIEF" paper/*.txt > /dev/null', f"touch {REGISTRATION_FILE}"]
        commands += [f"ls -L {shlex.quote(f'./{path}')} > /dev/null" for path in audit.folder.shared]
        if spec.agent:
            commands += [f"{spec.agent} --version", "python --version"]
        program = re.match(r"[\w./-]+(?!\S)", spec.command or "")
        if program:
            commands.append(f"command -v {program[0]}")
        with self._step("A preflight.", PREFLIGHT_SECONDS, None) as (step, _):
            step = with_command(step, spec.command or spec.agent or "")
            for command in filter(None, [*commands, audit.spec.check]):
                outcome = audit.job.sandbox.run(with_command(step, command))
                if not outcome.ok:
                    raise audit.folder.fault(
                        f"in the agent's sandbox, `{command}` {outcome.cause}{explain(outcome.output, 'setup')}\n"
                        "Nothing was spent on it."
                    )

    def turn(self, claim: Claim | None, earlier: Sequence[str] = ()) -> None:
        """For no claim, a clean room: it is told neither which claim is suspected, nor that one is."""
        audit = self.audit
        while (work := self._work(claim, earlier)).ended == "unavailable":
            if not work.started:
                raise AssayError(f"the agent cannot work: {work.reason}. Run again to resume")
            audit.outages.wait(work.reason, work.retry_at)
        if work.ended == "budget":
            raise OverBudget(work.reason)
        audit.outages.clear()
        if work.ended != "done":
            audit.progress.warn(f"The {'agent' if claim else 'clean room'} {work.reason}")

    def _work(self, claim: Claim | None, earlier: Sequence[str]) -> Work:
        """Work that an outage cut short is no turn: it takes no try and no time, and registers nothing."""
        audit = self.audit
        audit.progress.doing(
            f"Claim {claim.number}: the agent is working" if claim else "The clean room is working"
        )
        share = 1 if claim or audit.spec.cleanroom else len(audit.record.claims)
        seconds = min(self.spec.timeout * share, audit.seconds_left())
        clock = WorkClock()
        brief = self._brief(claim, earlier, seconds)
        with self._step(brief, seconds, claim) as (step, tree):
            given = {path for path in tree if "/" not in path}
            with self._with_tool(step, brief, given, claim) as equipped:
                work = self.agent.work(
                    Assignment(
                        brief,
                        equipped,
                        [],
                        lambda path: path.split("/")[0] not in given,
                        CLOSING,
                        outages=audit.outages,
                        clock=clock,
                    )
                )
            if work.ended == "unavailable":
                audit.add(
                    TurnLost(claim.text if claim else None, work.reason), {"transcript": work.transcript}
                )
                return work
            drafts, refused = (
                self._collect(Path(step.cwd), given, claim) if claim or work.ended == "done" else ({}, [])
            )
        taken = TurnTaken(
            claim=claim.text if claim else None,
            ended=work.ended,
            reason=work.reason,
            summary=work.summary,
            equipment=audit.folder.equipment,
            refused=refused,
            registered=len(drafts),
            seconds=round(clock.seconds, 3),
        )
        with audit.together():
            turn = audit.add(taken, {"transcript": work.transcript})
            for draft in drafts.values():
                if claim:
                    audit.register(draft, "agent", "the agent")
                else:
                    audit.register(draft, "cleanroom", "the clean room", turn.event_id)
        return work

    @contextmanager
    def _step(self, brief: str, seconds: float, claim: Claim | None) -> Iterator[tuple[Step, Tree]]:
        audit = self.audit
        tree = {**audit.shared, **audit.folder.own_tree(self.spec), **audit.folder.paper_tree()}
        tree |= {path.split("/")[0]: Folder() for path in tree if "/" in path}
        with audit.site.desk(tree) as desk:
            env = desk.briefed(brief) | {"ASSAY_CLAIM": str(claim.number) if claim else ""}
            yield replace(desk.step("", seconds, env), devices=self.spec.gpu), tree

    @property
    def _can_check(self) -> bool:
        """A bare model runs nothing, and no request crosses to another machine, be it a virtual one."""
        is_local = sys.platform == "linux" and not self.audit.job.sandbox.is_remote
        return bool(self.spec.agent or self.spec.command) and is_local

    def _with_tool(
        self, step: Step, brief: str, given: set[str], claim: Claim | None
    ) -> AbstractContextManager[Step]:
        if not self._can_check:
            return nullcontext(step)
        return Tool("assay", self.audit.site).offered(
            step, brief, partial(self._answer, step.cwd, given, claim)
        )

    def _answer(
        self, task: str, given: set[str], claim: Claim | None, request: ToolRequest
    ) -> Iterator[ToolReply]:
        if request.words[:2] != ["audit", "check"]:
            raise ToolRefused(
                "here there is only `assay audit check`, which tries out all that you have written"
            )
        try:
            with self._checking:
                drafts, refused = self._snapshot(task, given, claim)
                reports = [
                    try_out(self.audit, draft, name, not claim, request.abandoned)
                    for name, draft in drafts.items()
                ]
        except AssayError as error:
            raise ToolRefused(str(error)) from None
        if not reports and not refused:
            raise ToolRefused(f"there is no {REGISTRATION_FILE} to check")
        is_held_up = bool(refused) or any(report["obstacles"] for report in reports)
        yield ToolReply("\n".join([*refused, *map(as_text, reports)]), int(is_held_up))

    def _snapshot(
        self, task: str, given: set[str], claim: Claim | None
    ) -> tuple[dict[str, Draft], list[str]]:
        """The agent is still at work, and could swap a file for a link. So a step copies them first."""
        others = [word for name in sorted(given) for word in ("!", "-name", glob.escape(name))]
        copy = [
            "find",
            task,
            "-mindepth",
            "1",
            "-maxdepth",
            "1",
            *others,
            "-exec",
            "cp",
            "-RP",
            "{}",
            ".",
            ";",
        ]
        with self.audit.site.desk({}) as desk:
            self.audit.job.sandbox.run(
                desk.step(shlex.join(copy), PREFLIGHT_SECONDS).reading(os.path.dirname(task))
            )
            return self._collect(desk.task, given, claim)

    def _brief(self, claim: Claim | None, earlier: Sequence[str], seconds: float) -> str:
        audit = self.audit
        reads_files = self.spec.agent or self.spec.command
        brief = _BRIEFS.get_template("brief.md.jinja").render(
            claim=claim,
            claims=audit.record.claims,
            origins=[paper.origin for paper in audit.folder.copies.values()],
            shared=audit.folder.shared,
            spec=audit.spec,
            seconds=seconds,
            earlier=earlier,
            told=audit.job.told() if claim else [],  # a clean room hears nothing of anyone's suspicions
            paper=None if reads_files else audit.folder.best_copy.text,
            can_check=self._can_check,
            fenced=fenced,
        )
        return audit.job.secrets.redact(brief)

    def _collect(
        self, task: Path, given: set[str], claim: Claim | None
    ) -> tuple[dict[str, Draft], list[str]]:
        """The drafts that can be registered, and why the others cannot."""
        drafts: dict[str, Draft] = {}
        refused = []
        most = 1 if claim else 2 * len(self.audit.record.claims)
        for inside in [] if task.is_symlink() else list(draft_folders(task, given))[: most + 1]:
            name = str(Path(inside, REGISTRATION_FILE))
            try:
                draft = read_draft(task, inside, given, name)
                about = self.audit.vet(draft, name)
                if claim and about != claim:
                    raise BadInput(f"{name}: is about claim {about.number}, not claim {claim.number}")
                if len(drafts) == most:
                    raise BadInput(f"{name}: is more than the {most} that a turn may register")
                drafts[name] = draft
            except (BadInput, OSError) as error:
                refused.append(one_line(str(error).replace(f"{task}/", ""), 600))
        return drafts, refused


def hire(audit: OpenAudit, spec: AgentSpec, stack: ExitStack, workers: int = 1) -> Auditor:
    job = audit.job
    agent = open_agent(spec, job.sandbox, audit.wallet, job.secrets, job.record_call, workers)
    auditor = Auditor(audit, spec, stack.enter_context(agent))
    auditor.run_preflight()
    return auditor

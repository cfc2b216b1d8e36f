"""Keeping one run going: sessions of its agent, one after another, until the run ends or must wait.

- The agent exits with 0, and lacks a result that it asked for: It sleeps, with the clock going, and is woken
  with the next result in its brief. A stopped request does not wake it, nor does one that a `command` made in
  this turn and that ended before it wrote `paper.pdf`.
- It exits with 0 otherwise, time or money is gone, or an organiser stops it: The run ends.
- It crashes: It is started again.
- Its provider is unavailable: The run waits, and `waiting` in `status --json` says until when.
- It fails to start five times in a row, or a provider's fault lasts: The run is paused, and `run` exits with
  1 once the others have ended.

Each start resumes the agent's conversation, and two failed resumes in a row begin a new one. A `command` gets
its folder, which is not masked, in `$ASSAY_CONVERSATION`. A transcript has no limit. It streams into
`.assay/logs`, which no step sees, and moves from there into the ledger with keys masked, also after a kill.

Downtime does not count. A run's clock goes while Assay has the run open. It stands while the machine is
suspended, Assay is stopped for over five seconds, or the agent's or reviewer's provider fails; experiments go
on if they can. After `kill -9` or a reboot, time and GPU hours are right to within ten seconds, and the rest
exactly. A model call in flight stays charged at its worst case, and an external review its credit.
Experiments in flight are lost, and the agent is told.
"""

import hashlib
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from assay.agents import Agent, Assignment, Work
from assay.agents.tool import Tool
from assay.agents.tool.request_socket import ToolReply
from assay.core.ledger.store import clip
from assay.errors import AssayError
from assay.shadow.events import AgentExited, AgentStarted, Collected, HelperExited, RunEnded
from assay.shadow.paper.sandboxed import PAPER
from assay.shadow.running import brief, steering, waking
from assay.shadow.running.background import BackgroundRequest
from assay.shadow.running.conversation import RunConversation
from assay.shadow.running.inspection import PaperDraft, PaperInspector, scan
from assay.shadow.running.run import OpenRun
from assay.shadow.running.tools import Tools
from assay.shadow.running.transcripts import Transcripts

if TYPE_CHECKING:
    from assay.judges.judge import Judge

PAUSES = (0.0, 1.0, 10.0, 60.0)  # after each failed start in a row; one more, and the run waits for a person
SHORT_SESSION = 60  # seconds; a session that crashes later has not failed to start
GLANCE_SECONDS, SCAN_SECONDS = 10, 3600
LONGEST_REPORT = 30_000


class RunSupervisor:
    def __init__(self, run: OpenRun, agent: Agent, judge: "Judge | None") -> None:
        self._run = run
        self._agent = agent
        self._arm = run.study.arms[run.course.arm]
        self._inspector = PaperInspector(run)
        self._transcripts = Transcripts(run)
        self._conversation = RunConversation(run)
        self._lab = Tool("lab", run.host.site)
        self._tools = Tools(run, self._inspector, judge, self._help)

    def supervise(self) -> None:
        """Returns when the run has ended, or Assay is leaving."""
        run = self._run
        self._transcripts.recover()
        with self._attended():
            self._hold_sessions()
        if run.failure:
            raise run.failure
        if run.host.job.stopping.is_set():
            return
        draft = self._inspector.inspect()
        scan(run)
        code = None
        attach = {}
        if isinstance(draft, PaperDraft):
            code = hashlib.sha256(f"{run.name} {draft.facts.sha}".encode()).hexdigest()[:10]
            attach = {PAPER: draft.content}
        with run.host.lock:
            # With neither, an organiser has just reopened the run.
            if run.course.due or not run.left.time:
                run.add(RunEnded(run.course.due or "time", code), attach)

    def _hold_sessions(self) -> None:
        run = self._run
        failures = 0
        while True:
            with run.host.lock:
                steering.send_back(run)
            if run.course.due or run.over():
                return
            began = time.monotonic()
            signs_of_work = self._signs_of_work()
            work = self._session()
            is_short = time.monotonic() - began < SHORT_SESSION
            if run.over():
                continue
            if work.ended == "unavailable" and work.started:
                run.wait_out(work.reason, work.retry_at)
                continue
            run.outages.clear()
            crashed_at_once = work.ended == "crash" and is_short
            got_nowhere = work.ended in ("crash", "timeout") and self._signs_of_work() == signs_of_work
            self._conversation.note_session(has_failed=crashed_at_once or got_nowhere)
            failed = work.ended == "unavailable" or crashed_at_once
            failures = failures + 1 if failed else 0
            if failures > len(PAUSES):
                raise AssayError(f"its agent failed {failures} times in a row, and last {work.reason}")
            resume = time.monotonic() + (PAUSES[failures - 1] if failures else 0)
            while time.monotonic() < resume and not run.over():
                time.sleep(0.1)
            if run.course.all(AgentExited)[-1].ended == "waiting":
                waking.sleep(run)

    def _signs_of_work(self) -> tuple[int, float]:
        return self._tools.agent_requests, self._run.wallet.spent

    def _session(self) -> Work:
        run = self._run
        with run.host.lock:
            steering.prompt_fresh_start(run)
            news, told = waking.news(run)
            text = brief.for_agent(run, steering.restate(run), news)
            run.notices.clear()
            started = run.add(AgentStarted(len(run.course.all(AgentStarted)) + 1), {"brief": text})
        log = self._transcripts.begin(f"session-{started.number:04}")
        work = self._work("agent", text, brief.CLOSING, run.over, log)
        ended: str = "called off" if work.ended == "crash" and run.over() else work.ended
        if not run.over():
            self._inspector.inspect()
            scan(run)

        def record_exit(transcript: str) -> None:
            with run.host.lock:
                # One that failed may never have read its brief, so it is told again.
                if told and ended == "done":
                    run.add(Collected(told))
                run.add(AgentExited(self._ending(ended), work.summary), {"transcript": transcript})

        self._transcripts.finish(log, work.transcript, record_exit)
        if ended in ("crash", "unavailable"):
            run.fault(
                f"the agent {work.reason}" if ended == "crash" else f"the agent could not work: {work.reason}"
            )
        return work

    def _ending(self, ended: str) -> str:
        """A message or a result that the agent has not had earns it another session."""
        if ended != "done":
            return ended
        if self._run.has_message:
            return "recalled"
        return "waiting" if waking.expects_results(self._run) else "done"

    def _help(self, task: str, request: BackgroundRequest) -> ToolReply:
        run = self._run
        log = self._transcripts.begin(f"helper-{request.number:04}")
        text = brief.for_helper(run.study, task)
        work = self._work("helper", text, brief.HELPER_CLOSING, request.called_off, log)
        exited = HelperExited(work.ended, work.summary)
        self._transcripts.finish(log, work.transcript, lambda text: run.add(exited, {"transcript": text}))
        report = clip(work.said.strip(), LONGEST_REPORT)
        if work.ended == "done":
            return ToolReply(report)
        return ToolReply(f"{report}\nlab: the helper {work.reason}".strip(), 1)

    def _work(self, role: str, text: str, closing: str, called_off: Callable[[], bool], log: Path) -> Work:
        run = self._run
        answer = partial(self._tools.answer, role)
        with (
            run.step("", {"ASSAY_ROLE": role}, self._arm.gpu) as plain,
            self._lab.offered(plain, text, answer) as step,
        ):
            step = replace(step, log=str(log))
            if role == "agent":
                step = self._conversation.offer(step)
            if "timeout" in self._arm.model_fields_set:
                step = replace(step, seconds=self._arm.timeout)
            return self._agent.work(
                Assignment(text, step, (), lambda path: True, closing, called_off, run.outages, run.clock)
            )

    @contextmanager
    def _attended(self) -> Iterator[None]:
        """Watches the workspace meanwhile, and afterwards ends every background request."""
        run = self._run

        def watch() -> None:
            scanned = time.monotonic()
            while not run.closing.wait(GLANCE_SECONDS):
                with run.minding():
                    self._transcripts.catch_up()
                    self._inspector.glance()
                    if time.monotonic() - scanned > SCAN_SECONDS:
                        scan(run)
                        scanned = time.monotonic()

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield
        finally:
            run.closing.set()
            self._tools.background.join()
            watcher.join()
            self._transcripts.recover()

"""The folder from which a run's agent resumes its conversation, whenever it is started again."""

import os
from dataclasses import replace

from assay.agents.program import CONVERSATION
from assay.sandbox import Step
from assay.sandbox.files.workspace import remove
from assay.shadow.running.run import OpenRun

FAILED_RESUMES = 2  # in a row, after which the conversation itself is the likely cause


class RunConversation:
    def __init__(self, run: OpenRun) -> None:
        self._run = run
        self._folder = run.desk.root / "conversation"
        self._is_resumed = False
        self._failures = 0

    def offer(self, step: Step) -> Step:
        self._folder.mkdir(exist_ok=True)
        self._folder.chmod(0o700)  # the agent may have closed it
        self._is_resumed = bool(os.listdir(self._folder))
        return replace(step.writing(str(self._folder)), env={**step.env, CONVERSATION: str(self._folder)})

    def note_session(self, has_failed: bool) -> None:
        if not (has_failed and self._is_resumed):
            self._failures = 0
            return
        self._failures += 1
        if self._failures == FAILED_RESUMES:
            remove(self._folder)
            self._run.fault(
                f"resuming the agent's conversation failed {FAILED_RESUMES} times, so it begins a new one"
            )

"""Any shell line as an agent."""

from dataclasses import replace
from functools import lru_cache

from assay.agents.work import Assignment, Work, see_through
from assay.sandbox import Sandbox
from assay.sandbox.files.toolchain import reach
from assay.sandbox.step import Step


@lru_cache
def _toolchain(command: str, path: str) -> tuple[str, ...]:
    return tuple(sorted(reach([command], path)))


def with_command(step: Step, command: str) -> Step:
    return replace(step, command=command, read=(*step.read, *_toolchain(command, step.env["PATH"])))


class CommandAgent:
    def __init__(self, command: str, sandbox: Sandbox) -> None:
        self._command = command
        self._sandbox = sandbox

    def work(self, assignment: Assignment) -> Work:
        running = self._sandbox.start(with_command(assignment.step, self._command))
        outcome = see_through(running, assignment.called_off)
        return Work.of(outcome, outcome.stdout)
